"""Only the DM Control tasks are made, since the others download their robots."""

import jax
import numpy as np
import pytest

import jaxenv
from jaxenv import spaces
from jaxenv.interop import from_playground
from tests.interop.foreign import assert_both_ends, play_beside
from tests.support import key

pytestmark = pytest.mark.slow

PENDULUM = "PendulumSwingup"


@pytest.fixture(autouse=True)
def playground(monkeypatch, tmp_path):
    import mujoco
    import mujoco_playground

    mujoco.set_mju_user_warning(print)  # and not to a file
    mjx_env = mujoco_playground._src.mjx_env
    monkeypatch.setattr(mjx_env, "MENAGERIE_PATH", tmp_path / "absent")
    monkeypatch.setattr(mjx_env, "ensure_menagerie_exists", lambda: pytest.fail("this would download"))
    return mujoco_playground


def load(playground, id, **overrides):
    return playground.registry.load(id, config_overrides={"impl": "jax", **overrides})


def beside_playground(playground, env, source, length, repeat, num_steps):
    source = playground.wrapper.brax_training.EpisodeWrapper(source, length, repeat)

    def reset(key):
        state = source.reset(key)
        return state, state.obs

    def step(key, state, action):
        state = source.step(state, action)
        terminated = state.done - state.info["truncation"]
        return state, state.obs, state.reward, terminated, state.info["steps"] >= length

    return play_beside(env, reset, step, num_steps)


def test_episodes_are_playgrounds_with_the_configs_limit_and_repeats(playground):
    class Falls(playground.wrapper.Wrapper):  # the DM Control tasks end only on NaN
        def step(self, state, action):
            state = self.env.step(state, action)
            return state.replace(done=(action[0] > 0.6).astype(float))

    source = Falls(load(playground, PENDULUM, episode_length=7, action_repeat=2))
    env = from_playground(source)
    assert (env.action_space, env.max_episode_steps) == (spaces.Box(-1, 1, (1,)), 4)
    steps = beside_playground(playground, env, source, 7, 2, 16)
    assert_both_ends(steps)
    starts = steps.obs[steps.done]
    assert len(np.unique(starts, axis=0)) == len(starts)


@pytest.mark.deep
@pytest.mark.parametrize("id", ["CartpoleSwingup", "FingerTurnEasy", "PointMass"])
def test_episodes_of_the_other_tasks_are_playgrounds(playground, id):
    env = jaxenv.make(f"playground:{id}", episode_length=3)
    beside_playground(playground, env, load(playground, id), 3, 1, 9)


def test_an_id_takes_overrides_of_the_config_and_gives_the_metrics(playground):
    env = jaxenv.make("playground:cartpolebalance", ctrl_dt=0.03, episode_length=50)
    source = env.unwrapped.source.env
    assert (source.n_substeps, source.mjx_model.impl.value, env.max_episode_steps) == (3, "jax", 50)
    assert env.with_params(max_episode_steps=2000).max_episode_steps == 2000
    assert "reward/upright" in jax.eval_shape(env.reset, key())[1].info


def test_nothing_is_downloaded():
    for id in "Go1JoystickFlatTerrain", "AeroCubeRotateZAxis":
        with pytest.raises(FileNotFoundError, match=rf"registry\.load\('{id}'\)"):
            jaxenv.make(f"playground:{id}")


def test_bad_input_is_named(playground):
    with pytest.raises(ValueError, match="got impl='warp'"):
        from_playground(PENDULUM, impl="warp")
    with pytest.raises(ValueError, match="vision=True, which needs Warp"):
        from_playground("CartpoleBalance", vision=True)
    with pytest.raises(TypeError, match="Did you mean 'episode_length'"):
        from_playground(PENDULUM, episode_len=5)
    wrapper, source = playground.wrapper, load(playground, PENDULUM)
    with pytest.raises(TypeError, match="leave out BraxAutoResetWrapper"):
        from_playground(wrapper.wrap_for_brax_training(source))
    with pytest.raises(TypeError, match="leave out VmapWrapper"):
        from_playground(wrapper.Wrapper(wrapper.brax_training.VmapWrapper(source)))
