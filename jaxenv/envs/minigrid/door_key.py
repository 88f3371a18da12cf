"""Pick up a key, unlock the door, and walk to the goal behind it.

Observation: The dict of `image`, `direction` and `mission`.
Actions: The seven of MiniGrid.
Reward: That of success, at the goal.
End: At the goal.
Picture: The flag is the goal. A locked door has a keyhole.
Reference: minigrid 3.3's `DoorKeyEnv`.
Differences: None.
"""

from jaxenv import static
from jaxenv.envs.minigrid._cells import GREEN_GOAL, KEY, LOCKED_DOOR, YELLOW, cell
from jaxenv.envs.minigrid._level import Level
from jaxenv.envs.minigrid._state import MAX_SIDE
from jaxenv.envs.minigrid._task import Task


class DoorKey(Task):
    """A room that a wall with a locked door divides."""

    size: int = static(8, at_least=5, at_most=MAX_SIDE)  # the grid's side, with its outer wall

    missions = ("use the key to open the door and then get to the goal",)
    _steps_per_cell = 10
    _draws = 5

    def _lay_out(self, level: Level) -> None:
        level.put(GREEN_GOAL, self.size - 2, self.size - 2)
        split = level.dice.between(2, self.size - 2)
        level.walls |= level.area(split, 0, 1, self.size)
        level.put(cell(LOCKED_DOOR, YELLOW), split, level.dice.between(1, self.size - 2))
        left_room = level.area(0, 0, split, self.size)
        level.scatter_agent(left_room)
        level.scatter(cell(KEY, YELLOW), left_room)
