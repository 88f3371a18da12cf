"""Inertia: that of each link, the composite rigid body algorithm, and solving with the joint-space matrix."""

from collections.abc import Callable, Iterator

import numpy as np
from jax import Array, lax

from jaxenv.ops import computed_once
from jaxenv.physics.rigid import _algebra
from jaxenv.physics.rigid._algebra import TINY, exact, identity, point_inertia, symmetric, zeros
from jaxenv.physics.rigid._kinematics import Joints, Pose
from jaxenv.physics.rigid._model import WORLD, Model
from jaxenv.physics.rigid._scalars import Number, Vector, at_least, is_zero

Loads = Callable[[int], tuple[Vector, Vector]]  # from a link to a spatial inertia and a spatial force


def inertia_of(model: Model, bodies: list[int], mass_scale: Vector, pose: Pose) -> Vector:
    """(6, 6): the spatial inertia of some bodies of one link, about its anchor."""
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
    inertia = point_inertia(identity() * mass, pose.rotation @ centre)
    # What is the same about every axis need not be turned.
    even = identity() * about_centre[1, 1]
    inertia[:3, :3] += even + symmetric(pose.rotation @ (about_centre - even) @ pose.rotation.T)
    return inertia


def link_inertias(model: Model, mass_scale: Vector, poses: list[Pose]) -> list[Vector]:
    bodies = (np.flatnonzero(np.equal(model.link_of, link)).tolist() for link in range(len(model.links)))
    return [inertia_of(model, own, mass_scale, pose) for own, pose in zip(bodies, poses, strict=False)]


def accelerations(model: Model, joints: Joints, loads: Loads, matrix: Vector, force: Vector) -> Vector:
    """Solves `(M + matrix) x = force + f`, where `loads` gives each link's part of M and f.

    Each row is eliminated as soon as it is whole. That is MuJoCo's LᵀDL factorisation, which fills in none of
    a tree's zeros.
    """
    matrix, force = matrix.copy(), force.copy()
    for dof in add_links(model, joints, loads, matrix, force):
        _eliminate(matrix, force, dof)
    for dof in range(1, len(force)):
        force[dof] -= matrix[dof, :dof] @ force[:dof]
    return force


def add_links(model: Model, joints: Joints, loads: Loads, matrix: Vector, force: Vector) -> Iterator[int]:
    """The composite rigid body algorithm. Adds to the lower half of `matrix`, yielding each row done."""
    (motions, offsets), carried = joints, [(zeros(6, 6), zeros(6))] * len(model.links)
    for index, link in reversed(list(enumerate(model.links))):
        inertia, push = map(np.add, loads(index), carried[index])
        if link.parent != WORLD:
            passed = _algebra.inertia_from(inertia, offsets[index]), _algebra.force_from(push, offsets[index])
            carried[link.parent] = passed[0] + carried[link.parent][0], passed[1] + carried[link.parent][1]
        for dof in reversed(link.dofs):
            needed = inertia @ motions[dof]
            for above in model.chain(index):
                columns = [other for other in model.links[above].dofs if other <= dof]
                matrix[dof, columns] += motions[columns] @ needed
                needed = _algebra.force_from(needed, offsets[above])
            force[dof] += motions[dof] @ push
            yield dof


def _eliminate(matrix: Vector, force: Vector, dof: int) -> None:
    """Takes the last unknown out of the earlier equations, and scales its own to a diagonal of 1."""
    row, inverse = matrix[dof, :dof].copy(), 1 / matrix[dof, dof]
    force[dof] *= inverse
    for other in range(dof):
        if not is_zero(row[other]):
            matrix[dof, other] = row[other] * inverse
            matrix[other, : other + 1] -= row[: other + 1] * matrix[dof, other]
            force[other] -= row[other] * force[dof]


def solve_dense(columns: list[Array]) -> list[Array]:
    """By LDLᵀ, on arrays. A column has a matrix's entries from the diagonal down, and then the force."""

    def entry(column: Array, row: int) -> Array:
        return lax.index_in_dim(column, row, keepdims=False)

    def kept(array: Array) -> Array:
        """Or XLA would repeat its arithmetic in all that follows. Only a GPU heeds the barrier."""
        return lax.optimization_barrier(computed_once(array))

    factor: list[Array] = []  # the columns of L
    scaled: list[Array] = []  # those of L D
    for index, column in enumerate(columns):
        for place, (unit, whole) in enumerate(zip(factor, scaled, strict=True)):
            column = column - lax.slice_in_dim(whole, index - place, None) * entry(unit, index - place)
        scaled.append(kept(column))
        factor.append(scaled[-1] / entry(scaled[-1], 0))
    solution: list[Array] = []
    for column in reversed(factor):
        known = sum(entry(column, 1 + place) * rate for place, rate in enumerate(solution))
        solution.insert(0, kept(entry(column, -1) - known))
    return solution
