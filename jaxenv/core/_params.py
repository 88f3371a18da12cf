"""Declaring an environment's parameters, and casting and validating their values."""

import dataclasses
import functools
import inspect
import operator
import sys
import types
import typing
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpy.typing as npt

from jaxenv._util._messages import as_count, as_int, describe
from jaxenv._util._trees import is_concrete, is_typed_key
from jaxenv.spaces._base import is_real

_RULE = "jaxenv"
_INFINITIES = {"inf": np.inf, "-inf": -np.inf}
_SCALAR_DTYPES: dict[str, Any] = {"float": np.float32, "int": np.int32, "bool": np.bool_}
# What a module with postponed annotations may have imported for type checkers alone.
_TYPE_CHECKING_NAMES = (
    vars(typing) | vars(npt) | {"Array": jax.Array, "jax": jax, "jnp": jnp, "np": np, "npt": npt}
)
_KIND_NAMES = {"float": "a number", "int": "an int", "bool": "True or False", "str": "a string"}


@dataclasses.dataclass(frozen=True)
class Rule:
    """How one parameter is stored, and which values it takes."""

    is_static: bool = False
    finite: bool = False
    above: float | None = None
    at_least: float | None = None
    at_most: float | None = None
    below: float | None = None
    choices: tuple[Any, ...] | None = None


def static(
    default: Any = dataclasses.MISSING,
    *,
    at_least: float | None = None,
    at_most: float | None = None,
    choices: Sequence[Any] | None = None,
) -> Any:
    """Declares a parameter that is part of the compiled program, such as a size or a switch.

    Its value must be hashable (lists become tuples), and a new value compiles anew.
    """
    choices = None if choices is None else tuple(choices)
    return declare(default, Rule(is_static=True, at_least=at_least, at_most=at_most, choices=choices))


def param(
    default: Any = dataclasses.MISSING,
    *,
    above: float | None = None,
    at_least: float | None = None,
    at_most: float | None = None,
    below: float | None = None,
) -> Any:
    """Declares a traced parameter, as a plain default does, whose value must be finite and within limits."""
    return declare(default, Rule(finite=True, above=above, at_least=at_least, at_most=at_most, below=below))


def declare(default: Any, rule: Rule) -> Any:
    if type(default).__hash__ is None:  # dataclasses take an unhashable default only from a factory
        return dataclasses.field(default_factory=lambda: default, metadata={_RULE: rule})
    return dataclasses.field(default=default, metadata={_RULE: rule})


def rule_of(field: dataclasses.Field[Any]) -> Rule:
    return field.metadata.get(_RULE, Rule())


def default_of(field: dataclasses.Field[Any]) -> Any:
    return field.default_factory() if callable(field.default_factory) else field.default


def admit(cls: type, field: dataclasses.Field[Any], value: Any, is_env: Callable[[Any], bool]) -> Any:
    """`value` as it is stored. Traced values are cast, but cannot be validated."""
    name, rule, (kind, optional) = f"{cls.__name__}.{field.name}", rule_of(field), _kind(cls, field)
    if value is None and (optional or field.default is None):
        return None
    if rule.is_static:
        value = _as_static(name, kind, value)
    elif kind in _SCALAR_DTYPES:
        value = _as_scalar(name, kind, value)
    elif kind == "array":
        value = _as_leaf(name, value)
        if jnp.issubdtype(value.dtype, jnp.integer) and _has_float_default(field):
            value = _as_leaf(name, np.float32(value)) if is_concrete(value) else value.astype(np.float32)
    else:
        value = jax.tree.map(
            lambda leaf: leaf if is_env(leaf) else _as_leaf(name, leaf), value, is_leaf=is_env
        )
    if rule.choices is not None and value not in rule.choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, rule.choices))}, got {value!r}")
    for leaf in jax.tree.leaves(value, is_leaf=is_env):
        if isinstance(leaf, (int, float, np.number, jax.Array)) and is_concrete(leaf):
            check_limits(name, rule, leaf)
    return value


def is_scalar(cls: type, field: dataclasses.Field[Any]) -> bool:
    return not rule_of(field).is_static and _kind(cls, field)[0] in _SCALAR_DTYPES


@functools.lru_cache(maxsize=1024)
def _kind(cls: type, field: dataclasses.Field[Any]) -> tuple[str, bool]:
    """The name of the field's one type, if it has one, and whether it allows None."""
    owner = next(base for base in cls.__mro__ if field.name in inspect.get_annotations(base))
    names = _TYPE_CHECKING_NAMES | getattr(sys.modules.get(owner.__module__), "__dict__", {})
    try:  # one field at a time, so that a name unknown at run time spoils no other
        hint = typing.get_type_hints(types.SimpleNamespace(__annotations__={"": field.type}), names)[""]
    except (NameError, AttributeError, TypeError, SyntaxError):
        return "", "None" in str(field.type)
    options = typing.get_args(hint) if typing.get_origin(hint) in (typing.Union, types.UnionType) else [hint]
    kinds = [getattr(option, "__name__", "") for option in options if option is not types.NoneType]
    is_array = any(kind.endswith(("Array", "ArrayLike", "ndarray")) for kind in kinds)
    return "array" if is_array else kinds[0] if len(kinds) == 1 else "", len(kinds) < len(options)


def _has_float_default(field: dataclasses.Field[Any]) -> bool:
    dtypes = (getattr(leaf, "dtype", type(leaf)) for leaf in jax.tree.leaves(default_of(field)))
    return any(dtype in (float, np.float32) for dtype in dtypes)


def _as_scalar(name: str, kind: str, value: Any) -> Any:
    array = value if isinstance(value, jax.Array) else np.asarray(value)
    given = "b" if array.dtype == bool else "i" if jnp.issubdtype(array.dtype, jnp.integer) else "f"
    if not is_real(array.dtype) or given not in {"float": "if", "int": "i", "bool": "b"}[kind]:
        raise TypeError(f"{name} must be {_KIND_NAMES[kind]}, got {describe(value)}")
    if array.shape != ():
        raise ValueError(
            f"{name} must be a single value, got {describe(array)}. For a value per lane, pass "
            "per_lane= to make_vec, or call with_params inside jax.vmap."
        )
    if not is_concrete(array):
        return jax.lax.convert_element_type(array, _SCALAR_DTYPES[kind])
    with np.errstate(over="ignore"):
        return _SCALAR_DTYPES[kind](as_count(name, array, least=-(2**31)) if kind == "int" else array)


def _as_leaf(name: str, value: Any) -> Any:
    if not is_concrete(value):
        return jnp.asarray(value)
    if is_typed_key(value):
        return value
    array = np.asarray(value)
    if array.dtype.kind == "U":  # JSON, such as that of `jaxenv info`, has infinities as text
        array = np.asarray(jax.tree.map(lambda part: _INFINITIES.get(str(part), part), value))
    if not is_real(array.dtype):
        raise TypeError(
            f"{name} is traced, so it must be numbers, got {describe(value)}. Declare a parameter of any "
            "other kind with jaxenv.static(...)."
        )
    narrow = {"float64": np.float32, "int64": np.int32}.get(array.dtype.name, array.dtype)
    if array.ndim == 0:
        return array.astype(narrow)[()]
    # A NumPy array cannot be indexed by a traced value, and a traced copy would leak from its `jit`.
    with jax.ensure_compile_time_eval():
        return jnp.array(array.astype(narrow))


def _as_static(name: str, kind: str, value: Any) -> Any:
    if not is_concrete(value):
        raise TypeError(f"{name} is static: it decides the compiled program, so it cannot be traced")
    if is_typed_key(value):
        raise TypeError(f"{name} must be {_KIND_NAMES.get(kind, 'hashable')}, got a key")
    value = _freeze(value)
    if kind == "int":
        return as_int(name, value)
    if kind == "bool" and value in (0, 1):
        return bool(value)
    if kind == "float" and isinstance(value, (int, float)) and not isinstance(value, bool):
        return float(value)
    if kind in _KIND_NAMES and not (kind == "str" and isinstance(value, str)):
        raise TypeError(f"{name} must be {_KIND_NAMES[kind]}, got {describe(value)}")
    try:
        hash(value)
    except TypeError:
        raise TypeError(f"{name} is static, so it must be hashable, got {describe(value)}") from None
    return value


def _freeze(value: Any) -> Any:
    if isinstance(value, (np.ndarray, np.generic, jax.Array)):
        value = value.tolist()
    return tuple(map(_freeze, value)) if type(value) in (list, tuple) else value


def check_limits(name: str, rule: Rule, value: Any) -> None:
    if not is_real(getattr(value, "dtype", bool)):
        return
    # A Python number is compared in the array's own precision, so that a limit admits itself.
    array = np.asarray(value)
    if array.dtype.kind == "f" and (np.isnan(array).any() or (rule.finite and np.isinf(array).any())):
        raise ValueError(f"{name} must be a finite number, got {value!s}")
    for words, limit, holds in _limits(rule):
        if not holds(array, limit).all():
            raise ValueError(f"{name} must be {words} {limit}, got {value!s}")


def breaks(rule: Rule, value: Any) -> list[Any]:
    """Flags for the entries of a traced value that `admit` would refuse if it could read them."""
    arrays = [leaf for leaf in jax.tree.leaves(value) if is_real(leaf.dtype)]
    floats = [array for array in arrays if jnp.issubdtype(array.dtype, jnp.floating)]
    outside = [~holds(array, limit) for array in arrays for _, limit, holds in _limits(rule)]
    return outside + [~jnp.isfinite(array) if rule.finite else jnp.isnan(array) for array in floats]


def _limits(rule: Rule) -> list[tuple[str, float, Callable[..., Any]]]:
    limits = (
        ("above", rule.above, operator.gt),
        ("at least", rule.at_least, operator.ge),
        ("at most", rule.at_most, operator.le),
        ("below", rule.below, operator.lt),
    )
    return [(words, limit, holds) for words, limit, holds in limits if limit is not None]
