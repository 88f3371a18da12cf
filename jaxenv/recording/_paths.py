"""Checking where a picture is to go, before the work of making it."""

import os
from pathlib import Path

from jaxenv._util._messages import describe

PathLike = str | os.PathLike[str]


def as_destination(path: PathLike, *suffixes: str) -> Path:
    suffix = suffixes[0]
    if not isinstance(path, (str, os.PathLike)):
        raise TypeError(f"path must be a file name such as 'picture{suffix}', got {describe(path)}")
    path = Path(path).expanduser()
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder; give a file name such as {path / f'picture{suffix}'}")
    if path.suffix.lower() not in (*suffixes, ""):
        raise ValueError(f"for this picture, {path} should end in {' or '.join(suffixes)}")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {path.parent}")
    return path
