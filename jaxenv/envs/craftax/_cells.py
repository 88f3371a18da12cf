"""Reading and writing the map, and sets of blocks."""

from collections.abc import Collection, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import ops

from ._names import Action, Block
from ._turn import any_of

NOWHERE = -1  # for a cell
# The (down, right) of each direction, and then the corners.
NEIGHBOURS = (0, -1), (0, 1), (-1, 0), (1, 0), (-1, -1), (-1, 1), (1, -1), (1, 1)

SOLID = (
    *(Block.STONE, Block.COAL, Block.IRON, Block.DIAMOND, Block.SAPPHIRE, Block.RUBY, Block.STALAGMITE),
    *(Block.TREE, Block.FIRE_TREE, Block.PLANT, Block.RIPE_PLANT, Block.WALL, Block.WALL_MOSS),
    *(Block.TABLE, Block.FURNACE, Block.FIRE_TABLE, Block.ICE_TABLE, Block.CHEST, Block.FOUNTAIN),
    *(Block.GRAVE, Block.GRAVE2, Block.GRAVE3, Block.NECROMANCER),
)


def is_among(value: Any, choices: Collection[int]) -> Any:
    """For numbers from 0 to 63, such as blocks."""
    if isinstance(value, int):
        return np.bool_(value in choices)
    if len(choices) <= 4:
        return any_of([value == int(choice) for choice in choices])
    low, high = (np.uint32(sum(1 << each for each in choices) >> start & 2**32 - 1) for start in (0, 32))
    return jnp.where(value < 32, low, high) >> (value & 31).astype(jnp.uint32) & 1 == 1


def heading(direction: Array) -> tuple[Array, Array]:
    """The (down, right) of a direction or an action. That of any other action is (0, 0)."""

    def sign(back: int, forth: int) -> Array:
        return (direction == int(forth)).astype(jnp.int32) - (direction == int(back))

    return sign(Action.UP, Action.DOWN), sign(Action.LEFT, Action.RIGHT)


def is_inside(size: int, row: Array, col: Array) -> Array:
    return (row >= 0) & (row < size) & (col >= 0) & (col < size)


def cell_at(size: int, row: Array, col: Array) -> Array:
    """The cell that the original reads: before the edge it wraps round, and past it, it stays there."""
    row, col = (jnp.clip(jnp.where(at < 0, at + size, at), 0, size - 1) for at in (row, col))
    return row * size + col


@ops.compiled_apart
def finished(grid: Array) -> Array:
    """`grid`, from a loop of its own. Fused with a later change of shape, that would not vectorise."""
    return grid


def read(grid: Array, cell: Array) -> Array:
    return ops.lookup(grid.ravel(), cell).astype(jnp.int32)


@jax.jit
def block_at(grid: Array, row: Array, col: Array, down: Any = 0, right: Any = 0) -> Array:
    return read(grid, cell_at(len(grid), row + down, col + right))


def written(grid: Array, cells: Sequence[Array] | Array, value: Any) -> Array:
    """`grid` with `value` in each of the `cells` that is not `NOWHERE`."""
    value = jnp.asarray(value, grid.dtype)
    flat = grid.ravel().at[jnp.asarray(cells)].set(value, mode="drop", wrap_negative_indices=False)
    return flat.reshape(grid.shape)
