"""See a key or a ball in a small room, walk down a hallway, and turn towards the thing that matches it.

Observation: The dict of `image`, `direction` and `mission`.
Actions: The seven of MiniGrid, but pick up does nothing.
Reward: That of success, beside the matching thing.
End: Beside either thing at the end of the hallway.
Picture: The keys and balls are green.
Reference: minigrid 3.3's `MemoryEnv`.
Differences: `size` defaults to 13; the original's default of 8 fails, since it is even.
"""

import jax.numpy as jnp
from jax import Array

from jaxenv import Outcome, static
from jaxenv.envs.minigrid._cells import BALL, GREEN, KEY, cell
from jaxenv.envs.minigrid._level import Level
from jaxenv.envs.minigrid._rules import PICKUP, TOGGLE
from jaxenv.envs.minigrid._state import MAX_SIDE, MiniGridState, position_of
from jaxenv.envs.minigrid._task import Task


class Memory(Task):
    """A room, a hallway, and a fork."""

    size: int = static(13, at_least=7, at_most=MAX_SIDE)  # the grid's side, which is odd
    random_length: bool = static(False)  # whether the hallway's length is random

    missions = ("go to the matching object at the end of the hallway",)
    _steps_per_cell = 5
    _draws = 4

    def __post_init__(self) -> None:
        self._require_odd("size")

    def _lay_out(self, level: Level) -> None:
        middle, dice = self.size // 2, level.dice
        end = dice.between(4, self.size - 2) if self.random_length else self.size - 3
        for side in (-1, 1):
            level.walls |= level.area(1, middle + 2 * side, 4) | level.area(4, middle + side, end - 3)
        level.walls |= level.area(end, 0, 1, self.size) & ~level.area(end, middle)
        level.walls |= level.area(end + 2, 0, 1, self.size)
        level.put_agent(dice.between(1, end + 1), middle, 0)
        shown, offset = dice.between(KEY, BALL + 1), 4 * dice.between(0, 2) - 2
        level.put(cell(shown, GREEN), end + 1, middle + offset)
        level.put(cell(KEY + BALL - shown, GREEN), end + 1, middle - offset)
        level.put(cell(shown, GREEN), 1, middle - 1)

    def transition(self, key: Array, state: MiniGridState, action: Array) -> tuple[MiniGridState, Outcome]:
        return super().transition(key, state, jnp.where(action == PICKUP, TOGGLE, action))

    def _judge(self, state: MiniGridState, action: Array, ahead: Array) -> tuple[Array, Array]:
        x, y = position_of(state.things[0])
        has_chosen = (state.x == x) & (abs(state.y - self.size // 2) == 1)
        return has_chosen & (abs(state.y - y) == 1), has_chosen
