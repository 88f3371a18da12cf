"""Reductions and look-ups in the forms that XLA vectorises over the lanes.

On CPU, XLA hands a reduction to a library whose cost for each row is many times that of a few additions.
"""

import functools
import operator
from collections.abc import Iterable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

_LONGEST = 8


def union(parts: Iterable[Any]) -> Any:
    """The bitwise or of all `parts`, one by one, and not as a reduction."""
    return functools.reduce(operator.or_, parts)


def lookup(table: Any, index: Array) -> Array:
    """`table[index]`, for an index that is known to be in range."""
    return jnp.asarray(table).at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


def short_sum(values: Array, axis: int = 0) -> Array:
    """The sum in float32, as plain additions along an axis of up to 8 entries. Bools are counted."""
    values = values.astype(jnp.float32)
    if not 0 < values.shape[axis] <= _LONGEST:
        return values.sum(axis)
    return functools.reduce(jnp.add, _entries(values, axis))


def short_min(values: Array, axis: int = 0) -> Array:
    """The minimum, as plain comparisons along an axis of up to 8 entries."""
    if values.shape[axis] > _LONGEST:
        return values.min(axis)
    return functools.reduce(jnp.minimum, _entries(values, axis))


def short_lookup(table: Any, index: Array) -> Array:
    """`lookup` by selections, which vectorise where a gather does not; an array over 8 is gathered."""
    if not isinstance(table, (list, tuple)):
        table = jnp.asarray(table)
        if len(table) > _LONGEST:
            return table[index]
        index = jnp.expand_dims(index, range(1 - table.ndim, 0))
    picked = jnp.asarray(table[-1])
    for place in range(max(len(table) - 1, 1)):
        picked = jnp.where(index == place, table[place], picked)
    return picked


def _entries(values: Array, axis: int) -> list[Array]:
    return [jax.lax.index_in_dim(values, index, axis, keepdims=False) for index in range(values.shape[axis])]
