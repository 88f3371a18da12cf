import jax
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import jaxenv
from jaxenv import wrappers
from tests.agents.test_teams import School
from tests.support import Clock, key, play


class Watched(Clock):
    """Two agents who see the time. The global state is all that the clock shows."""

    observation_space, global_state_space = jaxenv.spaces.Box(0, 9, (2, 1)), Clock.observation_space
    action_space, reward_space = jaxenv.spaces.Discrete(3, shape=2), jaxenv.spaces.Box(0, 99, (2,))

    def observe(self, state):
        return jax.numpy.full((2, 1), state.time, np.float32)

    def observe_globally(self, state):
        return Clock.observe(self, state)


def test_final_obs_has_the_last_steps_global_state_and_obs_the_next_episodes():
    env = jaxenv.make_vec(wrappers.GlobalStateObservation(wrappers.FrameStack(Watched(), 3)), 2)
    _, _, states, steps = play(env, 0, 20)
    now, final, inner = (
        steps.obs["global_state"],
        steps.final_obs["global_state"],
        jaxenv.innermost_state(states),
    )
    assert (steps.done.sum(0) >= 3).all()
    assert env.agents.kind == "simultaneous"
    assert env.observation_space.expand(20).contains(steps.final_obs)
    for agent in range(2):
        assert_array_equal(now[:, :, agent], np.dstack([inner.time, inner.horizon, inner.tag]))
        assert_array_equal(final[:, :, agent, 0], steps.info["episode_length"])
        assert_array_equal(final[1:, :, agent, 1:], now[:-1, :, agent, 1:])


def test_the_particles_state_is_that_of_their_own_method():
    env = jaxenv.make("mpe/SimpleSpeakerListener-v4")
    obs, plain = (jax.jit(each.reset)(key())[1].obs for each in (wrappers.GlobalStateObservation(env), env))
    for team in plain:
        assert_array_equal(obs[team]["observation"], plain[team])
        assert_array_equal(obs[team]["global_state"][0], env.unwrapped.global_state(plain))


def test_without_a_state_of_its_own_a_task_shows_all_observations():
    env = wrappers.GlobalStateObservation(School())
    state, timestep = env.reset(key())
    answers = state.inner.answer
    assert_array_equal(timestep.obs["tutor"]["global_state"], [[*np.eye(4)[answers].ravel(), answers[0]]])
    assert env.observation_space.contains(timestep.obs)
    with pytest.raises(TypeError, match="already"):
        wrappers.GlobalStateObservation(env).reset(key())
    with pytest.raises(TypeError, match="would mix the global state"):
        wrappers.FlattenObservation(env)
    with pytest.raises(TypeError, match="PPO's policy would see"):
        jaxenv.agents.PPO(wrappers.TimeLimit(env, 3)).init(key())
    with pytest.raises(TypeError, match="TicTacToe has no global state"):
        wrappers.GlobalStateObservation(jaxenv.make("TicTacToe-v0"))
