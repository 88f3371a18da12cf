"""Pick up the key or ball that the mission names.

Observation: The dict of `image`, `direction` and `mission`.
Actions: The seven of MiniGrid.
Reward: That of success, for a thing of the right kind and colour.
End: When anything is picked up.
Picture: Keys and balls in their colours.
Reference: minigrid 3.3's `FetchEnv`.
Differences: None.
"""

from jax import Array

from jaxenv import static
from jaxenv.envs.minigrid._cells import COLORS, KEY, cell
from jaxenv.envs.minigrid._level import Level
from jaxenv.envs.minigrid._state import CARRIED, MAX_SIDE, MiniGridState, cell_of, thing_at
from jaxenv.envs.minigrid._task import Task

_REQUESTS = ("get a", "go get a", "fetch a", "go fetch a", "you must fetch a")


class Fetch(Task):
    """A room with keys and balls of random colours."""

    size: int = static(8, at_least=4, at_most=MAX_SIDE)  # the grid's side, with its outer wall
    numObjs: int = static(3, at_least=1, at_most=16)  # the keys and balls
    see_through_walls = True

    missions = tuple(
        f"{ask} {color} {kind}" for ask in _REQUESTS for color in COLORS for kind in ("key", "ball")
    )
    _steps_per_cell = 5

    def __post_init__(self) -> None:
        if self.numObjs >= (self.size - 2) ** 2:
            raise ValueError(
                f"Fetch.numObjs is {self.numObjs}, but size={self.size} leaves {(self.size - 2) ** 2 - 1} "
                "cells beside the agent's"
            )

    @property
    def _draws(self) -> int:
        return 3 + 2 * self.numObjs

    def _lay_out(self, level: Level) -> None:
        sorts = [level.dice.between(0, 2 * len(COLORS)) for _ in range(self.numObjs)]
        for sort in sorts:
            level.scatter(cell(KEY + (sort & 1), sort >> 1))
        level.scatter_agent()
        # All are drawn alike, so asking for the first is asking for a random one.
        level.mission = 2 * len(COLORS) * level.dice.between(0, len(_REQUESTS)) + sorts[0]

    def _judge(self, state: MiniGridState, action: Array, ahead: Array) -> tuple[Array, Array]:
        carried = thing_at(state, CARRIED)
        return carried == cell_of(state.things[0]), carried != 0
