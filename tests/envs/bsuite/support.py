"""Playing a task in jaxenv, and replaying it in bsuite with the same random decisions."""

import functools
import warnings
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from bsuite.environments import bandit, catch, deep_sea, discounting_chain, memory_chain, umbrella_chain
from bsuite.experiments.cartpole_swingup import cartpole_swingup

import jaxenv

ORIGINALS = {
    "CartpoleSwingup": cartpole_swingup.CartpoleSwingup,
    "Catch": catch.Catch,
    "DeepSea": deep_sea.DeepSea,
    "DiscountingChain": discounting_chain.DiscountingChain,
    "MemoryChain": memory_chain.MemoryChain,
    "SimpleBandit": bandit.SimpleBandit,
    "UmbrellaChain": umbrella_chain.UmbrellaChain,
}
# Where bsuite has no default, or a random one.
OUR_DEFAULTS = {
    "DeepSea": {"size": 10, "mapping_seed": 42},
    "DiscountingChain": {"mapping_seed": 0},
    "MemoryChain": {"memory_length": 5},
    "SimpleBandit": {"mapping_seed": 0},
    "UmbrellaChain": {"chain_length": 10},
}


class Step(NamedTuple):
    """A state, its observation, and what the action taken there led to."""

    state: tuple
    obs: np.ndarray
    action: np.ndarray
    reward: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    final_obs: np.ndarray


class Script:
    """Stands in for NumPy's generator. Each method gives the listed values in turn."""

    def __init__(self, **values):
        self.left = {method: list(listed) for method, listed in values.items()}

    def __getattr__(self, method):
        return lambda *args, **kwargs: self.left[method].pop(0)


def make(name, **params):
    return jaxenv.make(f"bsuite/{name}-v0", **params).unwrapped


def original(name, **params):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Environment is in debug mode")
        return ORIGINALS[name](**OUR_DEFAULTS.get(name, {}) | params)


@functools.partial(jax.jit, static_argnames=("steps", "lanes", "skill"))
def _play(env, knowledge, steps, lanes, skill):
    batch = jaxenv.make_vec(env, lanes)

    def body(carry, key):
        (state, obs), (action_key, step_key) = carry, jaxenv.random.split(key)
        action, inner = batch.action_space.sample(action_key), jaxenv.innermost_state(state)
        if skill:
            skilled = jax.vmap(skill, (None, 0, 0))(knowledge, inner, obs)
            action = jnp.where(jnp.arange(lanes) % 2 == 1, skilled, action)
        state, now = batch.step(step_key, state, action)
        return (state, now.obs), Step(
            inner, obs, action, now.reward, now.terminated, now.truncated, now.final_obs
        )

    state, first = batch.reset(jax.random.key(0))
    return jax.lax.scan(body, (state, first.obs), jaxenv.random.split(jax.random.key(1), steps))[1]


def play(env, steps, lanes, skill=None, knowledge=None):
    """Steps stacked as (steps, lanes). Odd lanes act by `skill(knowledge, state, obs)`, others at random."""
    return jax.device_get(_play(env, knowledge, steps, lanes, skill))


def steps_of(played, lane):
    leaves, structure = jax.tree.flatten(played)
    return map(structure.unflatten, zip(*(leaf[:, lane] for leaf in leaves), strict=True))


def returns_and_lengths(played, episodes):
    """Those of each lane's first `episodes`, both of shape (episodes, lanes)."""
    number = np.cumsum(played.terminated, axis=0) - played.terminated
    assert played.terminated.sum(0).min() >= episodes
    within = number == np.arange(episodes)[:, None, None]
    return (within * np.float64(played.reward)).sum(1), within.sum(1)
