"""Which robots get to move. Arrays end in an axis of lanes."""

import functools
import itertools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv.envs._lanewise import places, total
from jaxenv.ops import computed_once, lookup

STEPS = ((0, -1), (0, 1), (-1, 0), (1, 0))  # (x, y) of each direction


def right_of_way(here: Array, wanted: Array, direction: Array, shape: tuple[int, int]) -> Array:
    """Who gets from the cell `here` to the one `wanted`.

    Of those who want one cell, the head of the longest queue gets it, if it is empty or its robot moves on.
    A ring of robots turns as one. Two who would swap both stay.
    """
    count, robot = len(here), places(len(here))
    # Pairs have the other robot on their first axis.
    follows, leads = wanted[:, None] == here, here[:, None] == wanted
    is_rival = (wanted[:, None] == wanted) & (robot[:, None] != robot)

    def lengthened(_: Array, queue: Array) -> Array:
        return 1 + jnp.where(follows, queue[:, None], 0).max(0)

    # In a ring, or behind itself as one who stays is, a robot's queue grows past any other.
    queue = jax.lax.fori_loop(0, count - 1, lengthened, 1 + follows.any(0).astype(jnp.int32))
    rank = 2 * count * queue - _precedence(wanted, direction, follows, leads, is_rival, queue, shape)
    is_first = ~(is_rival & (rank[:, None] > rank)).any(0)

    def held_up(_: Array, moves: Array) -> Array:
        return moves & ~(leads & ~moves[:, None]).any(0)

    return jax.lax.fori_loop(0, count - 1, held_up, is_first & ~(follows & leads).any(0))


def _precedence(
    wanted: Array,
    direction: Array,
    follows: Array,
    leads: Array,
    is_rival: Array,
    queue: Array,
    shape: tuple[int, int],
) -> Array:
    """Among equal queues the lowest goes first. It is the order of the cells in the original's graph.

    That lists each robot's cell and then the one it wants. But a part of the graph with under half of its
    cells is walked as a Python set. With up to five robots, such a part is two who want one empty cell.
    """
    count, robot = len(wanted), places(len(wanted))
    listed = jnp.minimum(2 * robot, jnp.where(follows, 2 * robot[:, None] + 1, 2 * count).min(0))
    if count < 4:
        return listed
    is_empty, is_later = ~leads.any(0), (is_rival & (robot[:, None] < robot)).any(0)
    cells = count + total(is_empty & ~is_later)
    is_pair = is_empty & (total(is_rival) == 1) & (queue == 1) & (cells > 2 * 3)
    rivals_direction = jnp.where(is_rival, direction[:, None], 0).max(0)
    is_first = lookup(_first_in_a_set(shape), computed_once(16 * wanted + 4 * direction + rivals_direction))
    return jnp.where(is_pair, jnp.where(is_later, 1, jnp.where(is_first, 0, 2)), listed)


@functools.lru_cache(maxsize=64)
def _first_in_a_set(shape: tuple[int, int]) -> Any:
    """By cell and the directions of two robots who want it: whether the lower-numbered one comes first."""

    def is_first(y: int, x: int, lower: tuple[int, int], higher: tuple[int, int]) -> bool:
        first, second = ((x - dx, y - dy) for dx, dy in (lower, higher))
        order = list(set(iter({first, (x, y), second})))  # found in this order, and then copied
        return order.index(first) < order.index(second)

    return np.array(
        [is_first(y, x, *ways) for y, x in np.ndindex(shape) for ways in itertools.product(STEPS, STEPS)]
    )
