"""Whole episodes out of a batched rollout, for an oracle to go through."""

from typing import Any, NamedTuple

import jax
import numpy as np

import jaxenv
from tests.support import key


class Episode(NamedTuple):
    """Each field has an entry for each step. `states` and `obs` are those acted on."""

    states: Any
    obs: Any
    actions: Any
    timesteps: Any

    @property
    def start(self):
        return entry(self.states, 0)


def entry(tree, index):
    return jax.tree.map(lambda leaf: leaf[index], tree)


@jax.jit
def _play(env, actions, keeps_to_mask):
    def step(carry, inputs):
        (state, obs), (step_key, wild) = carry, inputs
        legal = env.action_space.sample(jax.random.fold_in(step_key, 1), obs["action_mask"])
        action = jax.numpy.where(keeps_to_mask, legal, wild)
        after, timestep = env.step(step_key, state, action)
        return (after, timestep.obs), Episode(jaxenv.innermost_state(state), obs, action, timestep)

    state, first = env.reset(key())
    return jax.lax.scan(step, (state, first.obs), (jax.random.split(key(1), len(actions)), actions))[1]


def episodes(env, steps=100, legal=True):
    """The episodes that end within `steps`, under legal actions or under any in the action space."""
    (lanes,) = env.batch_shape
    wild = np.random.default_rng(0).integers(env.single_action_space.n, size=(steps, lanes), dtype=np.int32)
    played, found = jax.device_get(_play(env, wild, legal)), []
    for lane in range(lanes):
        ends = np.flatnonzero(played.timesteps.terminated[:, lane] | played.timesteps.truncated[:, lane]) + 1
        found += [entry(played, (slice(a, b), lane)) for a, b in zip([0, *ends], ends, strict=False)]
    return found


@jax.jit
def _follow(env, actions):
    state = env.reset(key())[0]
    return jax.lax.scan(lambda state, action: env.step(key(), state, action), state, actions)[1]


def follow(env, actions):
    """The timesteps of one environment, with no reset, under the given actions."""
    return jax.device_get(_follow(env, np.asarray(actions, np.int32)))
