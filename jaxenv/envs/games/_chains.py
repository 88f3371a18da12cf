"""Go's chains of stones and their liberties, without a search.

Each stone bears its chain's name, which is the point of one of its stones. Names are kept a bit at a time, in
a board for each bit, so that a few operations find a whole chain. A board is a bitboard's words as one array
of shape (word, lane), for `ops.lanes_last`.
"""

import functools
from collections.abc import Iterable
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxenv.envs._lanewise import bit, places, total
from jaxenv.envs.games import _positions
from jaxenv.ops import Bitboard, Grid, compiled_apart, union

_SIDEWAYS = ((0, 1), (1, 0), (0, -1), (-1, 0))
_ROUNDS_AHEAD = 8


class Placed(NamedTuple):
    own: Array
    others: Array
    names: Array  # (bit, word, lane); 0 on empty points
    in_atari: Array  # the stones of chains with one liberty, and those of `relieved` that are no longer
    relieved: Array  # a stone or more of each chain of `own` that was in atari, and touches a captured stone
    ko: Array


def placed(grid: Grid, chains: Array, mover: Array, waiter: Array, point: Array) -> Placed:
    """After a stone at `point`, or a pass. `chains` has the names' boards, and then the stones in atari."""
    names, in_atari, stones = chains[:-1], chains[-1], mover | waiter
    stone = _stored(_constant(grid.everything) & bit(point - 32 * places(len(mover))))
    around = _stored(jnp.stack([_stepped(grid, stone, direction) for direction in _SIDEWAYS]))
    is_unlike = jnp.where(_any(names[:, None] & around), np.uint32(0), np.uint32(0xFFFFFFFF))
    named_alike = functools.reduce(jnp.bitwise_and, jnp.unstack(names[:, None] ^ _stored(is_unlike)))
    touched = _stored(jnp.where(_any(around & stones), named_alike & stones, 0))

    every = union(jnp.unstack(touched))
    joined, captured = _stored((stone | every & mover, every & waiter & in_atari))
    own, others = mover | stone, waiter & ~captured
    changed = _stored(jnp.concatenate([joined[None], touched & others]))
    liberties = _count(_stored(beside(grid, changed) & ~(own | others)))
    short = union(jnp.unstack(jnp.where(liberties == 1, changed, 0)))

    renamed = joined | captured
    names = names & ~renamed | jnp.where(point >> places(len(names), 2) & 1 == 1, joined, 0)
    in_atari = _stored(in_atari & ~renamed | short)
    is_ko = (_count(captured) == 1) & ~_any(union(jnp.unstack(around)) & ~waiter)
    relieved = beside(grid, captured) & in_atari & own & ~joined
    return Placed(own, others, names, in_atari, relieved, jnp.where(is_ko, captured, 0))


def playable(grid: Grid, mover: Array, waiter: Array, in_atari: Array) -> Array:
    """The points where a stone would have a liberty: its own, a friend's second, or one that it captures."""
    empty = empty_points(grid, mover | waiter)
    return empty & beside(grid, _stored(empty | mover & ~in_atari | waiter & in_atari))


def empty_points(grid: Grid, stones: Array) -> Array:
    return _constant(grid.everything) & ~stones


def flooded(grid: Grid, seeds: Array, within: Array) -> Array:
    """Each board of `seeds`, with the points of `within` that a path through it joins to them."""

    def spread(reached: Array) -> Array:
        return reached | beside(grid, reached) & within

    def for_a_start(reached: Array) -> Array:
        for _ in range(_ROUNDS_AHEAD):
            reached = lax.optimization_barrier(spread(reached))  # fused, each would triple the work
        return reached

    def is_spreading(last: tuple[Array, Array]) -> Array:
        return (last[0] ^ last[1]).max() != 0

    # On an accelerator each round of the loop waits for the host, so only long paths are left to it.
    seeds = lax.platform_dependent(seeds, cpu=lambda seeds: seeds, default=for_a_start)
    return lax.while_loop(is_spreading, lambda last: (last[1], spread(last[1])), (seeds, spread(seeds)))[1]


def beside(grid: Grid, boards: Array) -> Array:
    return union(_stepped(grid, boards, direction) for direction in _SIDEWAYS)


def lead(areas: Array) -> Array:
    """How many more points the first of two boards has."""
    first, second = _count(areas)[:, 0]
    return jnp.int32(first) - jnp.int32(second)


def _stepped(grid: Grid, boards: Array, direction: tuple[int, int]) -> Array:
    stride = grid.stride(direction)
    sign, by = int(np.sign(stride)), np.uint32(abs(stride))
    neighbour = lax.pad(boards, np.uint32(0), [(0, 0, 0)] * (boards.ndim - 2) + [(sign, -sign, 0), (0, 0, 0)])
    moved = boards << by | neighbour >> 32 - by if stride > 0 else boards >> by | neighbour << 32 - by
    return moved & _constant(grid.arrivals(direction))


def _constant(board: Bitboard) -> Any:
    return np.array(board.words, np.uint32)[:, None]


def _any(boards: Array) -> Array:
    return union(jnp.unstack(boards, axis=-2))[..., None, :] != 0


def _count(boards: Array) -> Array:
    return total(jnp.moveaxis(lax.population_count(boards), -2, 0))[..., None, :]


# XLA would otherwise repeat the work in the loop of everything that uses it.
_stored = compiled_apart(lambda boards: boards)


# On the host, where stones are sets of points.


@functools.cache
def neighbours(grid: Grid) -> list[set[int]]:
    points = np.indices(grid).reshape(2, -1).T
    return [set(np.flatnonzero(np.abs(points - point).sum(1) == 1).tolist()) for point in points]


def with_liberties(grid: Grid, *sides: set[int]) -> list[tuple[set[int], set[int]]]:
    """Each chain of each side, and its liberties."""
    around, stones = neighbours(grid).__getitem__, set().union(*sides)
    chains = [chain for side in sides for chain in _positions.chains_of(side, around)]
    return [(chain, set().union(*map(around, chain)) - stones) for chain in chains]


def named(grid: Grid, chains: Iterable[tuple[set[int], set[int]]]) -> Any:
    """A state's `chains`, from chains with their liberties."""
    points = grid.rows * grid.columns
    bits = (points - 1).bit_length()
    codes = np.zeros(points, int)
    for chain, liberties in chains:
        codes[list(chain)] = max(chain) | (len(liberties) == 1) << bits
    return np.array([Bitboard.of(codes >> place & 1).words for place in range(bits + 1)])


def named_in_batch(size: int, mover: Any, waiter: Any) -> Any:
    """`named`, for NumPy arrays whose last axis has a bitboard's words."""
    grid = Grid(size, size)

    def of_one(*sides: Any) -> Any:
        return named(grid, with_liberties(grid, *map(_positions.cells_of, sides)))

    return np.vectorize(of_one, [np.uint32], signature="(w),(w)->(r,w)")(mover, waiter)
