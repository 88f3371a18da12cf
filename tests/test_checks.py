"""`check_env` finds each kind of fault, and says where it is."""

import itertools
from typing import NamedTuple

import gymnasium
import jax
import jax.numpy as jnp
import pytest

import jaxenv
from jaxenv import spaces
from jaxenv.wrappers import StreamWrapper, TimeLimit
from tests.support import Clock


def stepping(change):
    """A Clock whose transition's result goes through `change(state, outcome)`."""

    class Faulty(Clock):
        def transition(self, key, state, action):
            return change(*super().transition(key, state, action))

    return Faulty()


def with_tag(change):
    return stepping(lambda state, outcome: (state._replace(tag=change(state)), outcome))


class Narrow(Clock):
    observation_space = spaces.Box(0, [2, 9, 1, 1])


class Misshapen(Clock):
    observation_space = spaces.Box(0, 9, (5,))


class Stingy(Clock):
    reward_space = spaces.Box(0, 1, ())


class Branching(Clock):
    def observe(self, state):
        return super().observe(state) if self.pay > 0 else None


class Unseeded(Clock):
    def initial(self, key, calls=itertools.count()):  # noqa: B008 (the fault under test)
        return super().initial(jax.random.key(next(calls)))


class Leaking(Clock):
    def initial(self, key, cache=[]):  # noqa: B006 (the fault under test)
        cache.append(key)
        return super().initial(key)


class Widening(Clock):
    def observe(self, state):
        return super().observe(state) + jnp.zeros(4)


@jax.custom_batching.custom_vmap
def doubled_under_vmap(value):
    return value


doubled_under_vmap.def_vmap(lambda size, is_batched, value: (2 * value, is_batched[0]))


class HalfDone(StreamWrapper):
    def step(self, key, state, action):
        state, timestep = self.env.step(key, state, action)
        return state, timestep._replace(final_obs=timestep.final_obs / 2)


class StepsOnly(StreamWrapper):
    def step(self, key, state, action):
        state, timestep = self.env.step(key, state, action)
        return state, timestep._replace(obs=timestep.obs / 2, final_obs=timestep.final_obs / 2)


class Borrowed(Clock):
    action_space = property(lambda self: gymnasium.spaces.Discrete(3))


class ListState(NamedTuple):
    parts: list


class Listed(jaxenv.Env):
    observation_space = action_space = spaces.Discrete(1)

    def initial(self, key):
        return ListState([0])

    def transition(self, key, state, action):
        return state, jaxenv.Outcome(0, False)

    def observe(self, state):
        return 0


class ReservedState(NamedTuple):
    inner: int


class Reserved(Listed):
    def initial(self, key):
        return ReservedState(0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("env", "message"),
    [
        (with_tag(lambda state: state.tag.astype(jnp.float16)), r"state.tag is float16\[2\], not float32"),
        (with_tag(lambda state: jnp.where(state.time > 4, jnp.nan, state.tag)), "state.tag is NaN at step"),
        (stepping(lambda state, outcome: (state, outcome._replace(terminated=[True]))), "must be one bool"),
        (with_tag(lambda state: doubled_under_vmap(state.tag)), "under vmap: state.tag differs in a lane"),
        (Narrow(), "timestep.obs is outside Box.* at step"),
        (Misshapen(), r"timestep.obs is float32\[4\], not float32\[5\] as observation_space"),
        (Stingy(), "timestep.reward is outside"),
        (Branching(), "under jit: TracerBoolConversionError"),
        (Unseeded(), r"state\.\w+ differs in a second reset"),
        (Leaking(), "Leaked trace"),
        (Widening(), r"x64 on: timestep.obs is float64\[4\]"),
        (Listed(), "state.parts is a list"),
        (Reserved(), "cannot have a field named inner"),
        (TimeLimit(Reserved(), 5), "cannot have a field named inner"),
        (Borrowed(), "action_space must be from jaxenv.spaces, got a gymnasium"),
        (HalfDone(Clock()), "Clock in HalfDone fails.*final_obs is not obs, though the episode goes on"),
        (StepsOnly(Clock()), "timestep.obs differs in reset_where with a mask of False"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_fault_is_found(env, message):
    with pytest.raises(AssertionError, match=message):
        jaxenv.check_env(env)


def test_agents_with_one_reward_between_them_are_refused():
    class Pooled(Clock):
        agent_axis = True

    with pytest.raises(AssertionError, match="an entry for each agent, even if shared"):
        jaxenv.check_env(Pooled())


def test_a_fault_past_a_time_limit_that_was_not_applied_says_so():
    class Brief(Clock):
        observation_space = spaces.Box(0, [4, 9, 1, 1])

    with pytest.raises(AssertionError, match=r"not applied: for that, check TimeLimit\(env, 4\)"):
        jaxenv.check_env(Brief())
