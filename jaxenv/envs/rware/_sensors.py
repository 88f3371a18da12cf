"""What the robots observe. Arrays end in an axis of lanes."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv.envs._lanewise import bit, places, take, total
from jaxenv.envs.rware._floor import Floor, WarehouseState
from jaxenv.ops import Packed, lookup

OF_ITSELF, OF_A_CELL = 8, 7  # numbers in an observation
_NO_ROBOT = 0b00010  # the original shows an empty cell as facing up


def sensed(floor: Floor, reach: int, state: WarehouseState) -> Packed:
    offsets, height = places(2 * reach + 1, 2) - reach, len(state.shelves)
    y, x = state.y + offsets, state.x + offsets

    def around(rows: Array) -> Array:
        """By row, column and robot."""
        near = jnp.where((y >= 0) & (y < height), take(rows, jnp.clip(y, 0, height - 1)), 0)
        return jnp.int32(near[:, None] & bit(x) != 0)

    def other(values: Array) -> Array:
        return values[:, None, None, None]

    is_there = (other(state.y) == y[:, None]) & (other(state.x) == x)
    robots = total(jnp.where(is_there, other(1 | 2 << state.direction), 0))
    cells = jnp.maximum(robots, _NO_ROBOT) | around(state.shelves) << 5 | around(state.requested) << 6
    own = (state.x, [5]), (state.y, [7]), (state.carries, 1), (bit(state.direction), 4)
    by_cell = jnp.unstack(cells.reshape(len(offsets) ** 2, *state.x.shape))
    return Packed.of([*own, (~is_in(floor.rows, state), 1), *((cell, OF_A_CELL) for cell in by_cell)])


def is_in(rows: Array | np.ndarray, state: WarehouseState) -> Array:
    """Whether each robot's cell is set in `rows`, which are the same in all lanes if they are NumPy's."""
    own = lookup(rows, state.y) if isinstance(rows, np.ndarray) else take(rows, state.y)
    return own & bit(state.x) != 0
