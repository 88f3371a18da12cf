"""The environment that a command names: by its id, or as the user's own `module:name`."""

import ast
import functools
import hashlib
import importlib
import os
import re
import sys
import traceback
from pathlib import Path
from typing import Any

import jaxenv
from jaxenv._util._messages import describe, suggestion
from jaxenv.registry import libraries, resolve
from jaxenv.wrappers._time_limit import with_time_limit


def load(name: str, params: dict[str, Any]) -> tuple[str, jaxenv.Env]:
    """The full name, and the environment with its time limit. `params` are as for `make`."""
    if not is_users(name):
        if os.path.isfile(f"{name}.py") and name.lower() not in (
            id.rpartition("-v")[0].lower() for id in jaxenv.list_envs()
        ):
            raise ValueError(f"{name} is no id. Name the environment in {name}.py too, as {name}:YourClass.")
        return resolve(name, listing="`jaxenv list`"), jaxenv.make(name, **params)
    found, params = _imported(name), dict(params)
    limit = params.pop("max_episode_steps", None)
    if isinstance(found, jaxenv.Env):
        env = found.with_params(**params)
    elif not isinstance(env := found(**params) if callable(found) else found, jaxenv.Env):
        raise TypeError(
            f"{name} must be a jaxenv.Env, a subclass, or a function that returns one, but it gave "
            f"{describe(env)}"
        )
    if env._is_stream:
        raise TypeError(
            f"{name} is inside {type(env).__name__}, but a command makes its own batch. Name the environment "
            "of one episode, as make gives it."
        )
    return name, with_time_limit(env, limit)


def code_digest(name: str, env: jaxenv.Env) -> str:
    """Of the user's module `name` and those of their classes in `env`, without comments or layout."""
    classes = [
        kind for layer in env._layers() for kind in type(layer).__mro__ if issubclass(kind, jaxenv.Env)
    ]
    names = {name.partition(":")[0], *(kind.__module__ for kind in classes)}
    modules = [sys.modules[each] for each in sorted(names) if each.partition(".")[0] != "jaxenv"]
    files = [
        Path(file) for each in modules if (file := getattr(each, "__file__", None) or "").endswith(".py")
    ]
    code = "\n".join(ast.unparse(ast.parse(file.read_bytes())) for file in files)
    return hashlib.sha256(code.encode(errors="replace")).hexdigest()


def place_of(error: Exception, name: str) -> str:
    """Where in the package of the user's `module:name` an error came from, as a line of its own; else ""."""
    package, colon, _ = name.partition(":")
    places = [
        f"\n  at {frame.f_code.co_filename}:{line}, in {frame.f_code.co_name}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").partition(".")[0] == package.partition(".")[0]
    ]
    return places[-1] if colon and places else ""


def is_users(name: str) -> bool:
    """Ids come first, and with them the prefixes of other libraries."""
    module, colon, attribute = name.partition(":")
    if not colon or module.strip().lower() in (*libraries, "gymnasium", "envpool"):
        return False
    if module.endswith(".py") or re.search(r"[/\\]", module):
        dotted = re.sub(r"[/\\]", ".", module.removesuffix(".py")).lstrip(".")
        raise ValueError(f"name a module as `python -m` does, not a file: {dotted}:{attribute}")
    is_registered = name.lower() in map(str.lower, jaxenv.list_envs())
    return not is_registered and all(map(str.isidentifier, f"{module}.{attribute}".split(".")))


def _imported(name: str) -> Any:
    module_name, _, attribute = name.partition(":")
    if not sys.flags.safe_path and (here := os.getcwd()) not in sys.path:
        sys.path.insert(0, here)  # for good, since the module's functions may import its neighbours
    try:
        module = importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        if not f"{module_name}.".startswith(f"{error.name}."):  # one that the user's module imports
            raise ModuleNotFoundError(f"importing {module_name} failed: {error}") from error
        hint = suggestion(module_name, libraries)
        raise ValueError(
            f"{name}: no module {module_name!r} is in {os.getcwd()} or installed.{hint}"
        ) from None
    try:
        return functools.reduce(getattr, attribute.split("."), module)
    except AttributeError:
        hint = suggestion(attribute, [each for each in vars(module) if not each.startswith("_")])
        raise ValueError(f"{module!r} has no {attribute!r}.{hint}") from None
