"""Pick up a key, and open the locked door with it.

Observation: The dict of `image`, `direction` and `mission`.
Actions: The seven of MiniGrid.
Reward: That of success, for opening the door.
End: When the door opens.
Picture: A locked door has a keyhole.
Reference: minigrid 3.3's `UnlockEnv`.
Differences: None.
"""

from typing import ClassVar

from jax import Array

from jaxenv.envs.minigrid._cells import KEY, LOCKED_DOOR, OPEN_DOOR, cell, kind_of
from jaxenv.envs.minigrid._level import Level
from jaxenv.envs.minigrid._rules import TOGGLE
from jaxenv.envs.minigrid._state import MiniGridState
from jaxenv.envs.minigrid._task import Task


class Unlock(Task):
    """Two rooms with a locked door between them."""

    missions: ClassVar[tuple[str, ...]] = ("open the door",)
    _shape, _own_max_steps, _draws = (11, 6), 288, 6

    def _lay_out(self, level: Level) -> None:
        left_room, color = level.area(1, 1, 4, 4), level.color()
        level.walls |= level.area(5, 0, 1, 6)
        level.put(cell(LOCKED_DOOR, color), 5, level.dice.between(1, 5))
        level.scatter(cell(KEY, color), left_room)
        level.scatter_agent_facing_no_thing(left_room)

    def _judge(self, state: MiniGridState, action: Array, ahead: Array) -> tuple[Array, Array]:
        opened = (action == TOGGLE) & (kind_of(state.things[0]) == OPEN_DOOR)
        return opened, opened
