"""Walk round two strips of lava. The two ids differ in the second strip's row, to test how a policy trained
on one copes with the other.

Observation: The dict of `image`, `direction` and `mission`.
Actions: The seven of MiniGrid.
Reward: That of success, at the goal.
End: At the goal, or in lava.
Picture: The flag is the goal, and lava is orange.
Reference: minigrid 3.3's `DistShiftEnv`.
Differences: None.
"""

from jaxenv import static
from jaxenv.envs.minigrid._cells import GREEN_GOAL
from jaxenv.envs.minigrid._level import Level
from jaxenv.envs.minigrid._state import MAX_SIDE
from jaxenv.envs.minigrid._task import OpenTask


class DistShift(OpenTask):
    """A room with two strips of lava, and the goal at the top right."""

    width: int = static(9, at_least=7, at_most=MAX_SIDE)  # the grid's, with its outer wall
    height: int = static(7, at_least=4, at_most=MAX_SIDE)  # the grid's, with its outer wall
    strip2_row: int = static(2, at_least=1)  # the row of the second strip, at most height - 2

    _draws = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.strip2_row > self.height - 2:
            raise ValueError(
                f"DistShift.strip2_row must be at most height - 2, which is {self.height - 2}, "
                f"got {self.strip2_row}"
            )

    @property
    def _shape(self) -> tuple[int, int]:
        return self.width, self.height

    def _lay_out(self, level: Level) -> None:
        level.put(GREEN_GOAL, self.width - 2, 1)
        level.lava = level.area(3, 1, self.width - 6) | level.area(3, self.strip2_row, self.width - 6)
        self._start(level)
