"""Reach the goal among balls that each move to a random empty neighbouring cell on every step.

Observation: The dict of `image`, `direction` and `mission`.
Actions: Turn left 0, turn right 1, forward 2.
Reward: That of success, at the goal. -1 for going forward when facing a ball or a wall.
End: At the goal, or on such a collision.
Picture: The flag is the goal, and the balls are blue.
Reference: minigrid 3.3's `DynamicObstaclesEnv`.
Differences: A ball that can move always does; the original gives up after 101 tries, at most 7 times in a
    million. An action above 2 is a [fault](../guide/faults.md), where the original turns left.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import Outcome, random, spaces, static
from jaxenv.envs.minigrid._cells import BALL, BLUE, EMPTY, GOAL, GREEN_GOAL, cell, is_one_of
from jaxenv.envs.minigrid._level import Level
from jaxenv.envs.minigrid._rules import ACTIONS, FORWARD
from jaxenv.envs.minigrid._state import (
    MAX_SIDE,
    MiniGridState,
    cell_at,
    front,
    place,
    position_of,
    row_of,
    thing,
)
from jaxenv.envs.minigrid._task import OpenTask
from jaxenv.ops import computed_once, union

_ANY_CHOICE = 840  # a multiple of every number of neighbours


class DynamicObstacles(OpenTask):
    """An empty room with moving balls."""

    size: int = static(8, at_least=5, at_most=MAX_SIDE)  # the grid's side, with its outer wall
    n_obstacles: int = static(4, at_least=0)  # the balls; more than size / 2 + 1 means size // 2

    sparse_reset = "cpu"
    action_names = ACTIONS[: FORWARD + 1]
    reward_space = spaces.Box(-1, 1, ())

    @property
    def _balls(self) -> int:
        return self.n_obstacles if self.n_obstacles <= self.size / 2 + 1 else self.size // 2

    @property
    def _draws(self) -> int:
        return 2 + self._balls

    def _lay_out(self, level: Level) -> None:
        level.put(GREEN_GOAL, self.size - 2, self.size - 2)
        self._start(level)
        for _ in range(self._balls):
            level.scatter(cell(BALL, BLUE))

    def transition(self, key: Array, state: MiniGridState, action: Array) -> tuple[MiniGridState, Outcome]:
        collides = (action == FORWARD) & ~is_one_of(cell_at(state, *front(state), self.size), EMPTY, GOAL)
        if self._balls:
            state = _with_balls_moved(key, state)
        state, outcome = super().transition(key, state, action)
        reward = jnp.where(collides, -1, outcome.reward)
        return state, outcome._replace(reward=reward, terminated=outcome.terminated | collides)


@jax.jit
def _with_balls_moved(key: Array, state: MiniGridState) -> MiniGridState:
    """The balls move one after another. They are the things after the goal."""
    slots = jnp.arange(len(state.things), dtype=jnp.int32)

    def move(things: Array, turn: tuple[Array, Array]) -> tuple[Array, None]:
        slot, chance = turn
        empty = computed_once(_empty_around(state._replace(things=things), *position_of(things[slot])))
        rank = chance * jax.lax.population_count(empty) // _ANY_CHOICE
        chosen = sum(jnp.int32(jax.lax.population_count(empty & (2 << bit) - 1) <= rank) for bit in range(8))
        shift = jnp.where(empty == 0, 0, thing(place(chosen % 3 - 1, chosen // 3 - 1), 0))
        return things + jnp.where(slots == slot, computed_once(shift), 0), None

    chances = random.randint(key, (len(slots) - 1,), 0, _ANY_CHOICE)
    return state._replace(things=jax.lax.scan(move, state.things, (slots[1:], chances))[0])


def _empty_around(state: MiniGridState, x: Array, y: Array) -> Array:
    """Nine bits, for the cells from (x - 1, y - 1) to (x + 1, y + 1), row by row."""

    def taken(other_x: Array, other_y: Array) -> Array:
        column, row = jnp.uint32(other_x - x + 1), jnp.uint32(other_y - y + 1)
        return jnp.where((column < 3) & (row < 3), np.uint32(1) << 3 * row + column, 0)

    walls = [(row_of(state.terrain[0], y + row - 1) >> jnp.uint32(x - 1) & 7) << 3 * row for row in range(3)]
    others = [taken(state.x, state.y), *(taken(*position_of(each)) for each in state.things)]
    return jnp.int32(~union(walls + others) & 511)
