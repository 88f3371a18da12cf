"""The corners that play beside the original does not reach."""

import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jaxenv
from jaxenv.envs.mpe._physics import softplus
from jaxenv.envs.mpe.simple_spread import SimpleSpreadState
from jaxenv.envs.mpe.simple_tag import SimpleTagState
from tests.support import ROOT, key

SPREAD, TAG = "mpe/SimpleSpread-v4", "mpe/SimpleTag-v4"


def test_softplus_is_within_its_stated_error():
    x = np.linspace(-200, 200, 400_001, dtype=np.float32)
    assert_allclose(jax.jit(softplus)(x), np.logaddexp(0, np.float64(x)), rtol=1e-7, atol=2e-6)


def test_agents_at_one_point_collide_without_a_push_and_a_last_success_sets_both_flags():
    env = jaxenv.make(SPREAD, N=2, max_cycles=1, terminate_on_success=True)
    state, _ = env.reset_to(key(), SimpleSpreadState(*np.zeros((3, 2, 2), np.float32)))
    _, timestep = jax.jit(env.step)(key(), state, np.zeros(2, np.int32))
    assert not timestep.obs.any()
    assert_allclose(timestep.reward, [-0.5, -0.5])
    assert (timestep.terminated, timestep.truncated) == (True, True)


def test_the_gradient_through_a_contact_is_that_of_finite_differences():
    env = jaxenv.make(TAG, num_adversaries=1, num_obstacles=1, continuous_actions=True).unwrapped
    action = env.action_space.zeros()

    def speed(x):
        position = jnp.array([[0.0, 0.0], [x, 0.05]])
        state = SimpleTagState(position, jnp.zeros((2, 2)), jnp.array([[0.3, 0.0]]))
        return env.transition(key(), state, action)[0].velocity[1, 0]

    values, slopes = np.array(jax.jit(jax.vmap(jax.value_and_grad(speed)))(np.float32([0.079, 0.08, 0.081])))
    assert slopes[1] == pytest.approx((values[2] - values[0]) / 0.002, rel=1e-3)
    assert abs(slopes[1]) > 1


def test_the_global_state_keeps_leading_axes_and_the_order_of_the_agents():
    env = jaxenv.make("mpe/SimpleSpeakerListener-v4").unwrapped
    obs = {"listener": np.zeros((4, 2, 1, 11), np.float32), "speaker": np.ones((4, 2, 1, 3), np.float32)}
    assert_array_equal(env.global_state(obs), np.broadcast_to([1] * 3 + [0] * 11, (4, 2, 14)))


@pytest.mark.parametrize("id", [SPREAD, TAG])
@pytest.mark.parametrize("obs", [np.zeros(54), {"agent": np.zeros((1, 14))}, None], ids=type)
def test_the_global_state_refuses_what_is_no_observation(id, obs):
    with pytest.raises(ValueError, match="takes the task's own observations"):
        jaxenv.make(id).unwrapped.global_state(obs)


def test_the_cycle_limit_follows_its_parameter():
    assert jaxenv.make(TAG).with_params(max_cycles=7).max_episode_steps == 7


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"N": 0}, "N must be at least 1"),
        ({"N": 129}, "N must be at most 128"),
        ({"local_ratio": 1.5}, "local_ratio must be at most 1"),
        ({"radius": 0}, "radius must be above 0"),
        ({"num_agent_neighbors": 0}, "num_agent_neighbors must be at least 1"),
        ({"num_landmark_neighbors": 1.5}, "num_landmark_neighbors must be an int"),
        ({"knn_mode": "nearest"}, "one of 'compact', 'masked'"),
        ({"curriculum_stage": 2}, "curriculum_stage must be at most 1"),
    ],
    ids=str,
)
def test_a_bad_parameter_is_refused_by_name(params, message):
    with pytest.raises((TypeError, ValueError), match=message):
        jaxenv.make(SPREAD, **params)


@pytest.mark.slow
def test_it_passes_check_env_with_continuous_actions_and_limited_sight():
    options = {"radius": 1.0, "num_agent_neighbors": 2, "curriculum": True, "terminate_on_success": True}
    jaxenv.check_env(jaxenv.make(TAG, continuous_actions=True, **options))


@pytest.mark.deep
def test_the_benchmark_prints_its_ratio_to_jaxmarl():
    task = "mpe/SimpleSpeakerListener-v4"
    command = [sys.executable, "-m", "benchmarks.mpe", "--tasks", task, "--lanes", "8", "--total-steps", "64"]
    lines = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    (row,) = (line.split("|")[2:-1] for line in lines if task in line)
    own, peer, ratio, _ = map(float, row)
    assert ratio == pytest.approx(own / peer, rel=0.02, abs=0.06)
