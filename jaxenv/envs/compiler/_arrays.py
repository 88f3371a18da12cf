"""Array routines whose time and memory grow in step with the array's length."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxenv.ops import across_lanes, union

_GOLDEN = np.uint32(0x9E3779B1)
# `filled_in` serves this share of a batch at a time, but no fewer lanes than are worth starting a loop for.
_SHARE, _FEWEST = 1 / 6, 48
_MOST_IN_PAIRS = 256  # rows that an accelerator compares in one kernel, rather than wait on a loop


def take(array: Array, places: Array) -> Array:
    """`array[places]`, with places clipped to the array."""
    return jnp.take(array, places, axis=0, mode="clip")


def running_total(counts: Array) -> Array:
    in_turn = functools.partial(_in_turn, jnp.add)
    return lax.platform_dependent(counts.astype(jnp.int32), cpu=in_turn, default=lax.cumsum)


def running(combine: Callable[[Array, Array], Array], values: Array, reverse: bool = False) -> Array:
    """Each of `values` combined with all before it. `combine` is associative, and 0 changes nothing in it."""
    in_turn = functools.partial(_in_turn, combine, reverse=reverse)
    by_halves = functools.partial(lax.associative_scan, combine, reverse=reverse)
    return lax.platform_dependent(values, cpu=in_turn, default=by_halves)


def _in_turn(combine: Callable[[Array, Array], Array], values: Array, reverse: bool = False) -> Array:
    """Under `vmap` each turn is vectorised over the lanes, where `cumsum` adds up whole windows."""
    nothing = jnp.zeros_like(values[0])
    return lax.scan(lambda so_far, value: (combine(so_far, value),) * 2, nothing, values, reverse=reverse)[1]


def put(array: Array, places: Array, values: Array, mask: Array) -> Array:
    """`array` with the masked `values` at their `places`, which must differ where the values do."""
    return array.at[jnp.where(mask, places, len(array))].set(values, mode="drop", wrap_negative_indices=False)


def first_equal(columns: Sequence[Array], mask: Array) -> Array:
    """For each masked row of the int32 `columns`, the place of the first masked row that equals it.

    An unmasked row gets its own place.
    """
    if len(mask) > _MOST_IN_PAIRS:
        return _first_by_hashing(columns, mask)
    return lax.platform_dependent(columns, mask, cpu=_first_by_hashing, default=_first_by_pairs)


def _first_by_pairs(columns: Sequence[Array], mask: Array) -> Array:
    places = jnp.arange(len(mask), dtype=jnp.int32)
    matches = mask[:, None] & mask & ~union(column[:, None] != column for column in columns)
    return jnp.where(matches, places[:, None], places).min(0)


@across_lanes
def _first_by_hashing(columns: Sequence[Array], mask: Array) -> Array:
    """Each round hashes the unsettled rows into buckets, and settles those that equal their bucket's first.

    Few are left for the next round, which hashes differently.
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
