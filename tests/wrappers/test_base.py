"""Wrappers as users write them, on the two bases."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import jaxenv
from jaxenv import spaces
from jaxenv.wrappers import EpisodeWrapper, StreamWrapper
from tests.support import Clock, assert_same, key, play


class Scaled(EpisodeWrapper):
    scale: float = 10.0

    def observe(self, state):
        return self.scale * super().observe(state)

    def transition(self, key, state, action):
        state, outcome = super().transition(key, state, action)
        return state, outcome._replace(reward=self.scale * outcome.reward)


class TallyState(NamedTuple):
    inner: object
    total: jax.Array


class Tally(EpisodeWrapper):
    def wrap_state(self, key, inner):
        return TallyState(inner, jnp.int32(100))

    def transition(self, key, state, action):
        state, outcome = super().transition(key, state, action)
        return state._replace(total=state.total + 1), outcome

    def info(self, state):
        return super().info(state) | {"tally": state.total}


class Doubled(StreamWrapper):
    def step(self, key, state, action):
        state, timestep = self.env.step(key, state, action)
        return state, timestep._replace(reward=2 * timestep.reward)


@pytest.fixture(scope="module")
def plain():
    return play(jaxenv.make_vec(Clock(), 4), 0, 20)[3]


def test_final_obs_passes_through_an_observation_wrapper(plain):
    scaled = play(jaxenv.make_vec(Scaled(Clock()), 4), 0, 20)[3]
    assert_array_equal(scaled.final_obs, 10 * plain.final_obs)
    assert_array_equal(scaled.obs, 10 * plain.obs)


def test_scaled_rewards_leave_the_reported_return_alone(plain):
    scaled = play(jaxenv.make_vec(Scaled(Scaled(Clock(), 2)), 4), 0, 20)[3]
    assert_array_equal(scaled.reward, 20 * plain.reward)
    assert_array_equal(scaled.info["episode_return"], plain.info["episode_return"])


def test_a_wrappers_state_restarts_with_each_episode_and_at_reset_to():
    env = jaxenv.make_vec(Tally(Clock()), 4)
    _, _, states, steps = play(env, 0, 20)
    assert_array_equal(steps.info["tally"], 100 + steps.final_obs[..., 0])
    middle = jaxenv.innermost_state(jax.tree.map(lambda leaf: leaf[0], states))
    assert env.reset_to(key(), middle)[1].info["tally"].tolist() == [100] * 4


def test_a_wrapper_with_actions_of_its_own_clips_to_them():
    class Reversed(EpisodeWrapper):
        action_space = spaces.Discrete(2)

        def transition(self, key, state, action):
            return super().transition(key, state, 2 - action)

    env = Reversed(Clock())
    assert env.step(key(), env.reset(key())[0], 5)[1].info["action"] == 1


def test_a_stream_wrapper_passes_the_rest_through(plain):
    env = Doubled(jaxenv.make_vec(Clock(), 4))
    assert_array_equal(play(env, 0, 20)[3].reward, 2 * plain.reward)
    assert (env.batch_shape, env.single_action_space) == ((4,), spaces.Discrete(3))
    assert env.with_params(pay=3).unwrapped.pay == 3


@pytest.mark.slow
def test_wrapped_environments_conform():
    jaxenv.check_env(Doubled(jaxenv.make_vec(Tally(Scaled(Clock())), (2, 3))), num_steps=16)


def test_attributes_are_not_forwarded():
    env = Scaled(Clock())
    assert not hasattr(env, "pay")
    assert env.unwrapped.pay == np.float32(0.5)


def test_a_stream_has_no_episode_methods():
    with pytest.raises(TypeError, match="Batch spans episodes"):
        jaxenv.make_vec(Clock(), 2).initial(key())


def test_an_attribute_of_an_inner_layer_is_refused_with_the_way_to_it():
    env = jaxenv.make_vec(Scaled(Clock()), 2)
    for name, message in {
        "pay": r"Clock has it, as env\.unwrapped\.pay$",
        "scale": r"Scaled has it, as env\.env\.env\.env\.env\.scale$",
        "absent": "'Batch' object has no attribute 'absent'$",
    }.items():
        with pytest.raises(AttributeError, match=message):
            getattr(env, name)


def test_a_wrappers_property_keeps_its_own_attribute_error():
    class Faulty(EpisodeWrapper):
        size = property(lambda self: self.env.misspelt)

    with pytest.raises(AttributeError, match="'Clock' object has no attribute 'misspelt'"):
        _ = Faulty(Clock()).size


def test_a_wrapper_draws_apart_from_the_environment_and_from_its_twin():
    class Dice(EpisodeWrapper):
        def wrap_state(self, key, inner):
            return TallyState(inner, jaxenv.random.uniform(jaxenv.random.split(key)[1], (2,)))

    state = Dice(Dice(Clock())).reset(key())[0]
    assert_same(state.inner.inner, Clock().reset(key())[0])
    assert len({float(each[0]) for each in (state.total, state.inner.total, state.inner.inner.tag)}) == 3


def test_a_wrapper_may_start_an_episode_with_other_parameters():
    class Brief(Tally):
        def initial(self, key):
            return self.wrap_state(key, self.env.with_params(longest=1).initial(key))

        def wrap_state(self, key, inner):
            return TallyState(inner, inner.horizon)

    env = Brief(Clock(longest=2**20))
    state = env.reset(key())[0]
    assert state.total == 1
    assert env.reset_to(key(), state.inner._replace(horizon=5))[0].total == 5


def test_a_wrapper_with_only_initial_resets_but_takes_no_given_state():
    class Own(Tally):
        def initial(self, key):
            return TallyState(self.env.initial(key), jnp.int32(7))

    env = Own(Clock())
    state = env.reset_where(key(), env.reset(key())[0], True)[0]
    assert state.total == 7
    with pytest.raises(TypeError, match=r"Own defines initial.*Define wrap_state\(self, key, inner\)"):
        env.reset_to(key(), state.inner)
