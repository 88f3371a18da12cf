"""Vectors, rotations and spatial vectors of `Scalar`s. A spatial vector has its angular part first."""

from typing import Any

import numpy as np

from jaxenv.physics.rigid._scalars import Number, Vector, sqrt, vector, where

TINY = 1e-15  # MuJoCo's mjMINVAL


def exact(values: Any) -> Vector:
    """Constants, without the rounding errors that would hide their zeros and ones."""
    values = np.asarray(values, float)
    nearest = np.clip(np.round(values), -1, 1)
    return np.where(np.abs(values - nearest) < 1e-14, nearest, values).astype(object)


def zeros(*shape: int) -> Vector:
    return exact(np.zeros(shape))


def identity() -> Vector:
    return exact(np.eye(3))


def cross(a: Vector, b: Vector) -> Vector:
    return vector([a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]])


def skew(a: Vector) -> Vector:
    """The matrix of `cross(a, ...)`."""
    return vector([[0.0, -a[2], a[1]], [a[2], 0.0, -a[0]], [-a[1], a[0], 0.0]])


def symmetric(matrix: Vector) -> Vector:
    """A matrix known to be symmetric, of which only half is then computed."""
    return np.where(np.tri(len(matrix), dtype=bool), matrix, matrix.T)


def normalised(a: Vector, otherwise: Vector, shortest: float = TINY) -> Vector:
    squared = a @ a
    is_short = squared < shortest**2
    return where(is_short, otherwise, a * (1 / sqrt(where(is_short, 1.0, squared))))


def rotation_about(axis: Vector, sine: Number, cosine: Number) -> Vector:
    along = np.outer(axis, axis)
    return along + (identity() - along) * cosine + skew(axis) * sine


def rotation_of(quaternion: Vector) -> Vector:
    w, v = quaternion[0], quaternion[1:]
    return identity() + 2 * (skew(v) * w + skew(v) @ skew(v))


def quaternion_product(a: Vector, b: Vector) -> Vector:
    return vector([a[0] * b[0] - a[1:] @ b[1:], *(b[1:] * a[0] + a[1:] * b[0] + cross(a[1:], b[1:]))])


def spatial(angular: Vector, linear: Vector) -> Vector:
    return np.concatenate([angular, linear])


def at_point(motion: Vector, point: Vector) -> Vector:
    """The linear part of a spatial velocity or acceleration, at another point than the origin."""
    return motion[3:] + cross(motion[:3], point)


def motion_at(motion: Vector, point: Vector) -> Vector:
    return spatial(motion[:3], at_point(motion, point))


def wrench(force: Vector, point: Vector) -> Vector:
    return spatial(cross(point, force), force)


def force_from(force: Vector, point: Vector) -> Vector:
    """A spatial force about the origin, from one about `point`."""
    return spatial(force[:3] + cross(point, force[3:]), force[3:])


def inertia_from(inertia: Vector, point: Vector) -> Vector:
    """A spatial inertia about the origin, from one about `point`."""
    arm, mass = skew(point), inertia[3:, 3:]
    moment = inertia[:3, 3:] + arm @ mass
    turning = inertia[:3, :3] + arm @ inertia[3:, :3] + moment @ arm.T
    return np.block([[symmetric(turning), moment], [moment.T, mass]])


def point_inertia(mass: Vector, point: Vector) -> Vector:
    """The spatial inertia of a point whose `mass`, a 3 by 3 matrix, may differ by direction."""
    return inertia_from(np.block([[zeros(3, 6)], [zeros(3, 3), mass]]), point)
