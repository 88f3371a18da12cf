"""The image of a maze that has only walls and a green goal, with a view of at most 5 that walls do not block.

It equals that of `_images`, and is several times as fast, since the whole view fits in a word. Row j from
the far end and column i from the agent's left are bit 5 * j + i, and the goal's bit is numbered above those.
"""

import functools
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv.envs.minigrid import _cells
from jaxenv.envs.minigrid._sight import rows_in_view, swapped
from jaxenv.envs.minigrid._state import MiniGridState, heading, position_of
from jaxenv.ops import compiled_apart, union

SIDE = 5
_CELLS = SIDE * SIDE
_COLUMN, _ROW, _CHANNEL = np.indices((SIDE, SIDE, 3), np.uint8).reshape(3, -1)
_BIT = SIDE * _ROW + _COLUMN  # of each number of the image


def maze_image(state: MiniGridState, width: int, view_size: int) -> Array:
    image = _painted(_viewer(width)(state)).reshape(SIDE, SIDE, 3)
    margin = (SIDE - view_size) // 2
    return image[margin : SIDE - margin, 2 * margin :]


@functools.cache
def _viewer(width: int) -> Any:
    def view(state: MiniGridState) -> Array:
        rows = rows_in_view(state, state.terrain[0], width, outside=True, side=SIDE)
        walls = union(row << SIDE * j for j, row in enumerate(rows))
        return _turned(walls, state.direction) | _goal_in_view(state) << _CELLS

    return compiled_apart(view)


def _turned(walls: Array, direction: Array) -> Array:
    first_column = sum(1 << SIDE * j for j in range(SIDE))
    mirrored = swapped(swapped(walls, first_column, 4), first_column << 1, 2)
    walls = transposed = jnp.where(direction < 2, mirrored, walls)
    for offset in range(1, SIDE):
        diagonal = sum(1 << SIDE * j + j + offset for j in range(SIDE - offset))
        transposed = swapped(transposed, diagonal, (SIDE - 1) * offset)
    return jnp.where(direction & 1 == 1, walls, transposed)


def _goal_in_view(state: MiniGridState) -> Array:
    """The number of its bit, or one past the last."""
    (dx, dy), (x, y) = heading(state.direction), position_of(state.things[0])
    x, y = x - state.x, y - state.y
    i, j = jnp.uint32(SIDE // 2 + dx * y - dy * x), jnp.uint32(SIDE - 1 - dx * x - dy * y)
    return jnp.where((i < SIDE) & (j < SIDE), SIDE * j + i, _CELLS)


@compiled_apart
def _painted(view: Array) -> Array:
    """Flat and in bytes, for the longest vectors."""

    def numbers(cell: int) -> np.ndarray:
        return np.array([_cells.kind_of(cell), _cells.color_of(cell), 0], np.uint8)[_CHANNEL]

    masks = [np.where(byte == _BIT >> 3, 1 << (_BIT & 7), 0).astype(np.uint8) for byte in range(4)]
    is_wall = union(jnp.uint8(view >> 8 * byte) & mask for byte, mask in enumerate(masks)) != 0
    terrain = jnp.where(is_wall, numbers(_cells.GREY_WALL), numbers(_cells.EMPTY))
    return jnp.where(jnp.uint8(view >> _CELLS) == _BIT, numbers(_cells.GREEN_GOAL), terrain)
