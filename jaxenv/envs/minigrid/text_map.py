"""Reach a goal in a level of your own, given as a [text map](../families/minigrid.md#text-maps).

Observation: The dict of `image`, `direction` and `mission`.
Actions: The seven of MiniGrid.
Reward: That of success, at the goal.
End: At the goal, or in lava.
Picture: The flag is the goal, and lava is orange.
Reference: minigrid 3.3's `MiniGridEnv`.
Differences: The original has no such task, but these are its rules. All around the map are walls.
"""

from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np

from jaxenv import static
from jaxenv.envs.minigrid._level import Level
from jaxenv.envs.minigrid._notation import Plan, read_plan
from jaxenv.envs.minigrid._task import GREEN_SQUARE, Task

_EXAMPLE = """
    #  #  #  #  #  #  #  #  #
    #  >  .  .  #  .  Bb .  #
    #  .  ~  .  Lr .  .  .  #
    #  .  ~  .  #  ~  ~  Dp #
    #  Kr .  Xy #  G  .  .  #
    #  #  #  #  #  #  #  #  #
"""


class TextMap(Task):
    """The level that a text map shows. Its time limit is four steps for each cell."""

    desc: Sequence[str] | str | None = static(None)  # the map, or None for the one in the picture
    mission: str = static(GREEN_SQUARE)  # the text to observe

    sparse_reset = False
    _draws = 1

    def __post_init__(self) -> None:
        if self.desc is not None:
            object.__setattr__(self, "desc", self._plan.rows)
        if not self.mission:
            raise ValueError("TextMap.mission is empty")

    @property
    def missions(self) -> tuple[str, ...]:
        return (self.mission,)

    @property
    def _plan(self) -> Plan:
        return read_plan("TextMap.desc", _EXAMPLE if self.desc is None else self.desc)

    @property
    def _shape(self) -> tuple[int, int]:
        return self._plan.width, len(self._plan.rows)

    def _lay_out(self, level: Level) -> None:
        plan = self._plan
        level.walls = jnp.array(plan.walls, jnp.uint32)
        level.lava = jnp.array(plan.lava, jnp.uint32) if any(plan.lava) else None
        if plan.things:
            level.put(*np.array(plan.things, np.int32).T)
        level.put_agent(*jnp.array(plan.starts, jnp.int32)[level.dice.between(0, len(plan.starts))])
