"""Unlock a door, and pick up the box in the room behind it. The key has to be dropped first, and a box that
is toggled is gone.

Observation: The dict of `image`, `direction` and `mission`.
Actions: The seven of MiniGrid.
Reward: That of success, for picking up the box.
End: When the box is picked up.
Picture: A locked door has a keyhole.
Reference: minigrid 3.3's `UnlockPickupEnv`.
Differences: None.
"""

from jax import Array

from jaxenv.envs.minigrid._cells import BOX, COLORS, cell
from jaxenv.envs.minigrid._level import Level
from jaxenv.envs.minigrid._rules import picked_up_first_thing
from jaxenv.envs.minigrid._state import MiniGridState
from jaxenv.envs.minigrid.unlock import Unlock


class UnlockPickup(Unlock):
    """Two rooms with a locked door between them, and a box in the second."""

    missions = tuple(f"pick up the {color} box" for color in COLORS)

    def _lay_out(self, level: Level) -> None:
        level.mission = level.color()
        # The original's agent waits at (8, 3) while things are placed, and they keep away from it.
        waiting = level.area(7, 3, 3, 1) | level.area(8, 2, 1, 3)
        level.scatter(cell(BOX, level.mission), level.area(6, 1, 4, 4) & ~waiting)
        super()._lay_out(level)

    def _judge(self, state: MiniGridState, action: Array, ahead: Array) -> tuple[Array, Array]:
        return (picked_up_first_thing(state, action),) * 2
