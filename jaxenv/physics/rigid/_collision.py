"""Collision detection between planes, spheres and capsules."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from jaxenv.physics.rigid._algebra import TINY, cross, exact, identity, normalised, zeros
from jaxenv.physics.rigid._kinematics import Pose
from jaxenv.physics.rigid._model import CAPSULE, Model, Pair
from jaxenv.physics.rigid._scalars import Number, Vector, at_least, clip, is_zero, sqrt, vector, where

_X, _Y, _Z = identity()


class Capsule(NamedTuple):
    """A sphere is one of no length."""

    centre: Vector
    axis: Vector
    half_length: Number
    radius: Number


class Contact(NamedTuple):
    distance: Number  # below 0 where the geoms overlap
    point: Vector  # midway between the surfaces
    frame: Vector  # (3, 3): the normal and two tangents


def capsule(model: Model, geom: int, poses: list[Pose]) -> Capsule:
    pose, (radius, half_length, _) = poses[model.link_of_geom(geom)], model.mj.geom_size[geom].tolist()
    axis = pose.rotation @ exact(model.rest.geom_xmat[geom, 2::3])
    is_long = model.mj.geom_type[geom] == CAPSULE
    return Capsule(pose.point(model.rest.geom_xpos[geom]), axis, half_length * is_long, radius)


def with_plane(model: Model, pair: Pair, poses: list[Pose]) -> Iterator[Contact]:
    """One for a sphere, and one at each end of a capsule, with the first tangent along the capsule.

    Their points are measured from the link's anchor.
    """
    (plane, geom), rest = pair.geoms, model.rest
    pose, shape = poses[model.link_of_geom(geom)], capsule(model, geom, poses)
    normal = exact(rest.geom_xmat[plane, 2::3])
    frame, reach = frame_of(normal), rest.geom_xmat[geom, 2::3] * shape.half_length
    if shape.half_length:
        along = exact(np.eye(3) - np.outer(normal, normal)) @ shape.axis
        varying = [not is_zero(part) for part in along]
        # A friction pyramid is the same both ways, so a capsule that keeps to one line has a fixed one.
        tangent = exact(varying) if sum(varying) == 1 else normalised(along, _X)
        frame = vector([normal, tangent, cross(normal, tangent)])
    height = normal @ (pose.origin - exact(rest.geom_xpos[plane]) + pose.position)
    for end in (1, -1) if shape.half_length else (0,):
        centre = pose.arm(rest.geom_xpos[geom] + end * reach)
        distance = normal @ centre + (height - shape.radius)
        yield Contact(distance, centre - normal * (shape.radius + distance / 2), frame)


def nearest_points(one: Capsule, other: Capsule) -> tuple[Vector, Vector]:
    """The point on the first one's axis, and the way from there to the nearest on the other's."""
    apart = other.centre - one.centre
    if is_zero(one.half_length):
        first, second = 0.0, clip(-(other.axis @ apart), -other.half_length, other.half_length)
    elif is_zero(other.half_length):
        first, second = clip(one.axis @ apart, -one.half_length, one.half_length), 0.0
    else:
        cosine, on_one, on_other = one.axis @ other.axis, one.axis @ apart, other.axis @ apart
        first = (on_one - cosine * on_other) / at_least(1 - cosine * cosine, TINY)
        first = clip(first, -one.half_length, one.half_length)
        second = clip(cosine * first - on_other, -other.half_length, other.half_length)
        first = clip(cosine * second + on_one, -one.half_length, one.half_length)
    return one.centre + one.axis * first, apart + other.axis * second - one.axis * first


def are_near(one: Capsule, other: Capsule, margin: float) -> Number:
    _, way = nearest_points(one, other)
    return way @ way < (one.radius + other.radius + margin) ** 2


def between(one: Capsule, other: Capsule, rounding: float) -> Contact:
    """Axes that come within `rounding` of each other cross, and are pushed apart at right angles to both."""
    start, way = nearest_points(one, other)
    normal = normalised(way, normalised(cross(one.axis, other.axis), _X), rounding)
    distance = sqrt(at_least(way @ way, TINY**2)) - one.radius - other.radius
    return Contact(distance, start + normal * (one.radius + distance / 2), frame_of(normal))


def frame_of(normal: Vector) -> Vector:
    """MuJoCo's choice of tangents."""
    guide = where(abs(normal[1]) < 0.5, _Y, _Z)
    tangent = normalised(guide - normal * (normal @ guide), zeros(3))
    return vector([normal, tangent, cross(normal, tangent)])
