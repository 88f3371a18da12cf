"""Random simple graphs with a given number of edges, at a cost that grows with that number alone.

The n (n - 1) / 2 pairs of nodes are laid out on a rectangle, as in a round-robin tournament: a seat at a
round table, and a reach to a partner further on. A keyed Feistel network shuffles the rectangle, and the
edges are the images of its first cells. A shuffle repeats nothing, so no edge is drawn twice.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import random
from jaxenv.ops import computed_once

# After each pair of rounds, a pattern among cells is left with a chance of one in the number of reaches.
_ROUND_PAIRS = 8


def edge_counts(max_nodes: int, mean_degree: float) -> np.ndarray:
    """For each number of nodes from 0 up, the edges that come nearest to `mean_degree`."""
    nodes = np.arange(max_nodes + 1)
    return np.minimum(np.floor(nodes * mean_degree / 2 + 0.5), nodes * (nodes - 1) // 2).astype(np.int32)


def draw_pairs(key: Array, num_nodes: Array, count: int) -> tuple[Array, Array]:
    """The two ends of `count` distinct pairs of nodes. Entries past the last pair that exists are junk."""
    seats, reaches = (num_nodes - 1) | 1, jnp.maximum(num_nodes >> 1, 1)
    cell = jnp.arange(count, dtype=jnp.int32)
    # In floats, since integer division is not vectorised. The half keeps it exact for 2**20 cells.
    seat = ((cell.astype(jnp.float32) + 0.5) * (1 / reaches.astype(jnp.float32))).astype(jnp.int32)
    reach = cell - seat * reaches
    for seat_key, reach_key in computed_once(random.bits(key, (2 * _ROUND_PAIRS,))).reshape(-1, 2):
        seat = _wrapped(seat + _hash_below(seat_key, reach, seats), seats)
        reach = _wrapped(reach + _hash_below(reach_key, seat, reaches), reaches)
    # Of an even number of nodes, the last has no seat, and is everyone's furthest partner.
    meets_last = (seats < num_nodes) & (reach == reaches - 1)
    return seat, jnp.where(meets_last, seats, _wrapped(seat + reach + 1, seats))


@jax.jit
def _wrapped(value: Array, size: Array) -> Array:
    return jnp.where(value < size, value, value - size)


@jax.jit
def _hash_below(round_key: Array, value: Array, size: Array) -> Array:
    """A keyed hash of `value`, from 0 to below `size`, by the multipliers of MurmurHash3's finaliser."""
    word = (value.astype(jnp.uint32) + round_key) * np.uint32(0x85EBCA6B)
    word = (word ^ (word >> 15)) * np.uint32(0xC2B2AE35)
    word = (word ^ (word >> 13)) * np.uint32(0x85EBCA6B)
    return (((word >> 16) * size.astype(jnp.uint32)) >> 16).astype(jnp.int32)
