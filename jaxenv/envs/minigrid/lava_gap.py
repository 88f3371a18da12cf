"""Pass through the one gap in a strip of lava.

Observation: The dict of `image`, `direction` and `mission`.
Actions: The seven of MiniGrid.
Reward: That of success, at the goal.
End: At the goal, or in lava.
Picture: The flag is the goal, and lava is orange.
Reference: minigrid 3.3's `LavaGapEnv`.
Differences: `obstacle_type` is a name, not a class.
"""

from jaxenv import static
from jaxenv.envs.minigrid._cells import GREEN_GOAL
from jaxenv.envs.minigrid._level import Level
from jaxenv.envs.minigrid._state import MAX_SIDE
from jaxenv.envs.minigrid._task import BY_OBSTACLE, Task


class LavaGap(Task):
    """A room that a strip of lava divides."""

    size: int = static(7, at_least=5, at_most=MAX_SIDE)  # the grid's side, with its outer wall
    obstacle_type: str = static("lava", choices=("lava", "wall"))  # what bars the way

    _draws = 2

    @property
    def missions(self) -> tuple[str, ...]:
        return (BY_OBSTACLE[self.obstacle_type],)

    def _lay_out(self, level: Level) -> None:
        level.put_agent(1, 1, 0)
        level.put(GREEN_GOAL, self.size - 2, self.size - 2)
        x, gap = level.dice.between(2, self.size - 2), level.dice.between(1, self.size - 1)
        level.obstruct(level.area(x, 1, 1, self.size - 2) & ~level.area(x, gap), self.obstacle_type)
