"""Rigid bodies in the plane, and the three that make up the lander. Units are SI."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array

from jaxenv import fastmath
from jaxenv.ops._fusion import computed_once

DT = 1 / 50
PIXEL = 1 / 30  # Gymnasium gives lengths in these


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
    """What is fixed about a body. All three hinge on one point, the pivot."""

    mass: float
    inertia: float  # about the centre
    arm: Vector  # from the pivot to the centre, in the body's own axes
    radius: float  # from the centre to the farthest corner
    side: int = 0  # 1 for the leg on the right, which bends anticlockwise, and -1 for the other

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


def kept(tree: Any) -> Any:
    """`tree`, with each array computed once for all its uses."""
    return jax.tree.map(computed_once, tree)


def _solid(corners: tuple[Vector, ...], density: float) -> Part:
    """A polygon around the pivot, as the sum of the triangles between the pivot and its sides."""
    first = np.array(corners)
    second = np.roll(first, -1, axis=0)
    masses = density * (first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]) / 2
    centre = masses @ (first + second) / 3 / masses.sum()
    about_pivot = masses @ (first**2 + first * second + second**2).sum(1) / 6
    inertia, radius = about_pivot - masses.sum() * centre @ centre, np.hypot(*(first - centre).T).max()
    return Part(float(masses.sum()), float(inertia), Vector(*centre.tolist()), float(radius))


# Anticlockwise, from the pivot.
HULL_CORNERS = tuple(
    Vector(*pixels) * PIXEL for pixels in ((-14, 17), (-17, 0), (-17, -10), (17, -10), (17, 0), (14, 17))
)
HULL = _solid(HULL_CORNERS, density=5)

LEG_HALF_SIZE = Vector(2, 8) * PIXEL
_LEG_MASS, _LEG_RADIUS = 4 * LEG_HALF_SIZE.x * LEG_HALF_SIZE.y, LEG_HALF_SIZE.dot(LEG_HALF_SIZE) ** 0.5
LEGS = tuple(
    Part(_LEG_MASS, _LEG_MASS * _LEG_RADIUS**2 / 3, Vector(20 * side, -18) * PIXEL, _LEG_RADIUS, side)
    for side in (1, -1)
)
PARTS = (HULL, *LEGS)

# A leg's bend is its angle from the hull, outwards. Its spring is a motor that lessens the bend.
LEAST_BEND, MOST_BEND = 0.35, 0.85  # Gymnasium counts from the 0.05 that a leg is built at
SPRING_SPEED, SPRING_TORQUE = 0.3, 40.0
FRICTION = (0.1 * 0.2) ** 0.5  # Box2D's mean of the ground's and a leg's


def bends_of(bodies: Sequence[Body]) -> list[Array]:
    return [part.side * (leg.angle - bodies[0].angle) for part, leg in zip(LEGS, bodies[1:], strict=True)]
