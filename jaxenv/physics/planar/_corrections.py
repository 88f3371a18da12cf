"""Undoing what a step leaves amiss: overlaps with the ground, legs past their stops, and opened hinges."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxenv._util import _axes
from jaxenv._util._trees import select
from jaxenv.ops._sparse import in_any_lane
from jaxenv.physics.planar._bodies import (
    HULL,
    LEAST_BEND,
    LEGS,
    MOST_BEND,
    Body,
    Part,
    Vector,
    heading_at,
    kept,
)
from jaxenv.physics.planar._collision import RESTING, SLOP, TOUCHING, Contact

_MOST_PASSES = 60
_ANGULAR_SLOP = math.radians(2)
_LARGEST_SHIFT, _LARGEST_TURN = 0.2, math.radians(8)  # in one pass

_Poses = list[tuple[Vector, Array]]


class Floor(NamedTuple):
    """A point of a leg that must stay above a line."""

    point: Vector
    normal: Vector
    level: Array  # -inf where the leg does not touch


def floor_of(contact: Contact, centre: Vector, heading: Vector) -> Floor:
    level = contact.normal.dot(centre + contact.point.turned(heading)) - contact.gap
    return Floor(contact.point, contact.normal, kept(jnp.where(contact.gap <= TOUCHING, level, -jnp.inf)))


def corrected(bodies: list[Body], floors: list[list[Floor]], bends: list[Array]) -> tuple[list[Body], Array]:
    """Repeats `corrected_once` until a pass finds nothing amiss, and says whether one did."""

    def placed(poses: _Poses) -> list[Body]:
        return [Body(*pose, body.velocity, body.spin) for pose, body in zip(poses, bodies, strict=True)]

    def once_more(carry: tuple[_Poses, Array]) -> tuple[_Poses, Array]:
        moved, in_place = corrected_once(placed(carry[0]), floors, bends)
        return select(carry[1], carry, ([body[:2] for body in moved], in_place))

    def unless_done(carry: tuple[_Poses, Array], _: None) -> tuple[tuple[_Poses, Array], None]:
        return jax.lax.cond(in_any_lane(~carry[1]), once_more, lambda carry: carry, carry), None

    start = _axes.vary(([body[:2] for body in bodies], jnp.bool_(False)), floors)
    # A scan, unlike a while loop, can be differentiated.
    (poses, in_place), _ = jax.lax.scan(unless_done, start, length=_MOST_PASSES)
    return placed(poses), in_place


def corrected_once(
    bodies: list[Body], floors: list[list[Floor]], bends: list[Array]
) -> tuple[list[Body], Array]:
    """One pass, and whether it found all within the slop. `bends` are those that the step began with."""
    hull, *legs = bodies
    hull_arm, in_place = HULL.arm.turned(heading_at(hull.angle)), jnp.bool_(True)
    for index in (1, 0):  # Box2D's order
        leg, is_clear = _lifted(LEGS[index], legs[index], floors[index])
        hull, leg, is_within = _within_stops(LEGS[index], hull, leg, bends[index])
        hull, legs[index], is_closed = _hinged(LEGS[index], hull, hull_arm, leg)
        in_place = kept(in_place & is_clear & is_within & is_closed)
    return [hull, *legs], in_place


def _lifted(part: Part, leg: Body, floors: Sequence[Floor]) -> tuple[Body, Array]:
    heading, angle, is_clear = heading_at(leg.angle), leg.angle, jnp.bool_(True)
    for point, normal, level in floors:
        offset = point.turned(heading)
        lever = offset.cross(normal)
        gap = normal.dot(leg.centre + offset) + lever * (leg.angle - angle) - level
        shift = jnp.clip(0.2 * (RESTING - gap), 0, _LARGEST_SHIFT)
        leg, is_clear = (
            part.shoved(leg, offset, normal * (shift / part.mobility(lever))),
            is_clear & (gap >= SLOP),
        )
    return leg, is_clear


def _within_stops(part: Part, hull: Body, leg: Body, first_bend: Array) -> tuple[Body, Body, Array]:
    """A stop acts only if the leg was at it when the step began."""
    bend = part.side * (leg.angle - hull.angle)
    under = jnp.where(first_bend <= LEAST_BEND, LEAST_BEND - _ANGULAR_SLOP - bend, 0)
    over = jnp.where(first_bend >= MOST_BEND, bend - MOST_BEND - _ANGULAR_SLOP, 0)
    turn = part.side * (jnp.clip(under, 0, _LARGEST_TURN) - jnp.clip(over, 0, _LARGEST_TURN))
    hulls_share = part.inertia / (part.inertia + HULL.inertia)
    hull = hull._replace(angle=hull.angle - hulls_share * turn)
    return hull, leg._replace(angle=kept(leg.angle + (1 - hulls_share) * turn)), jnp.maximum(under, over) <= 0


def _hinged(part: Part, hull: Body, hull_arm: Vector, leg: Body) -> tuple[Body, Body, Array]:
    arm = part.arm.turned(heading_at(leg.angle))
    opening = (leg.centre - arm) - (hull.centre - hull_arm)
    xx = HULL.mobility(hull_arm.y) + part.mobility(arm.y)
    yy = HULL.mobility(hull_arm.x) + part.mobility(arm.x)
    xy = -hull_arm.x * hull_arm.y * (1 / HULL.inertia) - arm.x * arm.y * (1 / part.inertia)
    determinant = xx * yy - xy * xy
    shove = Vector(
        (yy * opening.x - xy * opening.y) / determinant, (xx * opening.y - xy * opening.x) / determinant
    )
    hull, leg = HULL.shoved(hull, hull_arm * -1, shove), part.shoved(leg, arm * -1, shove * -1)
    return hull, leg, opening.dot(opening) <= SLOP**2
