"""Spaces and values in dicts and tuples alone: a padded value becomes a dict of its fields."""

from collections.abc import Mapping
from typing import Any

import jax
import numpy as np
from jax.experimental import checkify

from jaxenv import spaces
from jaxenv._util._messages import describe
from jaxenv.core.env import Env, info_space_of
from jaxenv.spaces import Space
from jaxenv.spaces._base import ArraySpace
from jaxenv.spaces._bounds import map_parts, widest
from jaxenv.spaces._padded import PaddedSpace
from jaxenv.spaces._values import VALUE_TYPES


def fields_of(space: PaddedSpace) -> Space:
    """The space of a padded value's dict."""
    return with_zeros(space._arrays)


def with_zeros(space: Space) -> Space:
    """`space` with bounds that let zeros in, as padding is, and a step's info after a reset."""

    def widened(part: Space) -> Space:
        if not isinstance(part, spaces.Box):
            return part
        zero = np.zeros((), part.dtype)
        return spaces.Box(np.minimum(part._low, zero), np.maximum(part._high, zero), part.shape, part.dtype)

    return map_parts(widened, space)


def info_space(env: Env) -> spaces.Dict:
    """A space for all of `info`, whose undeclared entries may hold whatever their dtypes can."""

    def unbounded(tree: Any) -> Space:
        if isinstance(tree, Mapping):
            return spaces.Dict({str(name): unbounded(part) for name, part in tree.items()})
        if isinstance(tree, (tuple, list)):
            return spaces.Tuple(map(unbounded, tree))
        return spaces.Box(*widest(tree.dtype), tree.shape, tree.dtype)

    declared = info_space_of(env)
    info = jax.eval_shape(checkify.checkify(lambda: env.reset(jax.random.key(0))[1].info))[1]
    parts = {name: unbounded(x) for name, x in to_plain(info).items() if name not in declared}
    return spaces.Dict({name: with_zeros(space) for name, space in declared.items()} | parts)


def require_array_space(space: Space, library: str) -> ArraySpace:
    if not isinstance(space, ArraySpace):
        raise TypeError(f"{space} has no counterpart in {library}. Build it from jaxenv.spaces.")
    return space


def to_plain(value: Any) -> Any:
    """Works under `jit`. Other NamedTuples, as `info` may hold, become dicts too, and None is left out."""
    if hasattr(value, "_fields"):
        value = value._asdict()
    if isinstance(value, Mapping):
        return {name: to_plain(part) for name, part in value.items() if part is not None}
    return tuple(map(to_plain, value)) if isinstance(value, (tuple, list)) else value


def from_plain(space: Space, data: Any, name: str) -> Any:
    """A value of `space`, checked for structure, shapes and kinds. What is not traced stays in NumPy."""
    if isinstance(space, ArraySpace):
        return _narrowed(space, space._as_array(data, name), name)
    if isinstance(space, (spaces.Dict, spaces.Tuple)):
        space._check_structure(data, name)
        return space._map(lambda index, part: from_plain(part, data[index], f"{name}[{index!r}]"))
    if not isinstance(space, PaddedSpace):
        return space._conform(data, name)
    if isinstance(data, VALUE_TYPES):
        data = space._unpacked(data, name)
    if isinstance(data, Mapping):
        return space._packed(from_plain(space._arrays, data, name))
    if isinstance(space, spaces.Text):
        return space._encode(data.tolist() if isinstance(data, np.ndarray) else data, name)
    raise TypeError(f"{name} must be a dict of the arrays {list(space._arrays)}, got {describe(data)}")


def _narrowed(space: ArraySpace, array: Any, name: str) -> Any:
    if isinstance(array, jax.core.Tracer):
        return space._conform(array, name)
    array = np.asarray(array)
    if array.dtype != space.dtype and {array.dtype.kind, space.dtype.kind} <= {"i", "u"}:
        # A cast alone would wrap round, and could turn an invalid value into a valid one.
        given, own = np.iinfo(array.dtype), np.iinfo(space.dtype)
        array = np.minimum(np.maximum(array, max(given.min, own.min)), min(given.max, own.max))
    return np.asarray(array, space.dtype)
