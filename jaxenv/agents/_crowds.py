"""What a task of several agents needs for training: one reward for a team in turns, shaping, and no dead."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

import jaxenv
from jaxenv import Outcome, TimeStep, masks, ops, spaces, wrappers

ALIVE, SHAPED, ACTS_NEXT = "alive", "shaped_reward", "acts_next"  # entries of `info`


class SharedReward(wrappers.EpisodeWrapper):
    """Players who take turns for one reward are one learner, who sees what the mover sees."""

    reward_space = spaces.Box(-np.inf, np.inf, ())

    def transition(self, key: Array, state: Any, action: Any) -> tuple[Any, Outcome]:
        state, outcome = super().transition(key, state, action)
        return state, outcome._replace(reward=outcome.reward[0])


class Shaped(wrappers.EpisodeWrapper):
    """Adds `weight` times `info["shaped_reward"]` to the reward."""

    weight: Array

    def transition(self, key: Array, state: Any, action: Any) -> tuple[Any, Outcome]:
        state, outcome = super().transition(key, state, action)
        if SHAPED not in outcome.info:
            raise TypeError(
                f"shaping_share needs info[{SHAPED!r}], which {type(self.unwrapped).__name__} lacks"
            )
        reward = jax.tree.map(
            lambda own, more: own + self.weight * more, outcome.reward, outcome.info[SHAPED]
        )
        return state, outcome._replace(reward=reward)


class DeadBlanked(wrappers.StreamWrapper):
    """The dead observe zeros, so a critic learns one value for what the team earns without them.

    `info["acts_next"]` is `info["alive"]` for `obs`, which after an automatic reset is the new episode's.
    """

    def reset(self, key: Array) -> tuple[Any, TimeStep]:
        return self._blanked(*self.env.reset(key))

    def step(self, key: Array, state: Any, action: Any) -> tuple[Any, TimeStep]:
        return self._blanked(*self.env.step(key, state, action))

    def reset_where(self, key: Array, state: Any, mask: Any) -> tuple[Any, TimeStep]:
        return self._blanked(*self.env.reset_where(key, state, mask))

    def reset_to(self, key: Array, state: Any, **_: Any) -> tuple[Any, TimeStep]:
        return self._blanked(*self.env.reset_to(key, state))

    def _blanked(self, state: Any, timestep: TimeStep) -> tuple[Any, TimeStep]:
        alive = jax.tree.map(jnp.bool_, timestep.info[ALIVE])
        is_new = timestep.done | (timestep.info["episode_length"] == 0)
        acts_next = ops.select(is_new, living(self, state, alive), alive)
        return state, timestep._replace(
            obs=_blank_unless(acts_next, timestep.obs),
            final_obs=_blank_unless(alive, timestep.final_obs),
            reward=jax.tree.map(lambda x: jnp.where(jnp.isnan(x), 0, x), timestep.reward),  # else a fault
            info=timestep.info | {ACTS_NEXT: acts_next},
        )


def loses_agents(task: jaxenv.Env) -> bool:
    if jaxenv.Agents.of(task).kind != "simultaneous":
        return False
    return ALIVE in jax.eval_shape(task.reset, jax.eval_shape(jax.random.key, 0))[1].info


def living(lanes: jaxenv.Env, state: Any, like: Any) -> Any:
    """Who is alive in a batch's `state`; everyone, if the task tells that only of its steps."""
    alive = jax.vmap(lanes.unwrapped.info)(jaxenv.innermost_state(state)).get(ALIVE)
    return jax.tree.map(jnp.bool_, jax.tree.map(jnp.ones_like, like) if alive is None else alive)


def mean_of_living(values: Array, alive: Array | None) -> Array:
    """The mean over the agents that acted. `alive` is None where all did."""
    return values.mean() if alive is None else jnp.where(alive, values, 0).sum() / jnp.maximum(alive.sum(), 1)


def _blank_unless(alive: Any, obs: Any) -> Any:
    if isinstance(alive, dict):
        return obs | {team: _blank_unless(alive[team], obs[team]) for team in alive}
    rest, kept = masks.split_mask(obs)
    return masks.join_mask(ops.select(alive, rest, jax.tree.map(jnp.zeros_like, rest)), kept)
