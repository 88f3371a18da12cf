"""Inertia: that of each link, the composite rigid body algorithm, and solving with the joint-space matrix."""

from collections.abc import Callable
from typing import Any

import numpy as np

from jaxenv.physics.rigid._algebra import TINY, exact, identity, point_inertia, symmetric, zeros
from jaxenv.physics.rigid._kinematics import Pose
from jaxenv.physics.rigid._model import WORLD, Model
from jaxenv.physics.rigid._scalars import Number, Vector, at_least, is_zero


def inertia_of(model: Model, bodies: list[int], mass_scale: Vector, pose: Pose) -> Vector:
    """(6, 6): the spatial inertia of some bodies of one link."""
    mj, rest = model.mj, model.rest
    masses = [mass_scale[body] * float(mj.body_mass[body]) for body in bodies]
    places = [exact(rest.xipos[body] - pose.anchor) for body in bodies]
    mass: Number = sum(masses)
    centre, about_centre = zeros(3), zeros(3, 3)
    for part, place in zip(masses, places, strict=True):
        centre = centre + place * (1.0 if len(bodies) == 1 else part / at_least(mass, TINY))
    for body, part, place in zip(bodies, masses, places, strict=True):
        axes = rest.ximat[body].reshape(3, 3)
        about_centre = about_centre + exact(axes * mj.body_inertia[body] @ axes.T) * mass_scale[body]
        about_centre = about_centre + point_inertia(identity() * part, place - centre)[:3, :3]
    inertia = point_inertia(identity() * mass, pose.position + pose.rotation @ centre)
    # What is the same about every axis need not be turned.
    even = identity() * about_centre[1, 1]
    inertia[:3, :3] += even + symmetric(pose.rotation @ (about_centre - even) @ pose.rotation.T)
    return inertia


def link_inertias(model: Model, mass_scale: Vector, poses: list[Pose]) -> list[Vector]:
    bodies = (np.flatnonzero(np.equal(model.link_of, link)).tolist() for link in range(len(model.links)))
    return [inertia_of(model, own, mass_scale, pose) for own, pose in zip(bodies, poses, strict=False)]


def accelerations(
    model: Model,
    motions: Vector,
    loads: Callable[[int], tuple[Vector, Vector]],
    matrix: Vector,
    force: Vector,
) -> Vector:
    """Solves `(M + matrix) x = force + f`. `loads` gives each link's part of M and f, as spatial ones.

    M comes from the composite rigid body algorithm, from the leaves up, and each row is eliminated as soon as
    it is whole. That is MuJoCo's LᵀDL factorisation, which fills in none of a tree's zeros.
    """
    matrix, force = matrix.copy(), force.copy()
    carried: dict[int, tuple[Any, Any]] = {}
    for index, link in reversed(list(enumerate(model.links))):
        inertia, push = (
            own + below for own, below in zip(loads(index), carried.get(index, (0, 0)), strict=True)
        )
        if link.parent != WORLD:
            so_far = carried.get(link.parent, (0, 0))
            carried[link.parent] = inertia + so_far[0], push + so_far[1]
        above = [dof for other in model.chain(index) for dof in model.links[other].dofs]
        for dof in reversed(link.dofs):
            columns = [other for other in above if other <= dof]
            matrix[dof, columns] += motions[columns] @ (inertia @ motions[dof])
            force[dof] += motions[dof] @ push
            _eliminate(matrix, force, dof)
    for dof in range(len(force)):
        force[dof] -= matrix[dof, :dof] @ force[:dof] if dof else 0
    return force


def _eliminate(matrix: Vector, force: Vector, dof: int) -> None:
    """Takes the last unknown out of the earlier equations, and scales its own to a diagonal of 1."""
    row, inverse = matrix[dof, :dof].copy(), 1 / matrix[dof, dof]
    force[dof] *= inverse
    for other in range(dof):
        if not is_zero(row[other]):
            matrix[dof, other] = row[other] * inverse
            matrix[other, : other + 1] -= row[: other + 1] * matrix[dof, other]
            force[other] -= row[other] * force[dof]
