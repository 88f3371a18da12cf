"""Sums, minima and look-ups along an axis of a few entries, as elementwise code.

On CPU, XLA hands a reduction to a library whose cost for each row is many times that of a few additions.
"""

import functools

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

_LONGEST = 8


def total(values: Array, axis: int = 0) -> Array:
    """The sum, in float32. Bools are counted."""
    values = values.astype(jnp.float32)
    if not 0 < values.shape[axis] <= _LONGEST:
        return values.sum(axis)
    return functools.reduce(jnp.add, _entries(values, axis))


def least(values: Array, axis: int = 0) -> Array:
    if values.shape[axis] > _LONGEST:
        return values.min(axis)
    return functools.reduce(jnp.minimum, _entries(values, axis))


def row(table: ArrayLike, number: Array) -> Array:
    """`table[number]`, in float32."""
    rows = jnp.asarray(table, jnp.float32)
    if len(rows) > _LONGEST:
        return rows[number]
    chosen = jnp.broadcast_to(rows[0], (*number.shape, rows.shape[1]))
    for index in range(1, len(rows)):
        chosen = jnp.where(number[..., None] == index, rows[index], chosen)
    return chosen


def _entries(values: Array, axis: int) -> list[Array]:
    return [jax.lax.index_in_dim(values, index, axis, keepdims=False) for index in range(values.shape[axis])]
