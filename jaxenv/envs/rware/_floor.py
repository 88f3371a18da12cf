"""The plan of a warehouse, and what moves on it."""

import functools
from typing import Any, NamedTuple

import numpy as np
from jax import Array

WIDEST, TALLEST, MOST_GOALS = 32, 128, 32
UP, DOWN, LEFT, RIGHT = range(4)


class WarehouseState(NamedTuple):
    x: Array  # int32 (n_agents,): the column
    y: Array  # int32 (n_agents,): the row, from the top
    direction: Array  # int32 (n_agents,): up 0, down 1, left 2, right 3
    carries: Array  # bool (n_agents,): it holds the shelf in its cell
    has_delivered: Array  # bool (n_agents,): it has delivered that shelf, and not yet put it down
    shelves: Array  # uint32 (height,): in each row, bit x is set where a shelf stands or is carried
    requested: Array  # uint32 (height,): likewise, those of them that are requested
    idle_steps: Array  # int32 (): steps since the last delivery


class Floor(NamedTuple):
    racks: Any  # bool (height, width): where shelves start, and may be put down. The rest is highway
    goals: Any  # int32 (goals, 2): y and x

    @property
    def rows(self) -> Any:
        """The racks, as `WarehouseState.shelves` has them."""
        return (self.racks << np.arange(self.racks.shape[1])).sum(1).astype(np.uint32)


@functools.lru_cache(maxsize=64)
def in_blocks(rows: int, columns: int, column_height: int) -> Floor:
    """Blocks two shelves wide. The middle one of the last row is left out, so that robots can queue."""
    height, width = (column_height + 1) * rows + 2, 3 * columns + 1
    y, x = np.indices((height, width))
    is_queue = (y >= height - column_height - 2) & np.isin(x, (width // 2 - 1, width // 2))
    racks = (x % 3 != 0) & (y % (column_height + 1) != 0) & (y < height - 1) & ~is_queue
    return Floor(racks, np.array([(height - 1, width // 2 - 1), (height - 1, width // 2)], np.int32))


@functools.lru_cache(maxsize=64)
def of_map(rows: tuple[str, ...]) -> Floor:
    letters = np.array([list(row) for row in rows])
    return Floor(letters == "X", np.argwhere(letters == "G").astype(np.int32))


def as_flags(rows: Any, width: int) -> Any:
    """bool (height, width), from rows of bits."""
    return rows[:, None] >> np.arange(width, dtype=np.uint32) & 1 != 0
