"""Kinematics: where the links are, and how each degree of freedom moves them.

Everything has the world's axes, a free joint's rotations too: `to_world_axes` and `to_own_axes` convert
MuJoCo's. Points are measured from the origin of their tree, which moves with it. A link's spatial vectors and
inertia are taken about its own anchor. About the tree's origin, a light foot's inertia would be a small
difference of large terms, of which float32 keeps too few digits.
"""

from typing import Any, NamedTuple

import numpy as np

from jaxenv.physics.rigid import _algebra
from jaxenv.physics.rigid._algebra import exact, identity, spatial, zeros
from jaxenv.physics.rigid._model import FREE, HINGE, WORLD, Model
from jaxenv.physics.rigid._scalars import Vector, sincos, vector

UNTURNED = exact([1, 0, 0, 0])


class Pose(NamedTuple):
    origin: Vector  # of its tree, in the world
    position: Vector  # of its anchor
    rotation: Vector  # from rest
    quaternion: Vector  # the same
    anchor: Vector  # in the world, at rest

    def arm(self, at_rest: Any) -> Vector:
        """The way from the anchor to a point of the link, given where in the world that is at rest."""
        return self.rotation @ exact(at_rest - self.anchor)

    def point(self, at_rest: Any) -> Vector:
        return self.position + self.arm(at_rest)


class Joints(NamedTuple):
    motions: Vector  # (nv, 6): the spatial velocity that a unit of each degree of freedom gives its link
    offsets: Vector  # (links, 3): the way to each one's anchor from its parent's


class Kinematics(NamedTuple):
    poses: list[Pose]  # for each link, and last the world's
    joints: Joints


def kinematics(model: Model, qpos: Vector) -> Kinematics:
    poses = [Pose(zeros(3), zeros(3), identity(), UNTURNED, zeros(3))] * (len(model.links) + 1)
    motions, offsets = zeros(model.mj.nv, 6), zeros(len(model.links), 3)
    for index, link in enumerate(model.links):
        if link.kind == FREE:
            turn = _algebra.normalised(qpos[link.qpos + 3 : link.qpos + 7], UNTURNED)
            origin = qpos[link.qpos : link.qpos + 3]
            poses[index] = Pose(origin, zeros(3), _algebra.rotation_of(turn), turn, link.anchor)
            motions[link.dofs] = exact(np.roll(np.eye(6), 3, 0))
            continue
        parent, amount = poses[link.parent], qpos[link.qpos] - float(model.mj.qpos0[link.qpos])
        origin, position, rotation, quaternion, _ = parent
        offset, axis = parent.arm(link.anchor), rotation @ link.axis
        if link.kind != HINGE:
            offset = offset + axis * amount
        if index <= link.root:  # nothing above it turns
            origin = origin + offset
        else:
            position, offsets[index] = position + offset, offset
        if link.kind == HINGE:
            rotation = rotation @ _algebra.rotation_about(link.axis, *sincos(amount))
            sine, cosine = sincos(amount / 2)
            quaternion = _algebra.quaternion_product(quaternion, vector([cosine, *(link.axis * sine)]))
        poses[index] = Pose(origin, position, rotation, quaternion, link.anchor)
        motions[link.dofs] = spatial(axis, zeros(3)) if link.kind == HINGE else spatial(zeros(3), axis)
    return Kinematics(poses, Joints(motions, offsets))


def link_motions(model: Model, joints: Joints, rates: Vector) -> list[Vector]:
    """Each link's spatial velocity, and last the world's, from the joints'. Accelerations go alike."""
    found = [zeros(6)] * (len(model.links) + 1)
    for index, link in enumerate(model.links):
        carried = _algebra.motion_at(found[link.parent], joints.offsets[index])
        found[index] = carried + rates[link.dofs] @ joints.motions[link.dofs]
    return found


def joint_forces(model: Model, joints: Joints, forces: list[Vector]) -> Vector:
    """What spatial forces on the links amount to in the joints."""
    carried, found = [*forces, zeros(6)], zeros(model.mj.nv)
    for index, link in reversed(list(enumerate(model.links))):
        found[link.dofs] = joints.motions[link.dofs] @ carried[index]
        if link.parent != WORLD:
            passed = _algebra.force_from(carried[index], joints.offsets[index])
            carried[link.parent] = carried[link.parent] + passed
    return found


def to_world_axes(model: Model, poses: list[Pose], rates: Vector) -> Vector:
    return _turned(model, [pose.rotation for pose in poses], rates)


def to_own_axes(model: Model, poses: list[Pose], rates: Vector) -> Vector:
    return _turned(model, [pose.rotation.T for pose in poses], rates)


def _turned(model: Model, rotations: list[Vector], rates: Vector) -> Vector:
    rates = rates.copy()
    for link, rotation in zip(model.links, rotations, strict=False):
        if link.kind == FREE:
            rates[link.dofs[3:]] = rotation @ rates[link.dofs[3:]]
    return rates


def coordinates(model: Model, qpos: Vector) -> Vector:
    """(nv,): each slide's and hinge's position, and 0 for a free joint's degrees of freedom."""
    return vector(0.0 if link.kind == FREE else qpos[link.qpos] for link in model.links for _ in link.dofs)
