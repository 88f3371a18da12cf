"""What the family promises besides its parity, and the hooks of `MujocoEnv` that it is written on."""

import os
import subprocess
import sys

import jax
import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jaxenv
from jaxenv.envs.dm_control.pendulum import Pendulum
from jaxenv.envs.mujoco import MujocoEnv
from tests.support import ROOT, key, tiered

REACHER = "dm_control/reacher-easy-v0"


def test_without_dm_control_the_error_says_how_to_get_its_models(monkeypatch):
    monkeypatch.setitem(sys.modules, "dm_control", None)
    with pytest.raises(ModuleNotFoundError, match=r"jaxenv\[dm-control\].*3\.13.*--no-deps dm-control"):
        jaxenv.make(REACHER)


@pytest.mark.slow
def test_dm_control_is_not_imported():
    script = f"import sys, jaxenv; jaxenv.make({REACHER!r}); assert 'dm_control' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, env=os.environ, check=True)


@pytest.mark.parametrize(
    ("params", "error", "words"),
    [
        ({"xml_file": "dm_control:cat.xml"}, FileNotFoundError, "no model 'cat.xml'. It has acrobot.xml"),
        ({"target_radius": 0}, ValueError, "target_radius"),
        ({"reset_noise_scale": 0.1}, TypeError, "has no parameter"),
        ({"keyframe": 0}, TypeError, "has no parameter"),
    ],
)
def test_a_bad_parameter_is_refused(params, error, words):
    with pytest.raises(error, match=words):
        jaxenv.make(REACHER, **params)


def test_a_target_of_another_shape_is_refused():
    with pytest.raises(ValueError, match=r"target must have shape \(2,\)"):
        jaxenv.make(REACHER).unwrapped.state_at([0, 0], [0, 0], [0, 0, 0])


def test_an_edit_changes_the_model_by_the_static_parameters_and_is_vetted():
    class Heavy(Pendulum):
        mass: int = jaxenv.static(2)

        def edit(self, spec):
            spec.geom("mass").mass = self.mass
            spec.option.noslip_iterations = self.mass // 10

    assert [env.model.body_mass.sum() for env in (Pendulum(), Heavy(), Heavy(mass=3))] == [1, 2, 3]
    with pytest.raises(ValueError, match="noslip_iterations"):
        Heavy(mass=10)


@pytest.mark.slow
def test_a_target_lasts_through_an_episode_which_is_truncated_after_1000_steps():
    steps = jaxenv.rollout(jaxenv.make_vec(REACHER, 3), None, key(), 2001, keep_states=True).trajectory
    assert not steps.terminated.any()
    assert_array_equal(steps.truncated.any(1).nonzero()[0], [999, 1999])
    targets = jaxenv.innermost_state(steps.states).derived["target"]
    assert_array_equal(np.diff(targets[:, 0], axis=0).any(1).nonzero()[0], [999, 1999])
    assert len(np.unique(targets[..., 0])) == 9


@pytest.mark.slow
def test_a_target_is_drawn_where_it_is_and_as_large():
    draw, env = jax.jit(lambda env, state: env.render(state)), jaxenv.make(REACHER).unwrapped

    def covered(radius, target):
        picture = np.int32(draw(env.with_params(target_radius=radius), env.state_at([0, 0], [0, 0], target)))
        blank = draw(env, env.state_at([0, 0], [0, 0], [9, 9]))
        return np.argwhere((picture != blank).any(2))

    large, small, lower = covered(0.05, [-0.1, 0.1]), covered(0.025, [-0.1, 0.1]), covered(0.05, [-0.1, -0.1])
    assert len(large) / len(small) == pytest.approx(4, rel=0.2)
    assert_allclose(large.mean(0), small.mean(0), atol=0.5)
    assert_allclose(lower.mean(0) - large.mean(0), [2 * np.ptp(large[:, 0]), 0], atol=3)


@pytest.mark.parametrize("backend", tiered(["rigid", "mjx"], slow=["rigid"]))
def test_collides_says_whether_mujoco_finds_a_contact(backend):
    env = MujocoEnv(xml_file="dm_control:hopper.xml", backend=backend)
    poses, data = np.random.default_rng(0).uniform(-2, 2, (200, 7)), mujoco.MjData(env.model)
    expected = []
    for data.qpos in poses:
        mujoco.mj_fwdPosition(env.model, data)
        expected.append(data.ncon > 0)
    assert 0.2 < np.mean(expected) < 0.8
    assert_array_equal(jax.jit(jax.vmap(env.collides))(poses), expected)


@pytest.mark.deep
def test_a_task_with_a_target_passes_check_env():
    jaxenv.check_env(jaxenv.make(REACHER))


@pytest.mark.deep
def test_a_batch_that_draws_until_nothing_collides_restarts_its_lanes_apart():
    env = jaxenv.make_vec("dm_control/ball_in_cup-catch-v0", 64)
    before, _ = jax.jit(env.reset)(key())
    after, _ = jax.jit(env.reset_where)(key(1), before, np.arange(64) % 3 == 0)
    old, new = (jaxenv.innermost_state(state).qpos for state in (before, after))
    assert_array_equal((old != new).any(1), np.arange(64) % 3 == 0)
    assert not jax.vmap(env.unwrapped.collides)(new).any()
