"""The 7 by 7 cells before the agent as a bitboard: cutting them out, turning them, and the line of sight.

A board is two words, for the far four rows and the near three. Row j is byte j, counted from the far end, and
column i, from the agent's left, is its bit i. The number 8 * j + i is a cell's spot.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv.envs.minigrid._state import MiniGridState, heading, row_of
from jaxenv.ops import union

SIDE = 7
AGENT_SPOT, OUT_OF_VIEW = 8 * 6 + 3, 64


class Board(NamedTuple):
    far: Array
    near: Array


def spot_of(state: MiniGridState, x: Any, y: Any) -> Array:
    """Where a cell of the grid lies in the agent's view."""
    dx, dy = heading(state.direction)
    x, y = x - state.x, y - state.y
    i, j = SIDE // 2 + dx * y - dy * x, SIDE - 1 - dx * x - dy * y
    return jnp.where((jnp.uint32(i) < SIDE) & (jnp.uint32(j) < SIDE), 8 * j + i, OUT_OF_VIEW)


def board_of(spot: Array) -> Board:
    """A board with one spot set, or none if that is out of view."""
    # XLA's shifts give 0 from 32 places on, which a negative count is as an unsigned one.
    return Board(np.uint32(1) << jnp.uint32(spot), np.uint32(1) << jnp.uint32(spot - 32))


def holds(board: Board, spot: Array) -> Array:
    return (board.far >> jnp.uint32(spot) | board.near >> jnp.uint32(spot - 32)) & 1 == 1


def cut_out(state: MiniGridState, layer: Array, width: int, outside: bool) -> Board:
    """The part of a layer that lies in view, not yet turned. Cells beyond the grid have the bit `outside`."""
    return _packed(rows_in_view(state, layer, width, outside, SIDE))


def rows_in_view(state: MiniGridState, layer: Array, width: int, outside: bool, side: int) -> list[Array]:
    """What `cut_out` packs, for a view of any side."""
    (dx, dy), half, whole = heading(state.direction), side // 2, np.uint32(2**side - 1)
    left, middle = state.x + half * dx - half, state.y + half * dy
    downwards = dx - dy  # reading the rows from the bottom up saves flipping them

    def row(j: int) -> Array:
        y = middle + (j - half) * downwards
        word = (~row_of(layer, y) if outside else row_of(layer, y)) & np.uint32(2**width - 1)
        part = (word >> jnp.uint32(left) | word << jnp.uint32(-left)) & whole
        part = jnp.where(jnp.uint32(y) < len(layer), part, 0)
        return part ^ whole if outside else part

    return [row(j) for j in range(side)]


def turned(board: Board, direction: Array) -> Board:
    """What `cut_out` gave, as the agent faces it."""
    far, near = (jnp.where(direction < 2, _mirrored(word), word) for word in board)
    across, is_vertical = _transposed(far, near), direction & 1 == 1
    return Board(jnp.where(is_vertical, far, across.far), jnp.where(is_vertical, near, across.near))


def visible(opaque: Board, view_size: int) -> Board:
    """The original's rule. Light spreads along a row through clear cells, and from each to the three beyond.

    Only the `view_size` columns in the middle carry light.
    """
    columns = np.uint32(2**view_size - 1 << (SIDE - view_size) // 2)
    lit, rows = jnp.uint32(1 << SIDE // 2), []
    for j in reversed(range(SIDE)):
        clear = ~(opaque[j // 4] >> 8 * (j % 4)) & columns
        glowing = _spread(lit & clear, clear)
        beyond = (glowing | glowing << 1 | glowing >> 1) & columns
        rows.append(lit | beyond)
        lit = beyond
    return _packed(rows[::-1])


def _spread(seeds: Array, clear: Array) -> Array:
    """The runs of `clear` bits that hold a seed."""
    seeds |= (seeds + clear ^ clear) & clear  # a carry runs upwards
    for places in (1, 2, 4):
        seeds |= seeds >> places & clear
        clear &= clear >> places
    return seeds


def _packed(rows: list[Array]) -> Board:
    return Board(*(union(row << 8 * j for j, row in enumerate(half)) for half in (rows[:4], rows[4:])))


def swapped(word: Array, mask: int, places: int) -> Array:
    """`word` with the bits of `mask` exchanged for those `places` higher."""
    difference = (word ^ word >> places) & np.uint32(mask)
    return word ^ difference ^ difference << places


def _mirrored(word: Array) -> Array:
    return swapped(swapped(word, 0x07070707, 4), 0x11111111, 2)


def _transposed(far: Array, near: Array) -> Board:
    far, near = (swapped(swapped(word, 0x00AA00AA, 7), 0x0000CCCC, 14) for word in (far, near))
    difference = (far >> 4 ^ near) & np.uint32(0x0F0F0F0F)
    return Board(far ^ difference << 4, near ^ difference)
