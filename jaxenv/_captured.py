"""A fingerprint of everything that a Python callable can read.

`jit` knows a function by its identity, so it goes on using the old weights after a global, a closure or an
attribute has changed, and compiles anew for each fresh lambda. A fingerprint does neither.
"""

import functools
import hashlib
import inspect
import os
import re
import sysconfig
import types
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import jax
import numpy as np

_MAX_OBJECTS = 100_000
_INSTALLED = (
    *{sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")},
    os.path.dirname(__file__) + os.sep,
)
# Other places for packages: the user's own, the system's, and those that a .pth file adds.
_PACKAGES = re.compile(r"[\\/](site|dist)-packages[\\/]")
_TreeDef: Any = type(jax.tree.structure(0))


class Opaque:
    """A base for objects whose changing contents are no part of a compiled program."""


class _Identity:
    """Equal only for the same object, which it keeps alive so that its id is not reused."""

    def __init__(self, target: Any) -> None:
        self.target = target

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and other.target is self.target

    def __hash__(self) -> int:
        return id(self.target)


def fingerprint(root: Any) -> Hashable | None:
    """Equal for roots that compute the same thing. None where a tracer or too much else is in reach."""
    tokens: list[Any] = []
    seen: dict[int, tuple[int, Any]] = {}
    pending = [root]
    while pending:
        value = pending.pop()
        if isinstance(value, jax.core.Tracer) or len(tokens) > _MAX_OBJECTS:
            return None
        if value is None or type(value) in (bool, int, float, complex, str, bytes):
            tokens.append((type(value), repr(value)))
        elif id(value) in seen:
            tokens.append(seen[id(value)][0])
        else:
            seen[id(value)] = (len(tokens), value)
            token, parts = _take_apart(value)
            count = len(pending)
            pending.extend(parts)
            tokens.append((token, len(pending) - count))
    return tuple(tokens)


def _take_apart(value: Any) -> tuple[Any, Iterable[Any]]:
    """What identifies `value` apart from the values it holds, and those values."""
    kind = type(value)
    if isinstance(value, np.ma.MaskedArray):
        return kind, [np.asarray(value), np.ma.getmaskarray(value)]
    if isinstance(value, (np.ndarray, np.generic)) and value.dtype != object:
        return (value.dtype, value.shape, hashlib.blake2b(value.tobytes()).digest()), ()
    if isinstance(value, (jax.sharding.Sharding, jax.sharding.Mesh)):
        return value, ()
    if isinstance(value, (jax.Array, types.ModuleType, Opaque)):
        return _Identity(value), ()
    if isinstance(value, dict):
        return kind, [*value, *value.values()]
    if isinstance(value, (list, tuple, set, frozenset)):
        return kind, value
    if isinstance(value, _TreeDef):
        return kind, [value.node_data(), *value.children()]
    if isinstance(value, types.FunctionType):
        return value.__code__, _read_by(value)
    if isinstance(value, types.MethodType):
        return kind, [value.__func__, value.__self__]
    if isinstance(value, functools.partial):
        return kind, [value.func, value.args, value.keywords]
    if isinstance(value, type):
        return _Identity(value), _own_methods(value)
    attributes = _attributes(value)
    if attributes is None or hasattr(value, "lower"):  # opaque, or jitted and so fixed by its own cache
        return _Identity(value), ()
    return kind, [kind, attributes]


def _read_by(function: types.FunctionType) -> Iterator[Any]:
    yield function.__defaults__
    yield function.__kwdefaults__
    for cell in function.__closure__ or ():
        try:
            yield cell.cell_contents
        except ValueError:  # not assigned yet
            yield None
    if _is_users(function):
        names = dict.fromkeys(_names(function.__code__))
        for value in (function.__globals__[name] for name in names if name in function.__globals__):
            yield value
            if isinstance(value, types.ModuleType) and not _is_installed(getattr(value, "__file__", None)):
                yield [vars(value)[name] for name in names if name in vars(value)]


def _names(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names(constant)


def _own_methods(cls: type) -> list[Any]:
    """The methods and class attributes of the classes behind `cls` that the user wrote."""
    parts = []
    for base in cls.__mro__:
        # The first pickle of an instance adds `__slotnames__` to its class.
        members = [getattr(x, "fget", x) for name, x in vars(base).items() if name != "__slotnames__"]
        if any(
            isinstance(member, types.FunctionType) and _is_users(inspect.unwrap(member)) for member in members
        ):
            parts += members
    return parts


def _attributes(value: Any) -> dict[str, Any] | None:
    slots = [
        name
        for base in type(value).__mro__
        if "__slots__" in vars(base)
        for name, member in vars(base).items()
        if isinstance(member, types.MemberDescriptorType)
    ]
    own = getattr(value, "__dict__", None)
    if not own and not slots:
        return None
    return {name: getattr(value, name, None) for name in slots} | dict(own or {})


def _is_users(function: types.FunctionType) -> bool:
    # What a function wraps may be a class, as for `jax.Array.at`.
    return hasattr(function, "__code__") and not _is_installed(function.__code__.co_filename)


def _is_installed(path: str | None) -> bool:
    return path is None or path.startswith((*_INSTALLED, "<frozen")) or bool(_PACKAGES.search(path))
