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
from jax.typing import ArrayLike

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


def short_lookup(table: ArrayLike, number: Array) -> Array:
    """The row `table[number]` of a matrix in float32, by selections where it has up to 8 rows."""
    rows = jnp.asarray(table, jnp.float32)
    if len(rows) > _LONGEST:
        return rows[number]
    chosen = jnp.broadcast_to(rows[0], (*number.shape, rows.shape[1]))
    for index in range(1, len(rows)):
        chosen = jnp.where(number[..., None] == index, rows[index], chosen)
    return chosen


def _entries(values: Array, axis: int) -> list[Array]:
    return [jax.lax.index_in_dim(values, index, axis, keepdims=False) for index in range(values.shape[axis])]
