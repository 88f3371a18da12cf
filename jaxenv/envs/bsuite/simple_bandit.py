"""Pull one arm of a bandit whose rewards are fixed, and evenly spaced from 0 to 1 in a shuffled order.

Observation: Always 1. `tables()` has a single row.
Actions: The arm to pull, from 0 to `num_actions - 1`.
Reward: That arm's, without noise. `mapping_seed` decides the order, unless `rewards` are given.
End: After one step.
Picture: A bar for each arm's reward, with the best in yellow. The red ball is on the arm pulled last, which
    the state keeps from one episode to the next for the picture alone.
Reference: bsuite's `SimpleBandit`. Its sweep takes `mapping_seed` from 0 to 19.
Differences: `rewards` is ours.
"""

from dataclasses import KW_ONLY
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import Outcome, param, spaces, static
from jaxenv.envs.bsuite import _drawing
from jaxenv.envs.bsuite._mapping import MAX_SEED, MappedEnv
from jaxenv.validate import require_within


class SimpleBanditState(NamedTuple):
    last_arm: Array  # int32 (): pulled in this episode or the one before; -1 until the first pull


class SimpleBandit(MappedEnv):
    """The simplest test of learning: find the best arm."""

    _: KW_ONLY
    mapping_seed: int = static(0, at_least=0, at_most=MAX_SEED)  # shuffles the arms' rewards
    num_actions: int = static(11, at_least=1, at_most=65_536)  # arms
    rewards: Array | None = param(None, at_least=0, at_most=1)  # one for each arm, in place of the seed's

    render_fps = 3
    observation_space = spaces.Box(0, 1, (1, 1))
    reward_space = spaces.Box(0, 1, ())
    _sizes = SimpleBanditState._make([1])  # the last arm changes nothing
    _mapping_name = "rewards"

    @property
    def action_space(self) -> spaces.Discrete:
        return spaces.Discrete(self.num_actions)

    def initial(self, key: Array) -> SimpleBanditState:
        return SimpleBanditState(jnp.int32(-1))

    def restart(self, key: Array, state: SimpleBanditState) -> SimpleBanditState:
        # Every step ends an episode, so a rollout's pictures would otherwise never show a pull.
        return state

    def transition(
        self, key: Array, state: SimpleBanditState, action: Array
    ) -> tuple[SimpleBanditState, Outcome]:
        return SimpleBanditState(action), Outcome(jnp.take(self._mapping, action, mode="clip"), True)

    def observe(self, state: SimpleBanditState) -> Array:
        return jnp.ones((1, 1), jnp.float32)

    def validate_state(self, state: SimpleBanditState) -> None:
        require_within(state, last_arm=(-1, self.num_actions - 1))

    def render(self, state: SimpleBanditState) -> Array:
        return _drawing.arms(self._mapping, state.last_arm)

    @property
    def _seeded_mapping(self) -> np.ndarray:
        order = np.random.RandomState(self.mapping_seed).permutation(self.num_actions)
        return np.linspace(0, 1, self.num_actions)[order].astype(np.float32)
