"""Find a key in the rooms along a corridor, unlock a door, and pick up the ball behind it.

Observation: The dict of `image`, `direction` and `mission`.
Actions: The seven of MiniGrid.
Reward: That of success, for picking up the ball.
End: When the ball is picked up.
Picture: A locked door has a keyhole, and a closed one a knob.
Reference: minigrid 3.3's `KeyCorridorEnv`.
Differences: None.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import static
from jaxenv.envs.minigrid._cells import CLOSED_DOOR, COLORS, KEY, LOCKED_DOOR, PORTABLE, cell
from jaxenv.envs.minigrid._level import Level
from jaxenv.envs.minigrid._rules import picked_up_first_thing
from jaxenv.envs.minigrid._state import MAX_SIDE, MiniGridState
from jaxenv.envs.minigrid._task import Task


class KeyCorridor(Task):
    """A corridor with a column of rooms on either side. One on the right is locked."""

    num_rows: int = static(3, at_least=1, at_most=6)  # the rooms on each side
    obj_type: str = static("ball", choices=tuple(PORTABLE))  # what is to be picked up
    room_size: int = static(6, at_least=3, at_most=11)  # a room's side, with its walls

    def __post_init__(self) -> None:
        if self._shape[1] > MAX_SIDE:
            raise ValueError(
                f"KeyCorridor with num_rows={self.num_rows} and room_size={self.room_size} is "
                f"{self._shape[1]} cells high; the limit is {MAX_SIDE}"
            )

    @property
    def missions(self) -> tuple[str, ...]:
        return tuple(f"pick up the {color} {self.obj_type}" for color in COLORS)

    @property
    def _shape(self) -> tuple[int, int]:
        return 3 * (self.room_size - 1) + 1, self.num_rows * (self.room_size - 1) + 1

    @property
    def _own_max_steps(self) -> int:
        return 30 * self.room_size**2

    @property
    def _draws(self) -> int:
        return 6 + 3 * (4 * self.num_rows - 2)

    def _lay_out(self, level: Level) -> None:
        rows, side, dice = self.num_rows, self.room_size, level.dice
        pitch = side - 1
        for row in range(rows):
            level.walls |= level.outline(0, row * pitch, side, side)
            level.walls |= level.outline(2 * pitch, row * pitch, side, side)

        # The walls that can have a door: the corridor's left and right, then those between rooms.
        beside = [(column * pitch, row * pitch) for column in (1, 2) for row in range(rows)]
        between = [(column * pitch, row * pitch) for column in (0, 2) for row in range(1, rows)]
        corners, walls = np.array(beside + between, np.int32), np.arange(4 * rows - 2, dtype=np.int32)
        along = dice.between(1, np.full(len(walls), pitch, np.int32))
        x = corners[:, 0] + jnp.where(walls < len(beside), 0, along)
        y = corners[:, 1] + jnp.where(walls < len(beside), along, 0)
        colors = dice.between(0, np.full(len(walls), len(COLORS), np.int32))

        locked_row, level.mission = dice.between(0, rows), level.color()
        locked = rows + locked_row
        prize = cell(PORTABLE[self.obj_type], level.mission)
        level.scatter(prize, level.area(2 * pitch, locked_row * pitch, side, side))
        level.scatter(cell(KEY, colors[locked]), level.area(0, dice.between(0, rows) * pitch, side, side))
        level.put(cell(LOCKED_DOOR, colors[locked]), x[locked], y[locked])
        level.scatter_agent_facing_no_thing(level.area(pitch, rows // 2 * pitch, side, side))
        needed = _doors_until_connected(dice.order(len(walls)), locked_row, rows)
        level.put(cell(CLOSED_DOOR, colors), x, y, is_there=needed)

    def _judge(self, state: MiniGridState, action: Array, ahead: Array) -> tuple[Array, Array]:
        return (picked_up_first_thing(state, action),) * 2


def _doors_until_connected(turns: Array, locked_row: Array, rows: int) -> Array:
    """Which walls get a door, if they do so in their `turns` until every room can be reached.

    The locked room gets no other door than its own.
    """
    never = len(turns)
    is_locked = (np.arange(2)[:, None] == 1) & (np.arange(rows, dtype=np.int32) == locked_row)
    beside = jnp.where(is_locked, never, turns[: 2 * rows].reshape(2, rows))
    between = jnp.where(is_locked[:, 1:] | is_locked[:, :-1], never, turns[2 * rows :].reshape(2, rows - 1))
    # The turn on which each room is first reached: from the corridor, from above, or from below.
    reached = list(beside.T)
    for row in range(1, rows):
        reached[row] = jnp.minimum(reached[row], jnp.maximum(reached[row - 1], between[:, row - 1]))
    for row in reversed(range(rows - 1)):
        reached[row] = jnp.minimum(reached[row], jnp.maximum(reached[row + 1], between[:, row]))
    last = jnp.where(is_locked, -1, jnp.stack(reached, 1)).max()
    return jnp.concatenate([beside.ravel(), between.ravel()]) <= last
