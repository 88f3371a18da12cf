"""Rigid bodies in the plane, and the model that a task builds from them. Units are SI."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from jax import Array

from jaxenv import fastmath


class Vector(NamedTuple):
    """Two scalars, which vectorise over a batch where an array of two does not."""

    x: Any
    y: Any

    def __add__(self, other: "Vector") -> "Vector":  # type: ignore[override]
        return Vector(self.x + other.x, self.y + other.y)

    def __sub__(self, other: "Vector") -> "Vector":
        return Vector(self.x - other.x, self.y - other.y)

    def __mul__(self, factor: Any) -> "Vector":
        return Vector(self.x * factor, self.y * factor)

    def dot(self, other: "Vector") -> Any:
        return self.x * other.x + self.y * other.y

    def cross(self, other: "Vector") -> Any:
        return self.x * other.y - self.y * other.x

    def left(self) -> "Vector":
        """Turned a quarter anticlockwise."""
        return Vector(-self.y, self.x)

    def turned(self, heading: "Vector") -> "Vector":
        """From a body's own axes to the world's."""
        return heading * self.x + heading.left() * self.y

    def turned_back(self, heading: "Vector") -> "Vector":
        return Vector(heading.dot(self), heading.cross(self))


def heading_at(angle: Any) -> Vector:
    """Where the x axis of a body at `angle` points."""
    sin, cos = fastmath.sincos(angle)
    return Vector(cos, sin)


class Body(NamedTuple):
    centre: Vector  # of mass
    angle: Array  # anticlockwise, and never wrapped
    velocity: Vector
    spin: Array

    def after(self, seconds: Any) -> "Body":
        return self._replace(
            centre=self.centre + self.velocity * seconds, angle=self.angle + self.spin * seconds
        )


class Part(NamedTuple):
    """What is fixed about a body. All of a model's hinge on one point, the pivot."""

    mass: float
    inertia: float  # about the centre
    arm: Vector  # from the pivot to the centre, in the body's own axes
    radius: float  # from the centre to the farthest corner

    @property
    def inertia_about_pivot(self) -> float:
        return self.inertia + self.mass * self.arm.dot(self.arm)

    def mobility(self, lever: Any) -> Any:
        """The speed that a unit impulse gives the point that it strikes, `lever` off centre."""
        return 1 / self.mass + lever * lever * (1 / self.inertia)

    def struck(self, body: Body, offset: Vector, impulse: Vector) -> Body:
        return body._replace(
            velocity=body.velocity + impulse * (1 / self.mass),
            spin=body.spin + offset.cross(impulse) * (1 / self.inertia),
        )

    def shoved(self, body: Body, offset: Vector, shove: Vector) -> Body:
        """As `struck`, but it changes the position and leaves the velocity."""
        return body._replace(
            centre=body.centre + shove * (1 / self.mass),
            angle=body.angle + offset.cross(shove) * (1 / self.inertia),
        )


def polygon(corners: tuple[Vector, ...], density: float) -> Part:
    """From corners anticlockwise around the pivot, as the sum of the triangles between it and the sides."""
    first = np.array(corners)
    second = np.roll(first, -1, axis=0)
    masses = density * (first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]) / 2
    centre = masses @ (first + second) / 3 / masses.sum()
    about_pivot = masses @ (first**2 + first * second + second**2).sum(1) / 6
    inertia, radius = about_pivot - masses.sum() * centre @ centre, np.hypot(*(first - centre).T).max()
    return Part(float(masses.sum()), float(inertia), Vector(*centre.tolist()), float(radius))


def box(half_size: Vector, arm: Vector, density: float) -> Part:
    mass, radius = 4 * half_size.x * half_size.y * density, half_size.dot(half_size) ** 0.5
    return Part(mass, mass * radius**2 / 3, arm, radius)


class Joint(NamedTuple):
    """A revolute joint at the pivot. Its bend is the limb's angle from the trunk; its motor lessens that."""

    side: int  # 1 if it bends anticlockwise, and -1 if clockwise
    least_bend: float  # the two stops
    most_bend: float
    motor_speed: float
    motor_torque: float

    def bend(self, trunk: Body, limb: Body) -> Array:
        return self.side * (limb.angle - trunk.angle)


class Limb(NamedTuple):
    """A box on a joint."""

    part: Part
    half_size: Vector
    joint: Joint


class Model(NamedTuple):
    """A convex trunk, with limbs that stand on the ground. The trunk's own contact is only reported."""

    trunk: Part
    corners: tuple[Vector, ...]  # the trunk's, anticlockwise around the pivot
    limbs: tuple[Limb, ...]
    friction: float  # of a limb on the ground
    edge_width: float  # between the ground's heights; more than twice a body's radius
    dt: float

    @property
    def parts(self) -> list[Part]:
        return [self.trunk, *(limb.part for limb in self.limbs)]

    def bends(self, bodies: Sequence[Body]) -> list[Array]:
        return [limb.joint.bend(bodies[0], body) for limb, body in zip(self.limbs, bodies[1:], strict=True)]
