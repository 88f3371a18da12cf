"""Walk to the far corner of an empty room.

Observation: The dict of `image`, `direction` and `mission`.
Actions: The seven of MiniGrid.
Reward: That of success, at the goal.
End: At the goal.
Picture: The flag is the goal.
Reference: minigrid 3.3's `EmptyEnv`.
Differences: None.
"""

from jaxenv import static
from jaxenv.envs.minigrid._cells import GREEN_GOAL
from jaxenv.envs.minigrid._level import Level
from jaxenv.envs.minigrid._state import MAX_SIDE
from jaxenv.envs.minigrid._task import OpenTask


class Empty(OpenTask):
    """An empty room, with the goal at the bottom right."""

    size: int = static(8, at_least=4, at_most=MAX_SIDE)  # the grid's side, with its outer wall

    _draws = 2

    def _lay_out(self, level: Level) -> None:
        level.put(GREEN_GOAL, self.size - 2, self.size - 2)
        self._start(level)
