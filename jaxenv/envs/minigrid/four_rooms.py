"""Find the goal in four rooms that are joined by gaps in their walls.

Observation: The dict of `image`, `direction` and `mission`.
Actions: The seven of MiniGrid.
Reward: That of success, at the goal.
End: At the goal.
Picture: The flag is the goal.
Reference: minigrid 3.3's `FourRoomsEnv`.
Differences: None.
"""

from jaxenv import static
from jaxenv.envs.minigrid._cells import GREEN_GOAL
from jaxenv.envs.minigrid._level import Level
from jaxenv.envs.minigrid._task import Task


class FourRooms(Task):
    """Four rooms on a grid of 19 by 19."""

    agent_pos: tuple[int, int] | None = static(None)  # the start as (x, y), or None for a random one
    goal_pos: tuple[int, int] | None = static(None)  # the goal as (x, y), or None for a random one

    missions = ("reach the goal",)
    _shape, _own_max_steps, _draws = (19, 19), 100, 7

    def __post_init__(self) -> None:
        self._require_inside("agent_pos")
        self._require_inside("goal_pos")

    def _lay_out(self, level: Level) -> None:
        level.walls |= level.area(9, 0, 1, 19) | level.area(0, 9, 19, 1)
        for start in (1, 10):
            level.walls &= ~level.area(9, level.dice.between(start, start + 8))
            level.walls &= ~level.area(level.dice.between(start, start + 8), 9)
        if self.agent_pos is None:
            level.scatter_agent()
        else:
            level.walls &= ~level.area(*self.agent_pos)
            level.put_agent(*self.agent_pos, level.dice.between(0, 4))
        if self.goal_pos is None:
            level.scatter(GREEN_GOAL)
        else:
            level.put(GREEN_GOAL, *self.goal_pos)
