"""Array routines whose time and memory grow in step with the array's length."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxenv.ops import across_lanes

_GOLDEN = np.uint32(0x9E3779B1)
# `filled_in` serves this share of a batch at a time, but no fewer lanes than are worth starting a loop for.
_SHARE, _FEWEST = 1 / 6, 48


def take(array: Array, places: Array) -> Array:
    """`array[places]`, with places clipped to the array."""
    return jnp.take(array, places, axis=0, mode="clip")


def running_total(counts: Array) -> Array:
    return lax.platform_dependent(counts.astype(jnp.int32), cpu=_total_in_turn, default=lax.cumsum)


def _total_in_turn(counts: Array) -> Array:
    """Under `vmap` each turn is one vectorised sum over the lanes, where `cumsum` adds up whole windows."""
    return lax.scan(lambda total, count: (total + count,) * 2, jnp.zeros_like(counts[0]), counts)[1]


def put(array: Array, places: Array, values: Array, mask: Array) -> Array:
    """`array` with the masked `values` at their `places`, which must differ."""
    return array.at[jnp.where(mask, places, len(array))].set(values, mode="drop", wrap_negative_indices=False)


@across_lanes
def first_equal(columns: Sequence[Array], mask: Array) -> Array:
    """For each masked row of the int32 `columns`, the place of the first masked row that equals it.

    An unmasked row gets its own place. Each round hashes the unsettled rows into buckets, and settles those
    that equal their bucket's first. Few are left for the next round, which hashes differently.
    """
    size = mask.shape[-1]
    places, bits = jnp.arange(size, dtype=jnp.int32), (4 * size - 1).bit_length()

    def settle(columns: Sequence[Array], found: Array, multiplier: Array) -> Array:
        mixed = jnp.zeros(size, jnp.uint32)
        for column in columns:
            mixed = (mixed + column.astype(jnp.uint32)) * multiplier
        unsettled = found < 0
        bucket = jnp.where(unsettled, (mixed >> (32 - bits)).astype(jnp.int32), 1 << bits)
        firsts = jnp.full(1 << bits, size, jnp.int32).at[bucket]
        first = take(firsts.min(places, mode="drop", wrap_negative_indices=False), bucket)
        for column in columns:
            unsettled &= take(column, first) == column
        return jnp.where(unsettled, first, found)

    def one_round(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        return jax.vmap(settle, (0, 0, None))(columns, *carry), carry[1] * _GOLDEN

    start = jnp.where(mask, -1, places), jnp.asarray(_GOLDEN)
    return lax.while_loop(lambda carry: (carry[0] < 0).any(), one_round, start)[0]


@functools.partial(jax.jit, static_argnums=1)
def filled_in(value: Array, function: Callable[[Any], Array], argument: Any) -> Array:
    """The int32 `value`, or where that is 0, `function(argument)`, which must not be 0.

    Under `vmap` a plain `cond` would call `function` for every lane. This gathers the lanes that need it.
    """

    @across_lanes
    def fill(values: Array, arguments: Any) -> Array:
        at_a_time = min(max(int(len(values) * _SHARE), _FEWEST), len(values))

        def serve(values: Array) -> Array:
            (chosen,) = jnp.nonzero(values == 0, size=at_a_time, fill_value=len(values))
            results = jax.vmap(function)(jax.tree.map(lambda leaf: leaf[chosen], arguments))
            return values.at[chosen].set(results, mode="drop")

        return lax.while_loop(lambda values: (values == 0).any(), serve, values)

    return fill(value, argument)
