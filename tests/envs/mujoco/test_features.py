"""On MJX, every feature of a model is simulated as C MuJoCo simulates it, or refused."""

import contextlib
import copy
import functools
import os
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import pytest
from jax.scipy.linalg import cho_factor, cho_solve
from numpy.testing import assert_allclose

import jaxenv
from jaxenv.envs.mujoco import MujocoEnv, MujocoState
from jaxenv.physics.mjx import _model, _physics
from jaxenv.physics.mjx._linalg import without_lapack
from jaxenv.physics.mjx._supported import unsupported
from tests.support import ROOT, accelerator_forms, key

MODELS = Path(__file__).parent / "models"
FLUID = 'density="50" viscosity="0.1" wind="1 0 0"'


class Task(MujocoEnv):
    xml_file = MODELS / "slider.xml"
    backend = "mjx"

    def reward(self, before, action, after):
        return 0.0


def edited(tmp_path, model, *changes):
    text = (MODELS / model).read_text()
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    (file := tmp_path / model).write_text(text)
    return file


def errors_of_single_steps(model, step, speed):
    """Along MuJoCo's own trajectories from random states: the velocities' errors, (steps, nv)."""
    random, errors = np.random.default_rng(0), []
    low, high = np.where(model.actuator_ctrllimited[:, None], model.actuator_ctrlrange, [-1, 1]).T
    for _ in range(10):
        data, shift = mujoco.MjData(model), random.normal(0, 0.3, model.nv)
        for first in model.jnt_dofadr[model.jnt_type == mujoco.mjtJoint.mjJNT_FREE]:
            shift[first : first + 3] *= 0.02
        mujoco.mj_integratePos(model, data.qpos, shift, 1)
        data.qvel = random.normal(0, speed, model.nv)
        for _ in range(20):
            data.ctrl = random.uniform(low, high)
            state = MujocoState(*map(np.array, (data.qpos, data.qvel, data.act, data.qacc_warmstart)), {})
            state = jax.device_get(step(state, np.array(data.ctrl)))
            mujoco.mj_step(model, data)
            assert_allclose(state.act, data.act, atol=1e-6)
            errors.append(np.abs(state.qvel - data.qvel))
        assert not data.warning.number.any()
    return np.array(errors)


def test_a_saturated_servo_pushes_with_its_whole_limit(tmp_path):
    servo = '<position joint="x" kp="4500" kv="450" forcerange="-10 10"/>'
    options = 'timestep="0.002" integrator="implicitfast"><flag energy="enable" fwdinv="enable"/></option>'
    changes = ('<motor joint="x" ctrlrange="-1 1"/>', servo), ('timestep="0.01"/>', options)
    env = Task(xml_file=edited(tmp_path, "slider.xml", *changes), frame_skip=100)
    state, _ = jax.jit(env.step)(key(), env.state_at([0], [0]), np.ones(1, np.float32))
    assert_allclose(state.qvel, [10 * 0.2], rtol=1e-5)  # 10 N on 1 kg for 0.2 s


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "changes", "speed"),
    [
        ("mechanisms.xml", [("<option", '<option integrator="implicitfast"')], 3),
        # The parts that the file has in comments are refused with implicitfast.
        ("mechanisms.xml", [("<option", f"<option {FLUID}"), ("<!--", ""), ("-->", "")], 3),
        ("constraints.xml", [], 3),
        ("surfaces.xml", [], 0.1),
    ],
    ids=["implicitfast", "muscles and fluid", "limits and equalities", "surfaces"],
)
def test_in_float64_a_step_is_mujocos(file, changes, speed, tmp_path):
    """In float32 the solver now and then stops short, by as much as a small mistake would show."""
    compiled = Task(xml_file=edited(tmp_path, file, *changes)).model
    with jax.enable_x64(True):
        step = jax.jit(functools.partial(_physics.integrate, *_model.convert(compiled), 1))
        errors = errors_of_single_steps(compiled, lambda *inputs: step(*inputs)[0], speed)
    assert_allclose(errors.max(0), 0, atol=1e-4 if file == "surfaces.xml" else 1e-7)


@pytest.mark.slow
def test_contacts_follow_mujoco_in_a_model_with_a_tendon():
    env = Task(xml_file=MODELS / "contacts.xml")
    step = jax.jit(lambda state, action: env.step(key(), state, action)[0])
    errors = errors_of_single_steps(env.model, step, speed=0.3)
    # Each of MJX's own faults is above 2e-3 in most steps that it touches, or above 0.1 in some.
    assert_allclose(np.quantile(errors, 0.9, axis=0), 0, atol=2e-4)
    assert_allclose(errors.max(0), 0, atol=1e-2)


WALL = '<geom type="{}" size="1 1 1"/><body>'
JOINT, MOTOR, OPTION = 'type="slide"', "<motor", 'timestep="0.01"/>'
TENDON = '<tendon><fixed {}><joint joint="x" coef="1"/></fixed></tendon><actuator>'


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        (MOTOR, '<general dyntype="filter" actearly="true"', "actearly in <general>"),
        (MOTOR, '<general dyntype="user"', "USER as actuator_dyntype"),
        (MOTOR, '<pid kp="1"', "PID as actuator_gaintype"),
        (MOTOR, '<motor armature="1"', "armature in <general>"),
        (MOTOR, '<motor delay="0.1" nsample="3"', "delay in <general>"),
        ("<option", '<option actuatorgroupdisable="1"', "actuatorgroupdisable in <option>"),
        ("<option", '<option integrator="discrete"', "DISCRETE as integrator"),
        (OPTION, '><flag sleep="enable"/></option>', "SLEEP as enableflags"),
        (OPTION, '><flag override="enable"/></option>', "OVERRIDE as enableflags"),
        (OPTION, '><flag spring="disable"/></option>', "SPRING as disableflags"),
        (JOINT, f'{JOINT} damping="1 2"', "polynomial damping in <joint>"),
        (JOINT, f'{JOINT} range="0 1" margin="0.6"', "narrower than twice its margin"),
        (JOINT, f'{JOINT} range="0 1" solimplimit="0.9 0.5"', "a solimp that falls"),
        ("<geom", '<geom surfacevel="1 0 0 0 0 0"', "surfacevel in <geom>"),
        ("<option", '<default><geom adhesion="1"/></default><option', "adhesion in <geom>"),
        ("<actuator>", TENDON.format('armature="1"'), "armature in <fixed>"),
        ("<body>", WALL.format("box"), "collisions of BOX with BOX"),
        ("<body>", WALL.format("capsule"), "collisions of CAPSULE with BOX"),
        ("<body>", '<geom size="1" margin="0.1"/><body>', "a margin between SPHERE and BOX"),
        (
            "<option",
            '<custom><numeric name="max_contact_points" data="1"/></custom><option',
            "drops contacts",
        ),
        (
            "<body>",
            '<body name="b"><flexcomp name="f" count="2 1 1" dim="1"><edge equality="true"/></flexcomp>',
            "flex",
        ),
    ],
    ids=lambda text: text[:30],
)
def test_what_would_be_simulated_otherwise_is_refused(old, new, reason, tmp_path):
    with pytest.raises(ValueError, match=f"not supported on MJX: .*{reason}"):
        Task(xml_file=edited(tmp_path, "slider.xml", (old, new)))


def test_capsules_that_stay_parallel_are_refused_and_those_that_turn_are_not(tmp_path):
    capsules = ('type="box"', 'type="capsule"'), ("<body>", WALL.format("capsule"))
    with pytest.raises(ValueError, match="two capsules that are always parallel"):
        Task(xml_file=edited(tmp_path, "slider.xml", *capsules))
    assert Task(xml_file=edited(tmp_path, "slider.xml", *capsules, (JOINT, 'type="hinge"'))).model.nv == 1


def test_what_a_later_mujoco_may_add_is_refused():
    model = copy.copy(Task().model)
    model.opt.enableflags, model.opt.disableflags, model.opt.integrator = 1 << 29, 1 << 30, 77
    model.actuator_gaintype[:] = 99
    xml = '<mujoco><worldbody><body><joint backlash="1"/><magnet/></body></worldbody></mujoco>'
    found = " ".join(unsupported(mujoco, model, xml))
    for part in ("backlash in <joint>", "<magnet>", "enableflags", "disableflags", "integrator", "gaintype"):
        assert part in found


@pytest.mark.parametrize(
    "changes",
    [
        [
            ("<actuator>", '<sensor><e_kinetic/><jointlimitfrc joint="x"/></sensor><actuator>'),
            (JOINT, f'{JOINT} range="0 1"'),
        ],
        [("<body>", WALL.format("cylinder")), (OPTION, '><flag contact="disable"/></option>')],
        [("<body>", '<geom type="box" size="1 1 1" contype="2" conaffinity="2"/><camera/><light/><body>')],
        [("</body>", '<body><joint/><geom type="box" size="1 1 1"/></body></body>')],
    ],
    ids=["sensors", "contacts off", "masked geoms", "parent and child"],
)
def test_what_changes_no_motion_is_accepted(changes, tmp_path):
    file = edited(tmp_path, "slider.xml", *changes)
    assert Task(xml_file=file.rename(file.with_suffix(".mjcf"))).action_space.shape == (1,)


def test_the_loops_solve_as_numpy_does():
    roots = np.random.default_rng(0).normal(size=(4, 7, 7)).astype(np.float32)
    matrices, values = roots @ roots.swapaxes(1, 2) + np.eye(7, dtype=np.float32), roots[..., :2]

    def solve(matrix, values):
        return jnp.stack([cho_solve(cho_factor(matrix, lower), values) for lower in (False, True)])

    for platform in (contextlib.nullcontext, accelerator_forms):
        with platform():
            found = jax.jit(jax.vmap(lambda *system: without_lapack(solve, *system)))(matrices, values)
        assert_allclose(found, np.stack([np.linalg.solve(matrices, values)] * 2, 1), atol=1e-5)


@pytest.mark.parametrize("integrator", ["Euler", pytest.param("implicitfast", marks=pytest.mark.slow)])
def test_a_step_calls_no_lapack_routine_on_a_cpu(integrator, tmp_path):
    """Batches of those calls, side by side, can wait for each other's threads for ever."""
    file = edited(tmp_path, "puck.xml", ("<option", f'<option integrator="{integrator}"'))
    env = jaxenv.make_vec(Task(xml_file=file, mass_scale=2.0), 8)
    step = jax.jit(env.step).trace(key(), jax.eval_shape(env.reset, key())[0], env.action_space.zeros())
    assert "lapack" not in step.lower(lowering_platforms=("cpu",)).as_text()


SHARDED = """
import jax, jaxenv
sharding = jax.NamedSharding(jax.sharding.Mesh(jax.devices(), "lanes"), jax.P("lanes"))
env = jaxenv.make_vec("HalfCheetah-v5", 4096, backend="mjx", sharding=sharding)
jax.block_until_ready(jaxenv.rollout(env, None, jax.random.key(0), 2, keep=()))
"""


@pytest.mark.deep
@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="it needs as many devices as cores")
def test_a_large_batch_on_as_many_devices_as_cores_does_not_hang():
    two_cores = "import os; os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])"
    variables = os.environ | {"JAX_NUM_CPU_DEVICES": "2"}
    subprocess.run(
        [sys.executable, "-c", two_cores + SHARDED], cwd=ROOT, env=variables, timeout=400, check=True
    )
