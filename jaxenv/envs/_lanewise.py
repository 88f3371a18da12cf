"""What the multi-agent tasks share. All of it is for `ops.lanes_last`: arrays end in an axis of lanes."""

import functools
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxenv.ops import scale_bits


def places(count: int, axes: int = 1) -> Any:
    """The int32s below `count` along a first axis, which `axes` of length 1 follow."""
    return np.arange(count, dtype=np.int32).reshape(count, *[1] * axes)


def take(table: Array, index: Array) -> Array:
    """Each lane's own `table[index]`, for a table of shape (rows, lanes) and an index within it."""
    flat = index.reshape(-1, index.shape[-1])
    return jnp.take_along_axis(table, flat, 0, mode="promise_in_bounds").reshape(index.shape)


def total(values: Array) -> Array:
    """The sum along the first axis. Of floats, or of over 32 rows, XLA's own sum takes ten times as long."""
    values = jnp.int32(values) if values.dtype == bool else values
    if jnp.issubdtype(values.dtype, jnp.floating) or len(values) > 32:
        return functools.reduce(lax.add, jnp.unstack(values))
    return values.sum(0, values.dtype)


def bit(place: Any) -> Array:
    """The uint32 with that one bit, or 0 where there is none such."""
    return np.uint32(1) << jnp.asarray(place).astype(jnp.uint32)


def below(word: Array, count: Any) -> Array:
    """A uniform int32 below `count`, from a random uint32."""
    return scale_bits(word, jnp.uint32(0), jnp.asarray(count).astype(jnp.uint32)).astype(jnp.int32)


def distinct(words: Array, count: int) -> Array:
    """Different uniform int32s below `count`, one for each random word along the first axis."""
    order = places(len(words))
    drawn = ranks = below(words, count - order)  # each among those that the earlier draws have left
    for earlier in reversed(range(len(words) - 1)):
        drawn += (order > earlier) & (drawn >= ranks[earlier])
    return drawn


def nth(counts: Array, rank: Array) -> tuple[Array, Array]:
    """With `counts` things in each place: the place of the thing of that `rank`, and its rank there."""
    place = passed = running = jnp.zeros_like(rank)
    for count in jnp.unstack(counts.astype(jnp.int32)):
        running += count
        place, passed = place + (running <= rank), jnp.where(running <= rank, running, passed)
    return place, rank - passed


def any_cell(rows: Array, word: Array) -> tuple[Array, Array]:
    """The row and column of a uniform one among the set bits of the uint32 `rows`, which must have one."""
    counts = lax.population_count(rows)
    row, rank = nth(counts, below(word, total(counts)))
    cells, column = total(jnp.where(places(len(rows)) == row, rows, 0)), jnp.zeros_like(row)
    for half in (16, 8, 4, 2, 1):
        before = lax.population_count(cells & bit(column + half) - 1).astype(jnp.int32)
        column = jnp.where(before <= rank, column + half, column)
    return row, column
