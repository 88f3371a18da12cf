"""Reach a goal in a level of your own, given as a [text map](../families/minigrid.md#text-maps).

Observation: The dict of `image`, `direction` and `mission`.
Actions: The seven of MiniGrid.
Reward: That of success, at the goal.
End: At the goal, or in lava.
Picture: The flag is the goal, and lava is orange.
Reference: minigrid 3.3's `MiniGridEnv`.
Differences: The original has no such task, but these are its rules. All around the map are walls.
"""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np

from jaxenv import static
from jaxenv.envs.minigrid._level import Level
from jaxenv.envs.minigrid._notation import read_plans
from jaxenv.envs.minigrid._task import GREEN_SQUARE, Task
from jaxenv.ops import numpy_for

_EXAMPLE = """
    #  #  #  #  #  #  #  #  #
    #  >  .  .  #  .  Bb .  #
    #  .  ~  .  Lr .  .  .  #
    #  .  ~  .  #  ~  ~  Dp #
    #  Kr .  Xy #  G  .  .  #
    #  #  #  #  #  #  #  #  #
"""


class TextMap(Task):
    """The level that a text map shows, or one of a list. The time limit is four steps for each cell."""

    desc: Sequence[Any] | str | None = static(None)  # a map, a list of maps, or None for the one pictured
    mission: str = static(GREEN_SQUARE)  # the text to observe

    sparse_reset = False

    def __post_init__(self) -> None:
        if self.desc is not None:
            plans = read_plans("TextMap.desc", self.desc)[0]
            # As cells, since a list of short rows could be taken for one map.
            several = tuple(tuple(tuple(row.split()) for row in plan.rows) for plan in plans)
            object.__setattr__(self, "desc", several if len(plans) > 1 else plans[0].rows)
        if not self.mission:
            raise ValueError("TextMap.mission is empty")

    @property
    def missions(self) -> tuple[str, ...]:
        return (self.mission,)

    @property
    def _maps(self) -> "_Maps":
        return _stacked(_EXAMPLE if self.desc is None else self.desc)

    @property
    def _shape(self) -> tuple[int, int]:
        return self._maps.width, self._maps.terrain.shape[-1]

    @property
    def _draws(self) -> int:
        return min(len(self._maps.terrain), 2)

    def _lay_out(self, level: Level) -> None:
        maps = self._maps
        index = level.dice.between(0, len(maps.terrain)) if len(maps.terrain) > 1 else 0
        terrain, things, starts, num_starts = (numpy_for(index).asarray(table)[index] for table in maps[1:])
        level.walls = jnp.asarray(terrain[0])
        level.lava = jnp.asarray(terrain[1]) if maps.terrain[:, 1].any() else None
        if len(things):
            cells, x, y = things.T
            level.put(cells, x, y, is_there=cells != 0)
        level.put_agent(*jnp.asarray(starts)[level.dice.between(0, num_starts)])


class _Maps(NamedTuple):
    """Plans as tables, padded to the largest."""

    width: int
    terrain: np.ndarray  # uint32 (maps, 2, height)
    things: np.ndarray  # int32 (maps, things, 3): cell, x and y, or zeros
    starts: np.ndarray  # int32 (maps, starts, 3): x, y and direction
    num_starts: np.ndarray  # int32 (maps,)


@functools.lru_cache(maxsize=64)
def _stacked(desc: Any) -> _Maps:
    plans = read_plans("TextMap.desc", desc)[0]
    width, height = max(plan.width for plan in plans), max(len(plan.rows) for plan in plans)

    def padded(lists: list[list[tuple[int, int, int]]]) -> np.ndarray:
        most = max(map(len, lists))
        return np.array([each + [(0, 0, 0)] * (most - len(each)) for each in lists], np.int32)

    terrain = np.stack([plan.terrain(width, height) for plan in plans])
    things, starts = padded([plan.things for plan in plans]), padded([plan.starts for plan in plans])
    return _Maps(width, terrain, things, starts, np.array([len(plan.starts) for plan in plans], np.int32))
