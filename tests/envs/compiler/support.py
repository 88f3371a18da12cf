"""One compiled batch for each environment, which the tests share."""

import functools
import random

import jax
import numpy as np

import jaxenv
from tests.envs.compiler import oracle
from tests.support import key

LANES = 128
ENV = jaxenv.make("PassOrdering-v0", view="counts").unwrapped
PASSES = ENV.action_space.names[:-1]


def stacked(states):
    return jax.tree.map(lambda *leaves: np.array(leaves), *states)


def lanes_of(states):
    leaves, structure = jax.tree.flatten(jax.device_get(states))
    return [structure.unflatten(lane) for lane in zip(*leaves, strict=True)]


@functools.cache
def _compiled(env):
    return jax.jit(jax.vmap(env.initial)), jax.jit(jax.vmap(env.step, (None, 0, 0)))


@functools.cache
def generated(seed, env=ENV):
    return lanes_of(_compiled(env)[0](jax.random.split(key(seed), LANES)))


@functools.cache
def awkward(seed, env=ENV, sizes=(6, 32)):
    rng = random.Random(seed)
    return [env.read(oracle.awkward_program(rng, rng.randint(*sizes))) for _ in range(LANES)]


def steps(states, actions, env=ENV):
    """For each row of `actions`, the list of states and the batch's timestep."""
    batch = stacked(states)
    for row in np.asarray(actions, np.int32):
        batch, timestep = _compiled(env)[1](key(), batch, row)
        yield lanes_of(batch), jax.device_get(timestep)


def final(states, actions):
    batch = stacked(states)
    for row in np.asarray(actions, np.int32):
        batch, _ = _compiled(ENV)[1](key(), batch, row)
    return lanes_of(batch)


def random_orders(seed, count):
    return np.random.default_rng(seed).integers(len(PASSES), size=(count, LANES))


def after(text, *passes):
    """The printed program after some passes."""
    actions = [[PASSES.index(name)] * LANES for name in passes]
    return ENV.write(final([ENV.read(text)] * LANES, actions)[0])
