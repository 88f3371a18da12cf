"""Cross rivers of lava, or walls in SimpleCrossing, by the one opening in each.

Observation: The dict of `image`, `direction` and `mission`.
Actions: The seven of MiniGrid.
Reward: That of success, at the goal.
End: At the goal, or in lava.
Picture: The flag is the goal, and lava is orange.
Reference: minigrid 3.3's `CrossingEnv`.
Differences: `obstacle_type` is a name, never a class. More crossings than fit are an error.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import static
from jaxenv.envs.minigrid._cells import GREEN_GOAL
from jaxenv.envs.minigrid._dice import nth_bit
from jaxenv.envs.minigrid._level import Level
from jaxenv.envs.minigrid._state import MAX_SIDE
from jaxenv.envs.minigrid._task import BY_OBSTACLE, Task


class Crossing(Task):
    """A room that straight rivers divide, with a way from the top left to the bottom right."""

    size: int = static(9, at_least=5, at_most=MAX_SIDE)  # the grid's side, which is odd
    num_crossings: int = static(1, at_least=1)  # the number of rivers, at most size - 3
    obstacle_type: str = static("lava", choices=("lava", "wall"))  # what bars the way

    def __post_init__(self) -> None:
        self._require_odd("size")
        if self.num_crossings > self.size - 3:
            raise ValueError(
                f"Crossing.num_crossings must be at most size - 3, which is {self.size - 3}, "
                f"got {self.num_crossings}"
            )

    @property
    def missions(self) -> tuple[str, ...]:
        return (BY_OBSTACLE[self.obstacle_type],)

    @property
    def _draws(self) -> int:
        return self.size - 3 + 2 * self.num_crossings

    def _lay_out(self, level: Level) -> None:
        level.put_agent(1, 1, 0)
        level.put(GREEN_GOAL, self.size - 2, self.size - 2)
        # Rivers run along even columns and rows. Here they are the bits of a word for each of the two.
        is_river = level.dice.order(self.size - 3).reshape(2, -1) < self.num_crossings
        even = np.uint32(1) << np.arange(2, self.size - 2, 2, dtype=np.uint32)
        columns, rows = jnp.where(is_river, even, 0).sum(1, jnp.uint32)
        is_across = rows >> np.arange(self.size, dtype=np.uint32) & 1 == 1
        rivers = jnp.where(is_across, level.area(0, 0, self.size, self.size), columns) & ~level.walls
        level.obstruct(rivers & ~self._openings(level, columns, rows), self.obstacle_type)

    def _openings(self, level: Level, columns: Array, rows: Array) -> Array:
        """The way goes right or down from room to room, in a random order."""
        goes_right = level.dice.order(self.num_crossings) < jnp.int32(jax.lax.population_count(columns))
        column = jnp.cumsum(goes_right, dtype=jnp.int32) - goes_right
        row = np.arange(self.num_crossings, dtype=np.int32) - column
        border = np.uint32(1 | 1 << self.size - 1)
        left, right = nth_bit(columns | border, jnp.stack([column, column + 1]))
        top, bottom = nth_bit(rows | border, jnp.stack([row, row + 1]))
        along = level.dice.between(jnp.where(goes_right, top, left) + 1, jnp.where(goes_right, bottom, right))
        x, y = jnp.where(goes_right, right, along), jnp.where(goes_right, along, bottom)
        return level.area(x[:, None], y[:, None]).sum(0, jnp.uint32)
