"""Array routines whose time and memory grow in step with the array's length."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxenv.ops import across_lanes

_GOLDEN = np.uint32(0x9E3779B1)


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
