"""Parameters drawn for each lane and episode."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jaxenv
from jaxenv import Outcome, spaces
from jaxenv.spaces import Box
from jaxenv.wrappers import DomainRandomization, FrameStackObservation, RescaleAction, ScaleReward
from tests.support import Clock, key, quick_jit
from tests.wrappers.twins import Steered, record


class DialState(NamedTuple):
    start: jax.Array  # (3,): the dial as the episode began, a draw, and the number of episodes before


class Dial(jaxenv.Env):
    """Every method shows the `dial` that it ran with."""

    dial: float = -1.0

    max_episode_steps = 2
    observation_space = Box(-np.inf, np.inf, ())
    action_space = spaces.Discrete(2)

    def initial(self, key):
        return DialState(jnp.stack([self.dial, jaxenv.random.uniform(key), jnp.float32(0)]))

    def restart(self, key, state):
        return DialState(self.initial(key).start.at[2].set(state.start[2] + 1))

    def transition(self, key, state, action):
        return state, Outcome(self.dial, False)

    def observe(self, state):
        return self.dial

    def info(self, state):
        return {"dial": self.dial}

    def render(self, state):
        return jnp.full((1, 1, 3), 100 * self.dial).astype(jnp.uint8)


def drawing(name, low=0.0, high=1.0):
    return lambda key: {name: jaxenv.random.uniform(key, minval=low, maxval=high)}


@pytest.fixture(scope="module")
def run():
    env = DomainRandomization(ScaleReward(DomainRandomization(Dial(), drawing("dial")), 1), drawing("scale"))
    return record(jaxenv.make_vec(env, 2000), 6)[:2]


def test_an_episode_runs_on_the_draw_that_info_reports(run):
    states, steps = run
    drawn = steps.info["drawn_params"]
    assert_array_equal(steps.final_obs, drawn["dial"])
    assert_array_equal(steps.info["dial"], drawn["dial"])
    assert_array_equal(steps.reward[1:], (drawn["scale"] * drawn["dial"])[1:])
    assert_array_equal(states.start[..., 0], steps.obs)
    assert_array_equal(drawn["dial"][1::2], drawn["dial"][2::2])


def test_draws_are_independent_of_other_lanes_episodes_wrappers_and_the_environment(run):
    states, steps = run
    drawn = steps.info["drawn_params"]
    draws = np.concatenate([drawn["dial"][1::2], drawn["scale"][1::2], states.start[1::2, :, 1]])
    assert_allclose(draws.var(1), 1 / 12, atol=0.007)
    assert_allclose(np.corrcoef(draws), np.eye(9), atol=4 / np.sqrt(2000))


def test_what_outlives_an_episode_passes_through(run):
    assert run[0].start[:, 0, 2].tolist() == [0, 0, 1, 1, 2, 2, 3]


def test_a_partial_reset_and_reset_to_draw_again_and_render_shows_it():
    env = jaxenv.make_vec(FrameStackObservation(DomainRandomization(Dial(), drawing("dial")), 3), 3)

    @quick_jit
    def run():
        state, first = env.reset(key(0))
        partly = env.reset_where(key(1), state, jnp.array([False, True, False]))[1]
        given, again = env.reset_to(key(2), DialState(jnp.array([7.0, 8.0, 9.0])))
        return first, partly, again, jaxenv.innermost_state(given), env.render(given)

    first, partly, again, given, pictures = jax.device_get(run())
    assert (partly.obs != first.obs).tolist() == [[False] * 3, [True] * 3, [False] * 3]
    dial = again.info["drawn_params"]["dial"]
    assert len({*dial, *first.obs[:, 0]}) == 6
    assert (again.obs == dial[:, None]).all()
    assert given.start.tolist() == [[7, 8, 9]] * 3
    assert_array_equal(pictures[:, 0, 0, 0], (100 * dial).astype(np.uint8))


def test_only_bounds_that_depend_on_a_draw_become_infinite_under_jit_too():
    def highs(env):
        return env.observation_space.high[2], env.action_space.high[0]

    pendulum = jaxenv.make("Pendulum-v1")
    for name, expected in {"g": (8, 2), "max_speed": (np.inf, 2), "max_torque": (8, np.inf)}.items():
        env = DomainRandomization(pendulum, drawing(name, 1, 20))
        assert highs(env) == quick_jit(highs)(env) == expected


def test_each_lane_clips_to_its_own_bounds_and_rescaling_inside_reaches_them():
    env = DomainRandomization(Steered(), drawing("reach", 3, 9))
    rescaled = DomainRandomization(RescaleAction(Steered(), -1, 1), drawing("reach", 3, 9))
    assert rescaled.action_space == Box(-1, 1, (2,))

    @quick_jit
    def push(env, force):
        return env.step(key(), env.reset(key())[0], jnp.full((2, 2), force))[1].info

    for info in (push(jaxenv.make_vec(env, 2), 100.0), push(jaxenv.make_vec(rescaled, 2), 1.0)):
        assert_array_equal(info["action"][:, 0], info["drawn_params"]["reach"])


def test_draws_are_cast_as_the_parameters_are():
    with jax.enable_x64(True):
        env = DomainRandomization(
            ScaleReward(Clock(), 1), lambda key: {"pay": jax.random.normal(key), "scale": 2}
        )
        drawn = jax.eval_shape(env.reset, key())[1].info["drawn_params"]
    assert (drawn["pay"].dtype, drawn["scale"].dtype) == (np.float32, np.float32)
