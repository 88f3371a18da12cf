"""Dive through a square grid, a row each step, to a treasure in the far corner. Only going right on every
step reaches it, each such move costs a little, and which action goes right differs from cell to cell.

Observation: 1 at the diver and 0 elsewhere. The last one is all zeros. A state's
    row in `tables()` is `row * size + column`, where row `size` is the end.
Actions: 0 and 1. In each cell `mapping_seed` decides which goes right; the other goes left. Unless
    `deterministic`, a move right fails with probability `1 / size`, and the diver sinks straight down.
Reward: `-unscaled_move_cost / size` for trying to go right, and 1 more for doing so in the last column.
    Unless `deterministic`, standard normal noise is added on leaving either bottom corner; the tables hold
    the mean.
End: After `size` steps.
Picture: The red submarine, the yellow treasure, and a light tile on each cell that can be reached.
Reference: bsuite's `DeepSea`. Its two sweeps, one of them not `deterministic`, take the even sizes from 10 to
    50, with `mapping_seed=42`.
Differences: `randomize_actions=False` gives no warning. `action_map` is ours.
"""

import functools
from dataclasses import KW_ONLY
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import Outcome, faults, param, random, spaces, static
from jaxenv.envs.bsuite import _drawing
from jaxenv.envs.bsuite._mapping import MAX_SEED, MappedEnv
from jaxenv.envs.bsuite._observing import board
from jaxenv.ops import computed_once
from jaxenv.validate import require


class DeepSeaState(NamedTuple):
    row: Array  # int32 (): 0 is the surface, and `size` the sea bed
    column: Array  # int32 ()


class DeepSea(MappedEnv):
    """A test of exploration: one of 2 ** size ways down finds the treasure."""

    _: KW_ONLY
    size: int = static(10, at_least=1, at_most=1024)  # rows, and columns
    deterministic: bool = static(True)  # if false, moves right can fail and the last reward can be noisy
    unscaled_move_cost: float = param(0.01)  # the cost of going right all the way down
    randomize_actions: bool = static(True)  # if false, action 1 goes right in every cell
    mapping_seed: int = static(42, at_least=0, at_most=MAX_SEED)  # decides which action goes right where
    action_map: Array | None = param(None, at_least=0, at_most=1)  # (size, size), in place of the seed's

    render_fps = 4
    action_space = spaces.Discrete(2)
    _mapping_name = "action_map"

    @property
    def observation_space(self) -> spaces.Box:
        return spaces.Box(0, 1, (self.size, self.size))

    def initial(self, key: Array) -> DeepSeaState:
        return DeepSeaState(jnp.int32(0), jnp.int32(0))

    def transition(self, key: Array, state: DeepSeaState, action: Array) -> tuple[DeepSeaState, Outcome]:
        if self.deterministic:
            return self._play(state, action, jnp.bool_(False))
        held_back = computed_once(random.randint(random.fold_in(key, 0), (), 0, self.size) == 0)
        after, outcome = self._play(state, action, held_back)
        in_corner = (state.row == self.size - 1) & ((state.column == 0) | (state.column == self.size - 1))
        noise = jnp.where(in_corner, computed_once(random.normal(random.fold_in(key, 1))), 0)
        return after, outcome._replace(reward=outcome.reward + noise)

    @faults.never_nan
    def observe(self, state: DeepSeaState) -> Array:
        return board((self.size, self.size), state)

    def validate_state(self, state: DeepSeaState) -> None:
        super().validate_state(state)
        require(
            state.column <= state.row, "state.column cannot exceed state.row: the diver sinks with each move"
        )

    def render(self, state: DeepSeaState) -> Array:
        return _drawing.sea(self.size, *state)

    def _play(self, state: DeepSeaState, action: Array, held_back: Array) -> tuple[DeepSeaState, Outcome]:
        tries_right = action == self._action_for_right(state)
        finds_treasure = tries_right & (state.column == self.size - 1)
        reward = jnp.float32(finds_treasure) - jnp.where(tries_right, self.unscaled_move_cost / self.size, 0)
        move = jnp.where(tries_right, 1 - jnp.int32(held_back), -1)
        after = DeepSeaState(state.row + 1, jnp.clip(state.column + move, 0, self.size - 1))
        return after, Outcome(reward, after.row >= self.size)

    @property
    def _sizes(self) -> DeepSeaState:
        return DeepSeaState._make([self.size + 1, self.size])

    def _chances(self, state: DeepSeaState, action: Array) -> tuple[Array, Array]:
        if self.deterministic:
            return jnp.ones(1, jnp.float32), jnp.array([False])
        return jnp.float32([1 - 1 / self.size, 1 / self.size]), jnp.array([False, True])

    def _action_for_right(self, state: DeepSeaState) -> Array | int:
        if not self.randomize_actions and self.action_map is None:
            return 1
        return jnp.take(self._mapping.ravel(), state.row * self.size + state.column, mode="clip")

    @property
    def _seeded_mapping(self) -> np.ndarray:
        if not self.randomize_actions:
            return np.ones((self.size, self.size), np.int32)
        return _action_map(self.size, self.mapping_seed)


@functools.lru_cache(maxsize=32)
def _action_map(size: int, seed: int) -> np.ndarray:
    return np.random.RandomState(seed).binomial(1, 0.5, (size, size)).astype(np.int32)
