"""The forces that need no solver: bias, passive and actuator forces."""

import math

import numpy as np

from jaxenv.physics.rigid import _algebra
from jaxenv.physics.rigid._algebra import TINY, cross, exact, spatial, zeros
from jaxenv.physics.rigid._kinematics import Joints, Pose
from jaxenv.physics.rigid._model import WORLD, Model
from jaxenv.physics.rigid._scalars import Vector, at_least, at_most, clip, vector

_TENDON = 3  # MuJoCo's mjTRN_TENDON


def bias(model: Model, gravity: Vector, joints: Joints, inertias: list[Vector], qvel: Vector) -> list[Vector]:
    """The spatial force that each link needs against gravity and its own motion, by Newton and Euler."""
    rising = spatial(zeros(3), -gravity if model.enables("GRAVITY") else zeros(3))
    # The accelerations are those of the anchors themselves, so that the speed of the whole never enters.
    spins, accelerations, forces = {WORLD: zeros(3)}, {WORLD: rising}, []
    for index, link in enumerate(model.links):
        above, offset = spins[link.parent], joints.offsets[index]
        turning, sliding = np.split(qvel[link.dofs] @ joints.motions[link.dofs], 2)
        swerve = spatial(cross(above, turning), cross(above, cross(above, offset) + 2 * sliding))
        accelerations[index] = _algebra.motion_at(accelerations[link.parent], offset) + swerve
        spins[index] = spin = above + turning
        angular, linear = np.split(inertias[index][:, :3] @ spin, 2)
        whirl = spatial(cross(spin, angular), cross(spin, linear))
        forces.append(inertias[index] @ accelerations[index] + whirl)
    return forces


def springs_and_dampers(model: Model, damping: Vector, positions: Vector, qvel: Vector) -> Vector:
    mj = model.mj
    relaxed = exact(mj.qpos_spring[mj.jnt_qposadr[mj.dof_jntid]])
    force = -exact(mj.jnt_stiffness[mj.dof_jntid]) * (positions - relaxed) - damping * qvel
    for tendon, shares in enumerate(model.tendons):
        length, (low, high) = shares @ positions, mj.tendon_lengthspring[tendon].tolist()
        stretch = at_least(length - high, 0.0) + at_most(length - low, 0.0) if low < high else length - low
        tension = stretch * float(mj.tendon_stiffness[tendon]) + shares @ qvel * float(
            mj.tendon_damping[tendon]
        )
        force = force - shares * tension
    return force


def fluid(model: Model, poses: list[Pose], velocities: list[Vector]) -> list[Vector]:
    """The spatial force of the medium on each link. Each body counts as the box that has its inertia."""
    mj, forces = model.mj, [zeros(6)] * len(model.links)
    density, viscosity = mj.opt.density, mj.opt.viscosity
    for body, link in enumerate(model.link_of):
        if link == WORLD or mj.body_mass[body] < TINY or not (density > 0 or viscosity > 0):
            continue
        moments = mj.body_inertia[body]
        box = np.sqrt(np.maximum(moments.sum() - 2 * moments, TINY) / mj.body_mass[body] * 6)
        centre = poses[link].arm(model.rest.xipos[body])
        axes = poses[link].rotation @ exact(model.rest.ximat[body].reshape(3, 3))
        spin = velocities[link][:3] @ axes
        drift = (_algebra.at_point(velocities[link], centre) - exact(mj.opt.wind)) @ axes
        spin_drag, drift_drag = box * ((box**4).sum() - box**4) / 64, box.prod() / box / 2
        torque = -spin * (math.pi * box.mean() ** 3 * viscosity + abs(spin) * exact(density * spin_drag))
        force = -drift * (3 * math.pi * box.mean() * viscosity + abs(drift) * exact(density * drift_drag))
        forces[link] = forces[link] + _algebra.wrench(axes @ force, centre) + spatial(axes @ torque, zeros(3))
    return forces


def actuation(model: Model, positions: Vector, qvel: Vector, ctrl: Vector) -> tuple[Vector, Vector]:
    """Each actuator's force, and what they amount to in the joints."""
    mj = model.mj
    forces, total = zeros(mj.nu), zeros(mj.nv)
    for index in range(mj.nu if model.enables("ACTUATION") else 0):
        target, control = mj.actuator_trnid[index, 0], ctrl[index]
        is_tendon = mj.actuator_trntype[index] == _TENDON
        shares = model.tendons[target] if is_tendon else exact(np.eye(mj.nv)[mj.jnt_dofadr[target]])
        moment = shares * float(mj.actuator_gear[index, 0])
        if mj.actuator_ctrllimited[index] and model.enables("CLAMPCTRL"):
            control = clip(control, *mj.actuator_ctrlrange[index].tolist())
        terms = vector([1.0, moment @ positions, moment @ qvel])
        gain = exact(mj.actuator_gainprm[index, :3])
        force = (gain @ terms if mj.actuator_gaintype[index] else gain[0]) * control
        if mj.actuator_biastype[index]:
            force = force + exact(mj.actuator_biasprm[index, :3]) @ terms
        if mj.actuator_forcelimited[index]:
            force = clip(force, *mj.actuator_forcerange[index].tolist())
        forces[index], total = force, total + moment * force
    for joint in np.flatnonzero(mj.jnt_actfrclimited) if model.enables("ACTUATION") else ():
        dof = mj.jnt_dofadr[joint]
        total[dof] = clip(total[dof], *mj.jnt_actfrcrange[joint].tolist())
    return forces, total
