"""Forward dynamics: from positions, velocities and controls to accelerations."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv.physics.rigid import _constraints, _forces, _inertia, _kinematics, _pairs, _solver
from jaxenv.physics.rigid._algebra import exact, zeros
from jaxenv.physics.rigid._constraints import Pyramid
from jaxenv.physics.rigid._kernels import stored
from jaxenv.physics.rigid._kinematics import Kinematics
from jaxenv.physics.rigid._model import Model
from jaxenv.physics.rigid._parameters import Parameters
from jaxenv.physics.rigid._scalars import ALL_FLAGS, Number, Scalar, Vector, given_vector, is_zero
from jaxenv.physics.rigid._solver import Problem


class Block(NamedTuple):
    """Lanes that are stepped together, and what stays the same through their step."""

    model: Model
    parameters: Parameters
    ctrl: Vector
    like: Array  # (lanes,): of the floats' dtype
    is_on_cpu: bool = False  # and not differentiated. See _pairs
    stacks_carries: bool = False  # see _integration
    is_differentiated: bool = False  # see _solver.solve


class Stages(NamedTuple):
    """All that comes before the solver."""

    kinematics: Kinematics
    qvel: Vector  # with a free joint's rotation in the world's axes
    velocities: list[Vector]  # of each link, and last the world's
    actuator_force: Vector
    qfrc_actuator: Vector
    on_planes: list[list[Pyramid]]  # for each of the model's pairs
    problem: Problem


class Solution(NamedTuple):
    qacc: Vector
    damped: Vector  # qacc, but with the joints' damping taken at the end of an Euler step
    guess: list[Scalar]  # at the next active rows
    unsettled: Number  # 1 if the solver failed, and else 0


def stages(block: Block, qpos: Vector, qvel: Vector) -> Stages:
    model, parameters = block.model, block.parameters
    poses, joints = kinematics = _kinematics.kinematics(model, qpos)
    positions, qvel = _kinematics.coordinates(model, qpos), _kinematics.to_world_axes(model, poses, qvel)
    velocities = _kinematics.link_motions(model, joints, qvel)
    inertias = _inertia.link_inertias(model, parameters.mass_scale, poses)

    bias = _forces.bias(model, parameters.gravity, joints, inertias, qvel)
    on_links = [drag - own for drag, own in zip(_forces.fluid(model, poses, velocities), bias, strict=True)]
    actuator_force, qfrc_actuator = _forces.actuation(model, positions, qvel, block.ctrl)
    force = _kinematics.joint_forces(model, joints, on_links) + qfrc_actuator
    force = force + _forces.springs_and_dampers(model, parameters.damping, positions, qvel)

    limits = list(_constraints.limits(model, parameters, positions, qvel))
    on_planes = _constraints.on_planes(model, parameters, poses, velocities)
    pyramids: list[list[Pyramid]] = [[] for _ in model.links]
    for pair, own in zip(model.on_planes, on_planes, strict=True):
        pyramids[model.link_of_geom(pair.geoms[1])] += own
    problem = Problem(joints, inertias, force, limits, pyramids, _solver.rows_with_weight(limits, pyramids))
    return Stages(kinematics, qvel, velocities, actuator_force, qfrc_actuator, on_planes, problem)


def first_guess(block: Block, qpos: Vector, qvel: Vector) -> list[Array]:
    """That every row is active. So a step depends on no earlier one, even in its rounding."""
    words = len(stages(block, qpos, qvel).problem.has_weight)
    return [jnp.full(block.like.shape, np.uint32(ALL_FLAGS))] * words


def forward(block: Block, qpos: Vector, qvel: Vector, guess: list[Array]) -> Solution:
    model, like = block.model, block.like
    found = stages(block, qpos, qvel)
    scene = (
        _pairs.scene(model, block.parameters, found.kinematics, found.qvel) if model.between_geoms else None
    )
    problem, poses, rows = found.problem, found.kinematics.poses, None

    def needs(kept: Any) -> Any:
        """A dry run of what follows, which shows `stored` what is read from here on."""
        problem, poses, scene = kept
        turned = _kinematics.to_own_axes(model, poses, given_vector([like] * model.mj.nv))
        if scene is not None and not block.is_on_cpu:
            scene = scene._replace(near=[])
        return _solver.needs(model, problem, like), turned, scene

    if scene is not None or guess:
        # Computed here, so that the solver's passes do not repeat it. Poses keep only their rotations.
        poses = [pose._replace(origin=None, position=None, quaternion=None) for pose in poses]
        problem, poses, scene = stored((problem, poses, scene), like, needs)
    if scene is not None:
        rows = (_pairs.of_touching if block.is_on_cpu else _pairs.of_all)(model, scene, like)
    qacc, next_guess, unsettled = _solver.solve(model, problem, rows, guess, like, block.is_differentiated)
    own, damped = (
        _kinematics.to_own_axes(model, poses, each) for each in (qacc, _damped(block, problem, qacc))
    )
    return Solution(own, damped, next_guess, unsettled)


def _damped(block: Block, problem: Problem, qacc: Vector) -> Vector:
    """Solves `(M + h B) x = M qacc`, for what it differs from `qacc` by."""
    model, extra = block.model, block.parameters.damping * float(block.model.mj.opt.timestep)
    if model.is_runge_kutta or not model.enables("EULERDAMP") or all(map(is_zero, extra)):
        return qacc
    matrix = np.diag(exact(model.mj.dof_armature) + extra)
    return qacc - _inertia.accelerations(
        model, problem.joints, lambda link: (problem.inertias[link], zeros(6)), matrix, extra * qacc
    )
