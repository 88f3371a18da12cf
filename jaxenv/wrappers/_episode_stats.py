"""Running totals of an episode."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxenv._util import _trees
from jaxenv.core.timestep import Outcome
from jaxenv.wrappers._base import EpisodeWrapper


class EpisodeStatsState(NamedTuple):
    inner: Any
    episode_return: Any  # float32, shaped like the reward: the sum of the task's own rewards so far
    episode_length: Array  # int32 (): steps taken in this episode


class EpisodeStats(EpisodeWrapper):
    """Adds `episode_return` and `episode_length` to `info`: running totals, which are final where `done`."""

    def wrap_state(self, key: Array, inner: Any) -> EpisodeStatsState:
        # The task's reward, not `reward_space`, gives the shape: a wrapper may have changed the latter.
        no_return = self.env._blank_outcome(key, _trees.strengthen(inner, "state")).task_reward
        return EpisodeStatsState(inner, no_return, jnp.int32(0))

    def transition(
        self, key: Array, state: EpisodeStatsState, action: Any
    ) -> tuple[EpisodeStatsState, Outcome]:
        inner, outcome = self.env.transition(key, state.inner, action)
        episode_return = jax.tree.map(jnp.add, state.episode_return, outcome.task_reward)
        return EpisodeStatsState(inner, episode_return, state.episode_length + 1), outcome

    def info(self, state: EpisodeStatsState) -> dict[str, Any]:
        totals = {"episode_return": state.episode_return, "episode_length": state.episode_length}
        return super().info(state) | totals
