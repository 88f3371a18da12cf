"""The adapters that Python steps raise on a fault, and the episode goes on as if that step had never been."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import jaxenv
from jaxenv import interop
from jaxenv.faults import Fault, FaultError
from tests.support import Clock, key

LONG = Clock(longest=10**6)


def gymnasium_step():
    env = interop.to_gymnasium(LONG)
    env.reset(seed=0)
    return lambda actions: env.step(actions[1])[0]


def vector_step():
    envs = interop.to_gymnasium_vector(LONG, 2)
    envs.reset(seed=0)
    return lambda actions: envs.step(actions)[0]


def dm_env_step():
    env = interop.to_dm_env(LONG)
    env.reset()
    return lambda actions: env.step(actions[1]).observation


def pool_step():
    pool = interop.to_envpool(LONG, 2)
    pool.reset()
    return lambda actions: pool.step(actions)[0]


def sb3_step():
    envs = interop.to_sb3(LONG, 2)
    envs.reset()
    return lambda actions: envs.step(actions)[0]


def torchrl_step():
    import torch

    env = interop.to_torchrl(LONG, 2)
    start = env.reset()
    return lambda actions: env.step(start.clone().set("action", torch.as_tensor(actions)))[
        "next", "observation"
    ]


@pytest.mark.parametrize(
    ("adapt", "lane"),
    [
        (gymnasium_step, 0),
        (vector_step, 1),
        (dm_env_step, 0),
        (pool_step, 1),
        pytest.param(sb3_step, 1, marks=pytest.mark.slow),
        pytest.param(torchrl_step, 1, marks=pytest.mark.slow),
    ],
)
def test_an_action_out_of_range_raises_and_changes_nothing(adapt, lane):
    step = adapt()
    step(np.array([0, 2]))
    with pytest.raises(FaultError, match=f"in lane {lane} at step 1, .* out of range"):
        step(np.array([0, 3]))
    assert (np.asarray(step(np.array([0, 2])))[..., 0] == 2).all()  # the time


def test_pettingzoo_raises_and_the_player_moves_again():
    game = interop.to_pettingzoo("TicTacToe-v0")
    game.reset(seed=0)
    mover = game.agent_selection
    with pytest.raises(FaultError, match="out of range"):
        game.step(9)
    assert game.agent_selection == mover
    assert not any(game.terminations.values())


def test_a_host_side_batch_reports_faults_as_a_pure_one_does():
    def policy(key, obs):
        return jnp.array([0, 2])

    with interop.from_gymnasium("CartPole-v1", 2) as env:
        with pytest.raises(FaultError, match=r"lane 1 at step 0, .* out of range"):
            jaxenv.rollout(env, policy, key(), 2)
        info = jax.jit(lambda: jaxenv.rollout(env, policy, key(), 2).trajectory.info)()
    assert info["step_fault"].tolist() == [[0, Fault.ACTION_OUT_OF_RANGE]] * 2
    assert_array_equal(info["episode_return"], [[1, np.nan], [2, np.nan]])


@pytest.mark.slow
def test_gymnax_gets_a_nan_reward():
    env, params = interop.to_gymnax(LONG)
    _, state = env.reset(key(), params)
    rewards = jax.vmap(lambda action: env.step(key(), state, action, params)[2])(jnp.array([2, 3]))
    assert_array_equal(rewards, [2.5, np.nan])
