"""What the adapters that were made for one agent do with several."""

import gymnasium
import jax
import numpy as np
import pytest

import jaxenv
from jaxenv import interop, wrappers
from jaxenv.faults import FaultError
from tests.support import key

SPEAKER, GAME = "mpe/SimpleSpeakerListener-v4", "TicTacToe-v0"
each_kind = pytest.mark.parametrize("id", [SPEAKER, GAME])


def assert_is_a_reward_of(id, reward, lanes=()):
    assert jax.tree.map(np.shape, reward) == jaxenv.make(id).reward_space.expand(lanes).shape


@each_kind
def test_gymnasium_refuses_them_and_names_the_ways_that_work(id):
    name = "jaxenv/" + id.replace("/", ".")
    for make in (lambda: gymnasium.make(name), lambda: gymnasium.make_vec(name, 2)):
        with pytest.raises(TypeError, match=r"one number for a reward.*to_pettingzoo.*AgainstOpponent"):
            make()


def test_gymnasium_takes_a_game_against_an_opponent():
    env = interop.to_gymnasium(wrappers.AgainstOpponent(jaxenv.make(GAME)))
    free = env.reset(seed=0)[0]["action_mask"].argmax()
    with pytest.raises(FaultError, match="out of range"):
        env.step(9)
    env.step(free)
    assert env.step(free)[1:3] == (-1, True)


@each_kind
def test_dm_env_gives_each_agents_reward(id):
    env = interop.to_dm_env(id)
    env.reset()
    timestep = env.step(jax.tree.map(lambda spec: spec.generate_value(), env.action_spec()))
    assert_is_a_reward_of(id, timestep.reward)
    jax.tree.map(lambda spec, reward: spec.validate(reward), env.reward_spec(), timestep.reward)


@pytest.mark.slow
@each_kind
@pytest.mark.parametrize("env_type", ["gymnasium", "dm"])
def test_a_pool_gives_each_agents_reward(id, env_type):
    pool = interop.to_envpool(id, 3, env_type=env_type)
    pool.reset()
    action = jaxenv.make(id).action_space.expand(3).zeros()
    assert_is_a_reward_of(id, pool.step(action)[1], 3)
    handle, _, _, step = pool.xla()
    assert_is_a_reward_of(id, jax.eval_shape(step, handle, action)[1][1], 3)


@pytest.mark.slow
@each_kind
def test_gymnax_gives_each_agents_reward(id):
    env, params = interop.to_gymnax(id)

    def reward(key):
        return env.step(key, env.reset(key, params)[1], env.action_space(params).sample(key), params)[2]

    assert_is_a_reward_of(id, jax.eval_shape(reward, key()))
