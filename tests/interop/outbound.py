"""Environments and an oracle for the tests of `to_gymnasium`, `to_gymnasium_vector` and `to_sb3`."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

import jaxenv
from jaxenv import Outcome, spaces
from jaxenv.wrappers import TimeLimit
from tests.support import Clock, ClockState, key

WORDS = ("zero", "één", "two")


class TalkingClock(Clock):
    """A `Clock` with text, a label and a nested entry in its info, and a picture of its time."""

    render_fps = 7
    info_space = spaces.Dict(word=spaces.Text(8), action=spaces.NamedDiscrete(["rest", "walk", "run"]))

    def info(self, state):
        word = jax.tree.map(lambda leaf: leaf[state.time % 3], self.info_space["word"].encode(WORDS))
        return super().info(state) | {"word": word, "drawn": {"tag": state.tag}}

    def render(self, state):
        return jnp.full((2, 3, 3), state.time, jnp.uint8)


class EchoState(NamedTuple):
    heard: Any


class Echo(jaxenv.Env):
    """Observes its last action."""

    space: spaces.Space = jaxenv.static()

    max_episode_steps = 3
    observation_space = action_space = property(lambda self: self.space)

    def initial(self, key):
        return EchoState(self.space._clip(self.space.zeros()))

    def transition(self, key, state, action):
        return EchoState(action), Outcome(0.0, False)

    def observe(self, state):
        return state.heard


SOURCE = TimeLimit(Clock(), Clock.max_episode_steps)
_start, _step = jax.jit(SOURCE.reset_to), jax.jit(SOURCE.step)


def assert_the_sources_own(first_obs, steps):
    """Replays a `Clock`'s episode of `(action, obs, reward, terminated, truncated)`, and gives its return."""
    state, timestep = _start(key(), ClockState(0, int(first_obs[1]), first_obs[2:]))
    np.testing.assert_array_equal(first_obs, timestep.obs, strict=True)
    total = 0.0
    for action, obs, *outcome in steps:
        assert not timestep.done
        state, timestep = _step(key(), state, np.int32(action))
        np.testing.assert_array_equal(obs, timestep.obs, strict=True)
        assert outcome == [timestep.reward, timestep.terminated, timestep.truncated]
        total += float(timestep.reward)
    assert timestep.done
    return total
