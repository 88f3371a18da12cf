import jax
import numpy as np
import pytest

import jaxenv
from jaxenv import spaces
from jaxenv.interop import from_craftax
from jaxenv.run.checks import _check_types
from tests.interop.foreign import play_beside
from tests.support import deep, key

pytestmark = pytest.mark.slow

SYMBOLIC = "Craftax-Classic-Symbolic-v1"


def theirs(id, auto_reset=False):
    from craftax.craftax_env import make_craftax_env_from_name

    return make_craftax_env_from_name(id, auto_reset)


@pytest.mark.unoptimised
@pytest.mark.parametrize("id", ["Craftax-Classic-Pixels-v1", deep(SYMBOLIC), deep("Craftax-Pixels-v1")])
def test_its_episodes_are_craftaxs_and_its_limit_truncates(id):
    source = theirs(id)

    def step(key, state, action):
        obs, state, reward, done, _ = source.step_env(
            jax.random.key_data(key), state, action, source.default_params
        )
        return state, obs, reward, done, state.timestep >= 5

    def reset(key):
        obs, state = source.reset_env(jax.random.key_data(key), source.default_params)
        return jax.tree.map(
            lambda leaf: jax.lax.convert_element_type(leaf, jax.numpy.result_type(leaf)), state
        ), obs

    env = jaxenv.make(f"craftax:{id}", max_timesteps=5)
    steps = play_beside(env, reset, step, 16)
    assert steps.truncated.sum() == 9
    assert not steps.terminated.any()
    assert env.observation_space.expand(steps.done.shape).contains(steps.obs)


@pytest.mark.parametrize("id", [SYMBOLIC, deep("Craftax-Symbolic-v1")])
def test_it_has_the_types_and_the_info_of_our_own(id):
    env, own = jaxenv.make(f"craftax:{id.lower()}"), jaxenv.make(id)
    _check_types(env, key())
    assert (env.action_space, env.info_space) == (own.action_space, own.info_space)
    assert env.max_episode_steps == own.max_episode_steps
    assert env.metadata["achievement_names"] == own.metadata["achievement_names"]
    assert env.observation_space.shape == own.observation_space.shape
    assert np.all(env.observation_space.high >= own.observation_space.high)


def test_options_reach_both_kinds_of_parameter():
    env = from_craftax(SYMBOLIC, map_size=(16, 16), spawn_cow_chance=0.5)
    assert jax.eval_shape(env.unwrapped.initial, key()).fields["map"].shape == (16, 16)
    assert env.unwrapped.traced["spawn_cow_chance"] == 0.5
    assert from_craftax(theirs(SYMBOLIC, auto_reset=True), day_length=9).action_space == spaces.Discrete(17)
    with pytest.raises(TypeError, match="Did you mean 'day_length'"):
        from_craftax(SYMBOLIC, day_lenght=3)
    with pytest.raises(ValueError, match="Did you mean 'Craftax-Pixels-v1'"):
        jaxenv.make("craftax:Craftax-Pixel-v1")
    with pytest.raises(TypeError, match="takes an id, or an environment of craftax"):
        from_craftax(jaxenv.make("CartPole-v1"))
