import functools

import jax
import jax.numpy as jnp
import pytest
from jax.experimental import checkify

import jaxenv
from jaxenv.wrappers import Checked
from tests.support import Clock, PlainClock, assert_same, key


@pytest.mark.parametrize(
    ("id", "action", "message"),
    [
        ("CartPole-v1", 2, r"action is outside Discrete\(2\): 2"),
        ("Pendulum-v1", [2.5], r"action is outside Box.*2.5"),
        ("Pendulum-v1", [jnp.nan], "action is NaN"),
    ],
)
def test_a_bad_action_raises_outside_jit(id, action, message):
    env = Checked(jaxenv.make(id))
    with pytest.raises(checkify.JaxRuntimeError, match=message):
        env.step(key(), env.reset(key())[0], action)


def test_a_step_after_the_end_raises():
    env = Checked(Clock(longest=1))
    state, _ = env.step(key(), env.reset(key())[0], 0)
    with pytest.raises(checkify.JaxRuntimeError, match="after the episode had ended"):
        env.step(key(), state, 0)


def test_a_nan_is_reported_with_its_path():
    class Broken(Clock):
        def transition(self, key, state, action):
            return super().transition(key, state._replace(tag=jnp.log(-state.tag)), action)

    with pytest.raises(checkify.JaxRuntimeError, match=r"state\.tag is NaN"):
        jaxenv.rollout(jaxenv.make_vec(Checked(Broken()), 2), None, key(), 3)


def test_one_bad_lane_is_found_under_checkify_and_by_rollout_and_evaluate():
    env = jaxenv.make_vec(Checked(Clock()), 3)
    step = jax.jit(checkify.checkify(env.step))
    state, _ = env.reset(key())
    assert step(key(), state, jnp.array([0, 1, 2]))[0].get() is None
    assert "outside Discrete(3): 7" in step(key(), state, jnp.array([0, 7, 2]))[0].get()
    with pytest.raises(checkify.JaxRuntimeError, match="outside Discrete"):
        jaxenv.rollout(env, lambda key, obs: jnp.array([0, 7, 2]), key(), 5)
    with pytest.raises(checkify.JaxRuntimeError, match="outside Discrete"):
        jaxenv.evaluate(Checked(Clock()), lambda key, obs: jnp.array([0, 7, 2]), key(), 3)


@pytest.mark.slow
def test_a_sound_run_is_unchanged():
    checked, plain = (jaxenv.make_vec(env, 3) for env in (Checked(Clock()), Clock()))
    assert_same(*(jaxenv.rollout(env, None, key(), 20).trajectory for env in (checked, plain)))
    assert_same(*(jaxenv.evaluate(env, None, key(), 3) for env in (Checked(Clock()), Clock())))


@pytest.mark.slow
def test_a_checked_environment_conforms():
    jaxenv.check_env(Checked(PlainClock()), num_steps=16)


def test_checked_jit_raises_for_a_checked_argument_and_donates_only_without_one():
    @functools.partial(jaxenv.checked_jit, static_argnames="action", donate_argnames="state")
    def step(envs, state, action):
        return envs["own"].step(key(), state, action)[0]

    checked, plain = {"own": jaxenv.wrappers.Checked(Clock())}, {"own": Clock()}
    state = checked["own"].reset(key())[0]
    with pytest.raises(ValueError, match="the action is outside"):
        step(checked, state, action=7)
    assert step(checked, state, action=1).inner.time == 1
    assert step(plain, state.inner, action=7).time == 1
    assert state.inner.time.is_deleted()
