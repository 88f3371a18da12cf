"""What a cell holds, as one byte: 16 * color + kind, with the original's numbers for both.

The original gives a door's state a number of its own. Here a closed and a locked door are two more kinds.
"""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

COLORS = ("red", "green", "blue", "purple", "yellow", "grey")
RED, GREEN, BLUE, PURPLE, YELLOW, GREY = range(6)

UNSEEN, EMPTY, WALL, OPEN_DOOR, KEY, BALL, BOX, GOAL, LAVA, AGENT = 0, 1, 2, 4, 5, 6, 7, 8, 9, 10
CLOSED_DOOR, LOCKED_DOOR = 11, 12
PORTABLE = {"key": KEY, "ball": BALL, "box": BOX}
THINGS = (OPEN_DOOR, CLOSED_DOOR, LOCKED_DOOR, KEY, BALL, BOX, GOAL)


def cell(kind: Any, color: Any) -> Any:
    return 16 * color + kind


def kind_of(cell: Any) -> Any:
    return cell & 15


def color_of(cell: Any) -> Any:
    return cell >> 4


GREY_WALL, RED_LAVA, GREEN_GOAL = cell(WALL, GREY), cell(LAVA, RED), cell(GOAL, GREEN)
# What a bit stands for, in each layer of a state's terrain.
TERRAIN = (GREY_WALL, RED_LAVA)


def is_one_of(cell: Array, *kinds: int) -> Array:
    return sum(1 << kind for kind in kinds) >> kind_of(cell) & 1 == 1


def channels(cells: Array) -> Array:
    """The original's three numbers for each of uint8 `cells`: the object, its colour and its state."""
    kind, channel = kind_of(cells)[..., None], np.arange(3)
    is_shut = kind >= CLOSED_DOOR
    state = jnp.where(is_shut, kind - (CLOSED_DOOR - 1), 0)
    color_or_state = jnp.where(channel == 1, color_of(cells)[..., None], state)
    return jnp.where(channel == 0, jnp.where(is_shut, OPEN_DOOR, kind), color_or_state)
