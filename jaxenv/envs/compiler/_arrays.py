"""Array routines whose time and memory grow in step with the array's length."""

import functools
from collections.abc import Sequence

import jax.numpy as jnp
from jax import Array, lax

_FEW = 80


def take(array: Array, places: Array) -> Array:
    """`array[places]`, with places clipped to the array."""
    return jnp.take(array, places, axis=0, mode="clip")


def running_total(counts: Array) -> Array:
    return jnp.cumsum(counts, dtype=jnp.int32)


def put(array: Array, places: Array, values: Array, mask: Array) -> Array:
    """`array` with the masked `values` at their `places`, which must differ."""
    return array.at[jnp.where(mask, places, len(array))].set(values, mode="drop", wrap_negative_indices=False)


def first_equal(columns: Sequence[Array]) -> Array:
    """For each row of the int32 `columns`, the place of the first row that equals it."""
    size = len(columns[0])
    places = jnp.arange(size, dtype=jnp.int32)
    if size <= _FEW:
        same = functools.reduce(jnp.logical_and, (column[:, None] == column for column in columns))
        return jnp.where(same, places[:, None], size).min(0)
    *ordered, origins = lax.sort((*columns, places), num_keys=len(columns))
    starts = functools.reduce(jnp.logical_or, (column != jnp.roll(column, 1) for column in ordered))
    firsts = take(origins, lax.cummax(jnp.where(starts, places, 0)))
    return jnp.zeros_like(origins).at[origins].set(firsts, unique_indices=True)
