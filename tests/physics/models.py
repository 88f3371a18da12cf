"""Models for the engine's tests, and what C MuJoCo makes of them."""

import copy
import functools
import importlib.util
import tempfile
from pathlib import Path

import jax
import mujoco
import numpy as np
from numpy.testing import assert_allclose

from jaxenv.physics import rigid


def packaged(package, path):
    """A file of an installed package, which is not imported."""
    return Path(importlib.util.find_spec(package).origin).parent / path


def compiled(source):
    """From a path or a text: the model, with its solver set to reach the optimum, and MuJoCo's XML for it."""
    read = mujoco.MjModel.from_xml_path if isinstance(source, Path) else mujoco.MjModel.from_xml_string
    model = read(str(source))
    with tempfile.TemporaryDirectory() as folder:
        mujoco.mj_saveLastXML(f"{folder}/model.xml", model)
        xml = Path(folder, "model.xml").read_text()
    model.opt.solver, model.opt.iterations, model.opt.tolerance = mujoco.mjtSolver.mjSOL_NEWTON, 200, 1e-15
    return model, xml


@functools.cache
def specialised(source):
    model, xml = compiled(source)
    assert rigid.unsupported(model, xml) == []
    return rigid.specialise(model)


def visited(model, frames, count, episode=32, spread=0.01, dtype=np.float64):
    """Positions, velocities and controls along random episodes. Some controls are beyond their range."""
    random, data, rows = np.random.default_rng(0), mujoco.MjData(model), []
    low, high = np.where(model.actuator_ctrllimited[:, None], model.actuator_ctrlrange, [-1, 1]).T
    for index in range(count):
        if index % episode == 0:
            mujoco.mj_resetData(model, data)
            mujoco.mj_integratePos(model, data.qpos, random.normal(0, spread, model.nv), 1)
            data.qvel = random.normal(0, 3 * spread, model.nv)
        data.ctrl = 1.1 * random.uniform(low, high)
        rows.append([np.array(values, dtype) for values in (data.qpos, data.qvel, data.ctrl)])
        mujoco.mj_step(model, data, frames)
    assert not data.warning.number.any()
    return tuple(map(np.array, zip(*rows, strict=True)))


def changed(model, changes):
    model = copy.copy(model)
    if changes.mass is not None:
        model.body_mass *= changes.mass
        model.body_inertia *= np.reshape(changes.mass, (-1, 1))
        mujoco.mj_setConst(model, mujoco.MjData(model))
    if changes.friction is not None:
        model.geom_friction *= np.reshape(changes.friction, (-1, 1))
    if changes.damping is not None:
        model.dof_damping *= np.broadcast_to(changes.damping, model.njnt)[model.dof_jntid]
    if changes.gravity is not None:
        model.opt.gravity = changes.gravity
    return model


def mujocos_steps(model, frames, names, *states, changes=None):
    rows = []
    for lane, state in enumerate(zip(*states, strict=True)):
        own = model if changes is None else changed(model, jax.tree.map(lambda x, i=lane: x[i], changes))
        data = mujoco.MjData(own)
        data.qpos, data.qvel, data.ctrl = state
        mujoco.mj_step(own, data, frames)
        mujoco.mj_rnePostConstraint(own, data)
        mujoco.mj_subtreeVel(own, data)
        touch = data.sensordata[own.sensor_adr[own.sensor_type == mujoco.mjtSensor.mjSENS_TOUCH]]
        rows.append({name: touch if name == "touch" else np.array(getattr(data, name)) for name in names})
    return {name: np.array([row[name] for row in rows]) for name in names}


def our_steps(model, frames, names, *states, changes=None):
    def step(qpos, qvel, ctrl, changes):
        stepped = rigid.step(model, frames, qpos, qvel, ctrl, changes)
        fields = rigid.derive(model, names, *stepped.last, ctrl, changes) if names else {}
        return {"qpos": stepped.qpos, "qvel": stepped.qvel, **fields}, stepped.diverged

    found, diverged = jax.device_get(jax.jit(jax.vmap(step))(*states, changes or rigid.Changes()))
    assert not diverged.any()
    return found


def assert_as_in_mujoco(model, frames, names, states, tolerance, changes=None):
    """Gives what MuJoCo found, for the test to check that it covered what it was meant to."""
    ours = our_steps(model, frames, names, *states, changes=changes)
    theirs = mujocos_steps(model.mj, frames, (*ours, "ncon", "nl"), *states, changes=changes)
    for name, values in ours.items():
        assert_allclose(values, theirs[name], rtol=tolerance, atol=tolerance, err_msg=name)
    return theirs


def random_tree(seed):
    """The text of a small model. Between them, a few seeds use every feature that the engine accepts."""
    random = np.random.default_rng(seed)
    joints, sites = [], []

    def numbers(low, high, count=1):
        return " ".join(f"{x:.3f}" for x in random.uniform(low, high, count))

    def sometimes(text, chance=0.5):
        return text if random.random() < chance else ""

    def softness(suffix=""):
        solref = f"{numbers(0.005, 0.04)} {numbers(0.7, 1.3)}" if random.random() < 0.8 else "-900 -40"
        width, power = random.choice([0, 0.01, 0.1], p=[0.1, 0.4, 0.5]), random.choice([1, 2, 2.5])
        solimp = f"{numbers(0.3, 0.95, 2)} {width} {numbers(0.2, 0.8)} {power}"
        return sometimes(
            f'solref{suffix}="{solref}" solimp{suffix}="{solimp}" margin="{numbers(0, 0.03)}"', 0.7
        )

    def limit():
        return sometimes(f'range="{numbers(-0.3, -0.1)} {numbers(0.1, 0.3)}" {softness("limit")}', 0.7)

    def surface():
        solmix = f'solmix="{numbers(0.1, 2)}"' * hasattr(mujoco.MjModel, "geom_solmix")
        return (
            f'friction="{numbers(0.2, 1.5)}" condim="{random.choice([1, 3])}" '
            f'priority="{random.choice([0, 0, 0, 1])}" {solmix} {softness()}'
        )

    def geom(place=(-0.08, 0.08)):
        shape = f'type="{random.choice(["sphere", "capsule"])}" size="{numbers(0.06, 0.14, 2)}"'
        return f'<geom {shape} pos="{numbers(*place, 3)}" euler="{numbers(-2, 2, 3)}" {surface()}/>'

    def joint(kind):
        joints.append(name := f"joint{len(joints)}")
        spring = sometimes(f'stiffness="{numbers(0, 20)}" springref="{numbers(-0.2, 0.2)}"')
        return (
            f'<joint name="{name}" type="{kind}" axis="{numbers(-1, 1, 3)}" pos="{numbers(-0.1, 0.1, 3)}" '
            f'ref="{numbers(-0.1, 0.1)}" armature="{numbers(0.02, 0.1)}" damping="{numbers(0, 2)}" '
            f"{spring} {limit()} " + sometimes('actuatorfrcrange="-2 1"', 0.3) + "/>"
        )

    def body(own_joints, children="", place=None):
        sites.append(name := f"site{len(sites)}")
        return (
            f'<body name="of_{name}" pos="{place or numbers(-0.17, 0.17, 3)}" euler="{numbers(-2, 2, 3)}">'
            f'{own_joints}{geom()}<site name="{name}" size="0.08" pos="{numbers(-0.1, 0.1, 3)}"/>'
            f"{children}</body>"
        )

    def jointed(children=""):
        kinds = random.choice(["hinge", "hinge", "slide"], random.choice([1, 1, 2]))
        return body("".join(map(joint, kinds)), children)

    free = f'<joint type="free" damping="{numbers(0, 1)}" armature="{numbers(0, 0.1)}"/>'
    root = free if seed % 2 else joint("slide") + joint("slide") + joint("hinge")
    trees = body(root, jointed(jointed()) + body("", jointed()), "0 0 0.2")
    if seed % 4 >= 2:
        trees += body("<freejoint/>" if seed % 4 == 2 else joint("hinge"), place="0.3 0.1 0.2")
    first, second, third = random.choice(joints, 3, replace=False)
    medium = sometimes(f'density="{numbers(0, 300)}" viscosity="{numbers(0, 1)}" wind="{numbers(-1, 1, 3)}"')
    flags = random.choice(["refsafe", "eulerdamp", "clampctrl", "filterparent", "warmstart", "gravity"])
    return f"""
    <mujoco>
      <compiler angle="radian"/>
      <option timestep="0.004" integrator="{"RK4" if seed % 3 == 1 else "Euler"}" {medium}
              impratio="{numbers(0.5, 3)}" gravity="{numbers(-1, 1, 2)} -9"><flag {flags}="disable"/></option>
      <worldbody>
        <geom type="plane" size="1 1 1" euler="{numbers(-0.2, 0.2, 3)}" {surface()}/>{geom((0, 0.2))}{trees}
      </worldbody>
      <contact><exclude body1="of_site0" body2="of_site2"/></contact>
      <tendon>
        <fixed name="tendon" stiffness="{numbers(0, 20)}" damping="{numbers(0, 1)}" {limit()}
               {sometimes('springlength="-0.05 0.1"')}>
          <joint joint="{first}" coef="{numbers(0.5, 1)}"/><joint joint="{second}" coef="{numbers(-1, 1)}"/>
        </fixed>
      </tendon>
      <actuator>
        <motor joint="{first}" gear="{numbers(-5, 5)}" ctrlrange="-1 1"/>
        <position joint="{second}" kp="20" kv="1" forcerange="-4 6"/>
        <velocity tendon="tendon" kv="2" gear="1.5"/>
        <general joint="{third}" gaintype="affine" gainprm="2 1 -0.5" biastype="affine" biasprm="1 -2 -0.3"/>
      </actuator>
      <sensor>{"".join(f'<touch site="{site}"/>' for site in sites)}</sensor>
    </mujoco>
    """


# Two links on a floor, which fold until they meet: contacts of both kinds and a limit, in a small program.
FOLDER = """
<mujoco>
  <option timestep="0.005"/>
  <worldbody>
    <geom type="plane" size="1 1 1" friction="0.7"/>
    <body pos="0 0 0.06">
      <joint type="slide" axis="1 0 0"/><joint type="slide" axis="0 0 1"/><joint axis="0 1 0"/>
      <geom type="capsule" fromto="-0.2 0 0 0.2 0 0" size="0.05" friction="0.5"/>
      <body pos="0.2 0 0.05">
        <joint name="knee" axis="0 1 0" range="-14 20" damping="0.1"/>
        <inertial pos="0 0 0" mass="0.1" diaginertia="0.01 0.01 0.01"/>
        <body>
          <joint axis="0 1 0" range="-3 3" stiffness="1"/>
          <geom pos="-0.3 0 0.08" size="0.05" friction="0.5"/>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator><motor joint="knee" gear="3" ctrlrange="-1 1"/></actuator>
</mujoco>
"""
