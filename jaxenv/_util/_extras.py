"""Importing a library that jaxenv does not require."""

import importlib
from typing import Any


def require(module: str, extra: str) -> Any:
    """Imports `module`. If it is missing, the error names the `extra` of jaxenv's that brings it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        if error.name != module:
            raise
        raise ModuleNotFoundError(
            f'this needs {module}: pip install "jaxenv[{extra}]"', name=module
        ) from None
