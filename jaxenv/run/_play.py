"""Random play in a batch, for timing."""

import time
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv._util import _trees
from jaxenv.core.env import Env
from jaxenv.registry import make_vec
from jaxenv.run import _timing
from jaxenv.run._acting import Actor, Loop, random_action
from jaxenv.run._parts import SAMPLES, Sample

_STRIDE = 13  # steps between samples: a prime, so that they fall in step with no time limit
_SECONDS_OF_WARM_UP = 1.0
_LONGEST_PERIOD = 4096


class Play:
    """A compiled loop of random legal actions. It carries the whole timestep, so XLA must compute it."""

    def __init__(self, env: Env, lanes: int, seed: int) -> None:
        self.lanes = lanes
        # Lanes that only the time limit ends all end at once, and a sparse reset does its work in that step.
        self.period = (env.max_episode_steps or 1) if env._where_sparse() else 1
        self._inputs = jax.device_put((make_vec(env, lanes), jax.random.key(seed)))
        self._loop = jax.eval_shape(_start, *self._inputs)
        self.compiled = _timing.compiled(lambda *inputs: _played(*inputs), *self._inputs, self._loop, 0)

    def __call__(self, steps: int) -> Loop:
        return self.compiled.program(*self._inputs, self._loop, steps)

    @property
    def size_in_bytes(self) -> int:
        """What the loop holds at once, with the samples and their stack. Known before any of it is made."""
        use = self.compiled.program.memory_analysis()
        scratch = use.temp_size_in_bytes if use else 0
        states = 2 * SAMPLES * _trees.size_in_bytes(self._loop.state)
        return scratch + 3 * _trees.size_in_bytes(self._loop) + states

    def warm_up(self) -> None:
        """Goes on to the middle of play: some hundred steps in, or fewer if they are slow."""
        self._loop = jax.jit(lambda *inputs: _start(*inputs))(*self._inputs)
        seconds: list[float] = []
        while len(seconds) < 8 and sum(seconds) < _SECONDS_OF_WARM_UP:
            began = time.perf_counter()
            self._loop = jax.block_until_ready(self(_STRIDE))
            seconds.append(time.perf_counter() - began)
        if self.period > _LONGEST_PERIOD or self.period * min(seconds) / _STRIDE > _SECONDS_OF_WARM_UP:
            self.period = 1

    def samples(self, seconds_a_step: float) -> Sample:
        stride = _STRIDE if seconds_a_step * _STRIDE * SAMPLES < _SECONDS_OF_WARM_UP else 1
        sample, loop, samples = jax.jit(lambda *inputs: _sample(*inputs)), self._loop, []
        for _ in range(SAMPLES):
            loop = self.compiled.program(*self._inputs, loop, stride)
            samples.append(sample(self._inputs[0], loop))
        if self.period <= SAMPLES:
            return _stacked(samples)
        ends = []
        for _ in range(self.period):
            loop = self.compiled.program(*self._inputs, loop, 1)
            ends.append(np.asarray(loop.timestep.done))
        return _stacked(samples)._replace(done=jax.device_put(np.stack(ends)))


def _start(batch: Env, key: Array) -> Loop:
    return Actor(batch, None, key, None).start()


def _played(batch: Env, key: Array, loop: Loop, steps: Array) -> Loop:
    actor = Actor(batch, None, key, None)
    return jax.lax.fori_loop(0, steps, lambda _, loop: actor.step(loop)[0], loop)


def _sample(batch: Env, loop: Loop) -> Sample:
    action = random_action(batch, loop.keys[0], loop.timestep.obs)
    return Sample(loop.state, action, loop.timestep.done)


@jax.jit
def _stacked(samples: list[Sample]) -> Any:
    return jax.tree.map(lambda *leaves: jnp.stack(leaves), *samples)
