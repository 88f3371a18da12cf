"""Uniform legal actions, recorded beforehand so that choosing them is not timed."""

from typing import Any

import jax

import jaxenv
from benchmarks.contestants import mask_in
from benchmarks.timing import Contestant
from jaxenv import spaces


def legal_action(task: str, key: jax.Array, state: Any, obs: Any) -> jax.Array:
    if (mask := mask_in(state, obs)) is None:
        return jaxenv.make(task).action_space.expand(len(jax.tree.leaves(obs)[0])).sample(key)
    return spaces.Discrete(mask.shape[-1], shape=mask.shape[:-1]).sample(key, mask)


def legal_actions(task: str, contestant: Contestant, steps: int) -> jax.Array:
    """From play with the keys that `compile_scan` will use again."""

    def step(carry, keys):
        action = legal_action(task, keys[1], *carry)
        return contestant.step(keys[0], carry[0], action)[:2], action

    def play():
        keys = tuple(jax.random.split(jax.random.key(seed), steps) for seed in (1, 2))
        return jax.lax.scan(step, contestant.reset(jax.random.key(0)), keys)[1]

    return jax.jit(play)()
