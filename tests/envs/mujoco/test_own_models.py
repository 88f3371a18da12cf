"""`MujocoEnv` on small models, beside C MuJoCo."""

import copy
import pickle
from pathlib import Path

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jaxenv
from jaxenv import wrappers
from jaxenv.envs.mujoco import MujocoEnv
from jaxenv.faults import Fault
from tests.support import assert_same, deep, key, sharding_of

MODELS = Path(__file__).parent / "models"
LANES = 8


class Slider(MujocoEnv):
    xml_file = MODELS / "slider.xml"
    frame_skip = 2
    max_episode_steps = 20

    def reward(self, before, action, after):
        return {"progress": after.qpos[0] - before.qpos[0], "effort": -jnp.sum(action**2)}

    def terminated(self, state):
        return state.qpos[0] > 0.02


class Puck(MujocoEnv):
    xml_file = MODELS / "puck.xml"
    frame_skip = 3
    derived = ("qfrc_constraint",)

    def reward(self, before, action, after):
        return jnp.sum(after.qvel**2)

    def observe(self, state):
        return jnp.concatenate([state.qpos, state.qvel, state.derived["qfrc_constraint"]])


def draw(key):
    scales = jaxenv.random.uniform(key, (7,), minval=0.3, maxval=3)
    return {
        "mass_scale": scales[:2],
        "friction_scale": scales[2:4],
        "damping_scale": scales[4:6],
        "gravity_scale": scales[6],
    }


@pytest.fixture(scope="module", params=["rigid", "mjx"])
def pucks(request):
    """A randomised and normalised batch, and its compiled `reset_to` and `step`."""
    env = jaxenv.make_vec(wrappers.DomainRandomization(Puck(backend=request.param), draw), LANES)
    env = wrappers.NormalizeReward(wrappers.NormalizeObservation(env))
    start = jax.jit(lambda qvel: env.reset_to(key(), jax.vmap(env.unwrapped.state_at)(0 * qvel, qvel)))
    return start, jax.jit(env.step)


def c_steps(model, qpos, qvel, controls, frames):
    data = mujoco.MjData(model)
    data.qpos, data.qvel = qpos, qvel
    for data.ctrl in controls:
        mujoco.mj_step(model, data, frames)
    return data


@pytest.mark.slow
def test_drawn_masses_friction_damping_and_gravity_act_as_in_a_changed_model(pucks):
    (start, step), qvel, action = pucks, np.float32([[1, -0.2]] * LANES), np.ones((LANES, 1), np.float32)
    state, first = start(qvel)
    for _ in range(5):
        state, _ = step(key(), state, action)
    ours = jaxenv.innermost_state(state)
    for lane in range(LANES):
        scales = {name: np.asarray(values[lane]) for name, values in first.info["drawn_params"].items()}
        model = copy.copy(Puck().model)
        model.body_mass *= scales["mass_scale"]
        model.body_inertia *= scales["mass_scale"][:, None]
        model.geom_friction *= scales["friction_scale"][:, None]
        model.dof_damping *= scales["damping_scale"]
        model.opt.gravity *= scales["gravity_scale"]
        mujoco.mj_setConst(model, mujoco.MjData(model))
        data = c_steps(model, 0, qvel[lane], [1] * 5, 3)
        assert_allclose(ours.qpos[lane], data.qpos, atol=1e-5)
        assert_allclose(ours.qvel[lane], data.qvel, atol=1e-4)
        assert_allclose(ours.derived["qfrc_constraint"][lane], data.qfrc_constraint, rtol=1e-3, atol=1e-3)
    assert np.ptp(ours.qvel[:, 0]) > 0.1


@pytest.mark.parametrize(
    "velocity",
    [np.nan, np.inf, 1e12, 9e9, 1e6],
    ids=["NaN", "infinite", "too fast", "too great a force", "too great a reward"],
)
def test_a_diverged_lane_ends_and_spoils_nothing(pucks, velocity):
    (start, step), action = pucks, np.zeros((LANES, 1), np.float32)
    state, _ = start(np.ones((LANES, 2), np.float32))
    calm_state, _ = step(key(), state, action)

    qvel = jaxenv.innermost_state(state).qvel
    state = jax.tree.map(lambda leaf: leaf.at[3, 0].set(velocity) if leaf is qvel else leaf, state)
    state, timestep = step(key(), state, action)
    lane = np.arange(LANES) == 3
    assert_array_equal([timestep.info["diverged"], timestep.truncated], [lane, lane])
    # A NaN put into a state was observed before it was stepped from.
    fault = Fault.NAN_OBSERVATION if np.isnan(velocity) else Fault.DIVERGED
    assert_array_equal(timestep.info["step_fault"], lane * fault)
    assert (timestep.reward[3], timestep.terminated[3]) == (0, False)
    assert_array_equal(np.isnan(timestep.info.pop("episode_return")), lane)
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves((state, timestep)))
    assert_array_equal(*(jaxenv.innermost_state(each).qvel[~lane] for each in (state, calm_state)))

    _, following = step(key(1), state, np.zeros_like(action))
    assert not following.done.any()
    assert_array_equal(following.info["episode_length"], np.where(lane, 1, 2))
    assert_array_equal(
        following.info["drawn_params"]["mass_scale"] != timestep.info["drawn_params"]["mass_scale"],
        lane[:, None] & [True, True],
    )


def test_a_nan_action_is_the_policys_fault_and_not_divergence(pucks):
    (start, step), lane = pucks, np.arange(LANES) == 3
    state, _ = start(np.ones((LANES, 2), np.float32))
    state, timestep = step(key(), state, np.where(lane, np.nan, 0).astype(np.float32)[:, None])
    assert_array_equal(timestep.info["step_fault"], lane * Fault.NAN_ACTION)
    assert_array_equal(np.isnan([timestep.reward, timestep.info["episode_return"]]), [lane, lane])
    assert not (timestep.info["diverged"] | timestep.done).any()

    _, following = step(key(1), state, np.zeros((LANES, 1), np.float32))
    assert_array_equal(np.isnan(following.info["episode_return"]), lane)
    assert np.isfinite(following.obs).all()
    assert np.isfinite(following.reward).all()


def test_an_unstable_model_diverges_on_the_step_on_which_mujoco_warns(tmp_path):
    file = tmp_path / "stiff.xml"
    file.write_text(Slider.xml_file.read_text().replace('type="slide"', 'type="slide" stiffness="1e6"'))
    env = Slider(xml_file=file)
    state, data, step = env.state_at([0.01], [0]), c_steps(env.model, 0.01, 0, [], 0), jax.jit(env.step)
    ours, theirs = [], []
    while not any(theirs):
        state, timestep = step(key(), state, np.zeros(1, np.float32))
        mujoco.mj_step(env.model, data, env.frame_skip)
        ours.append(bool(timestep.info["diverged"]))
        theirs.append(bool(data.warning.number.any()))
    assert ours == theirs
    assert len(ours) > 1


@pytest.mark.slow
@pytest.mark.parametrize(("friction", "scale"), [("0", None), ("0.2", 0.0)])
@pytest.mark.parametrize("backend", ["rigid", deep("mjx")])
def test_no_friction_slides_as_in_mujoco(friction, scale, backend, tmp_path):
    (file := tmp_path / "ice.xml").write_text(Puck.xml_file.read_text().replace("0.2", friction))
    env = Puck(xml_file=file, frame_skip=100, friction_scale=scale, backend=backend)
    state, timestep = jax.jit(env.step)(key(), env.state_at([0, 0], [0, 0]), np.ones(1, np.float32))
    model = copy.copy(env.model)
    model.geom_friction[:, 0] = 0
    assert not timestep.info["diverged"]
    data = c_steps(model, 0, 0, [1], 100)
    assert_allclose(state.qpos, data.qpos, atol=1e-3)
    # On so rigid a contact the puck rattles, in MuJoCo too, and rounding decides its vertical velocity.
    assert_allclose(state.qvel[0], data.qvel[0], atol=1e-4)


def test_a_rewards_terms_are_added_up_and_reported():
    env = Slider()
    _, timestep = jax.jit(env.step)(key(), env.state_at([0], [2]), np.float32([0.5]))
    data = c_steps(env.model, 0, 2, [0.5], 2)
    assert_allclose(timestep.obs, [*data.qpos, *data.qvel], rtol=1e-6)
    assert_allclose([timestep.info["progress"], timestep.info["effort"]], [data.qpos[0], -0.25], rtol=1e-6)
    assert timestep.reward == pytest.approx(data.qpos[0] - 0.25)
    assert timestep.terminated


@pytest.mark.slow
@pytest.mark.parametrize("integrator", ["RK4", "implicitfast"])
def test_ball_joints_tendons_and_activations_move_as_in_mujoco(integrator, tmp_path):
    class Arm(MujocoEnv):
        derived = ("site_xpos", "xmat", "actuator_force")

        def reward(self, before, action, after):
            return 0

    file = tmp_path / "arm.xml"
    file.write_text((MODELS / "arm.xml").read_text().replace("RK4", integrator))
    env, qvel, controls = (
        Arm(xml_file=file, frame_skip=2),
        [9, -6, 12, 1],
        np.float32([[1, -1], [-1, 0.5]] * 3),
    )
    state, step = env.state_at(env.model.qpos0, qvel), jax.jit(env.step)
    for action in controls:
        state, timestep = step(key(), state, action)
    data = c_steps(env.model, env.model.qpos0, qvel, controls, 2)
    assert_allclose(timestep.obs, [*data.qpos, *data.qvel, *data.act], atol=1e-4)
    for name, values in state.derived.items():
        assert_allclose(values.ravel(), getattr(data, name).ravel(), atol=1e-4, err_msg=name)


@pytest.mark.slow
def test_it_passes_check_env():
    jaxenv.check_env(Slider(), num_steps=32)


@pytest.mark.earlier_generator
@pytest.mark.slow
def test_it_gives_the_same_episodes_on_eight_devices():
    one, eight = (
        jaxenv.rollout(jaxenv.make_vec(Slider(), 16, sharding=sharding), None, key(), 50).trajectory
        for sharding in (None, sharding_of(8))
    )
    assert one.terminated.any()
    assert_same(eight, one)


@pytest.mark.slow
def test_a_swing_stays_in_the_picture(tmp_path):
    rod = Slider.xml_file.read_text().replace('type="slide" axis="1 0 0"', 'axis="0 1 0"')
    (file := tmp_path / "rod.xml").write_text(
        rod.replace('size="0.1 0.1 0.1"', 'size="0.1 0.1 0.1" pos="0 0 -1"')
    )
    env = Slider(xml_file=file)
    draw = jax.jit(jax.vmap(lambda angle: env.render(env.state_at(angle[None], [0]))))
    pictures = np.asarray(draw(np.pi / 2 * np.arange(4)))
    covered = (pictures != pictures[:, :1, :1]).any(-1).sum((1, 2))
    assert covered.min() > 0.8 * covered.max() > 100


@pytest.mark.parametrize("keyframe", [1, "moving"])
def test_episodes_start_near_the_keyframe(keyframe, tmp_path):
    keys = '<keyframe><key name="still"/><key name="moving" qpos="-3" qvel="2"/></keyframe></mujoco>'
    (file := tmp_path / "keys.xml").write_text(Slider.xml_file.read_text().replace("</mujoco>", keys))
    _, first = jax.jit(jaxenv.make_vec(Slider(xml_file=file, keyframe=keyframe), 64).reset)(key())
    assert_allclose([first.obs.min(0), first.obs.max(0)], [[-3.01, 1.99], [-2.99, 2.01]], atol=3e-3)
    with pytest.raises(ValueError, match=r"no keyframe 'home'. It has 2: \['still', 'moving'\]"):
        Slider(xml_file=file, keyframe="home")
    with pytest.raises(ValueError, match=r"no keyframe 0\.0"):
        Slider(xml_file=file, keyframe=0.0)


def test_an_edited_file_is_another_task(tmp_path):
    file, text = tmp_path / "slider.xml", Slider.xml_file.read_text()
    file.write_text(text)
    first, again = Slider(xml_file=file), Slider(xml_file=str(file))
    assert first == again == pickle.loads(pickle.dumps(first))
    file.write_text(text.replace('mass="1"', 'mass="4"'))
    mass = jax.jit(lambda env: env.model.body_mass[1])
    assert (mass(first), mass(Slider(xml_file=file)), mass(first.with_params(frame_skip=1))) == (1, 4, 1)


@pytest.mark.slow
@pytest.mark.parametrize("id", ["Hopper-v5", "Reacher-v5", deep("Ant-v5")])
def test_the_picture_follows_the_pose(id):
    env = jaxenv.make(id).unwrapped
    qpos = np.float32([env.model.qpos0] * 3)
    qpos[1, 0] += 0.3
    qpos[2, -1] += 0.2
    pictures = jax.jit(jax.vmap(lambda qpos: env.render(env.state_at(qpos, np.zeros(env.model.nv)))))(qpos)
    assert (pictures.shape, pictures.dtype) == ((3, 200, 320, 3), np.uint8)
    assert len({picture.tobytes() for picture in np.asarray(pictures)}) == 3
