"""The state that all the tasks share, and what can be read from it."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv.envs.minigrid._cells import (
    COLORS,
    EMPTY,
    GOAL,
    GREY_WALL,
    OPEN_DOOR,
    PORTABLE,
    TERRAIN,
    THINGS,
    color_of,
    kind_of,
)
from jaxenv.ops import lookup, union
from jaxenv.validate import require, require_within

MAX_SIDE = 32  # a row is one word
# The places of things that are not on the grid.
CARRIED, GONE = 0x8080, 0xC0C0


class MiniGridState(NamedTuple):
    """Things are doors, keys, balls, boxes and goals: see [the state](../families/minigrid.md#the-state)."""

    x: Array  # int32 (): the agent's column
    y: Array  # int32 (): its row, from the top
    direction: Array  # int32 (): right 0, down 1, left 2, up 3
    terrain: Array  # uint32 (layers, height): bit x of row y is a wall, or in a second layer lava
    things: Array  # int32 (things,): 65536 * y + 256 * x + 16 * color + kind
    mission: Array  # int32 (): an index into the task's `missions`
    steps: Array  # int32 (): the steps taken, on which the reward depends


def place(x: Any, y: Any) -> Any:
    return 256 * y + x


def thing(place: Any, cell: Any) -> Any:
    return 256 * place + cell


def place_of(thing: Any) -> Any:
    return thing >> 8


def position_of(thing: Any) -> tuple[Any, Any]:
    return thing >> 8 & 255, thing >> 16


def cell_of(thing: Any) -> Any:
    return thing & 255


def area_of(x: Array, y: Array, height: int) -> Array:
    """uint32 (height,): a layer with one cell, or with none for the position of a thing off the grid."""
    return jnp.where(np.arange(height, dtype=np.int32) == y, np.uint32(1) << jnp.uint32(x), 0)


def beyond(width: int) -> np.uint32:
    """The bits of a row past its last cell. A maze sets them, so that its levels tell their own width."""
    return np.uint32(2**MAX_SIDE - 2**width)


def heading(direction: Array) -> tuple[Array, Array]:
    """The change of x and y in one step forward."""
    sign, is_vertical = 1 - (direction & 2), direction & 1
    return sign * (1 - is_vertical), sign * is_vertical


def front(state: MiniGridState) -> tuple[Array, Array]:
    dx, dy = heading(state.direction)
    return state.x + dx, state.y + dy


def thing_at(state: MiniGridState, place: Any) -> Array:
    """The cell of the thing at a place, or 0."""
    # One by one, since XLA vectorises that over the lanes, and a reduction not.
    return union(jnp.where(place_of(each) == place, cell_of(each), 0) for each in state.things)


def row_of(layer: Array, y: Array) -> Array:
    """A row of a layer, or the nearest to one that is outside."""
    return lookup(layer, jnp.clip(y, 0, len(layer) - 1))


def cell_at(state: MiniGridState, x: Array, y: Array, width: int) -> Array:
    """What a cell holds. All around the grid are walls."""
    found = jnp.int32(EMPTY)
    for layer, cell in zip(state.terrain, TERRAIN, strict=False):
        found = jnp.where(row_of(layer, y) >> jnp.uint32(x) & 1 == 1, cell, found)
    lying = thing_at(state, place(x, y))
    is_inside = (jnp.uint32(x) < width) & (jnp.uint32(y) < state.terrain.shape[1])
    return jnp.where(is_inside, jnp.where(lying != 0, lying, found), GREY_WALL)


def validate_grid(state: MiniGridState, width: int, height: int) -> None:
    """Raises unless the agent and the things of a NumPy state each have a free cell of the grid."""
    require_within(state, x=(0, width - 1), y=(0, height - 1), direction=(0, 3), terrain=(0, 2**width - 1))
    walls, taken = state.terrain[0].tolist(), {}
    for index, each in enumerate(state.things.tolist()):
        name, (x, y), kind = f"state.things[{index}]", position_of(each), kind_of(each)
        if place_of(each) == GONE:
            continue
        require(
            kind in THINGS and color_of(cell_of(each)) < len(COLORS), f"{name} has an unknown kind or colour"
        )
        is_carried = place_of(each) == CARRIED and kind in PORTABLE.values()
        is_on_floor = x < width and 0 <= y < height and not walls[y] >> x & 1
        require(is_carried or is_on_floor, f"{name} cannot be at {x, y}")
        require((x, y) not in taken, f"{name} is in the place of another thing")
        taken[x, y] = kind
    x, y = int(state.x), int(state.y)
    is_free = not walls[y] >> x & 1 and taken.get((x, y), GOAL) in (GOAL, OPEN_DOOR)
    require(is_free, f"the agent cannot stand at {x, y}, which is not free")
