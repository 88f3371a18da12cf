import jax
import numpy as np
import pytest

import jaxenv
from jaxenv.interop import from_brax
from tests.interop.foreign import assert_both_ends, play_beside
from tests.support import key

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore:Brax System, piplines and environments:UserWarning"),
    pytest.mark.filterwarnings("ignore:Accessing `ncon` directly:DeprecationWarning"),
]


@pytest.fixture
def envs():
    from brax import envs

    return envs


def beside_brax(env, source, num_steps):
    def reset(key):
        state = source.reset(key)
        return state, state.obs

    def step(key, state, action):
        state = source.step(state, action)
        terminated = state.done - state.info["truncation"]
        return state, state.obs, state.reward, terminated, state.info["steps"] >= source.episode_length

    return play_beside(env, reset, step, num_steps)


def test_episodes_are_braxs_and_each_has_a_fresh_start(envs):
    options = {"backend": "generalized", "episode_length": 6}
    source = envs.create("inverted_pendulum", auto_reset=False, **options)
    steps = beside_brax(jaxenv.make("brax:Inverted_Pendulum", **options), source, 24)
    assert_both_ends(steps)
    starts = steps.obs[steps.done]
    assert len(np.unique(starts, axis=0)) == len(starts)


def test_what_create_made_keeps_its_limit_and_repeats_and_loses_its_reset(envs):
    options = {"episode_length": 7, "action_repeat": 2}
    env = from_brax(envs.create("fast", **options))
    assert env.max_episode_steps == 4
    beside_brax(env, envs.create("fast", auto_reset=False, **options), 12)
    assert jaxenv.evaluate(env.with_params(max_episode_steps=9), None, key(), 1).lengths == 9


def test_observations_may_be_dicts(envs):
    env, source = (
        from_brax("fast", obs_mode="dict_pixels_state"),
        envs.create("fast", obs_mode="dict_pixels_state"),
    )
    theirs = jax.eval_shape(source.reset, jax.random.PRNGKey(0)).obs
    assert env.observation_space.shape == {name: part.shape for name, part in theirs.items()}


def test_a_batched_source_is_refused(envs):
    with pytest.raises(TypeError, match="leave out VmapWrapper"):
        from_brax(envs.create("fast", batch_size=2))
