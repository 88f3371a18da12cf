"""One step of the lander's physics, in the stages and with the margins of Box2D 2.3.

Contacts are found, velocities constrained and bodies moved. Then overlaps and opened hinges are corrected,
and a leg that went into the ground is taken back to where it struck.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxenv import _sparse
from jaxenv._trees import select
from jaxenv.envs.box2d import _impulses
from jaxenv.envs.box2d._bodies import (
    DT,
    FRICTION,
    HULL,
    LEAST_BEND,
    LEGS,
    MOST_BEND,
    Body,
    Part,
    Vector,
    for_both,
    heading_at,
    kept,
)
from jaxenv.envs.box2d._collision import (
    TOUCHING,
    Contact,
    Edge,
    Nearness,
    nearness,
    edges_near,
    hull_gap,
    lowest_corner,
)

_SLOP, _ANGULAR_SLOP = 0.005, math.radians(2)  # errors that are left alone
_RESTING = TOUCHING - _SLOP  # the gap that corrections aim for
_STRIKING = 1.25 * _SLOP  # a gap that closes to this within a step is an impact
_CORRECTIONS = 60  # passes at most
_LARGEST_SHIFT, _LARGEST_TURN = 0.2, math.radians(8)  # in one of them
_STILL_SPEED, _STILL_SPIN = 0.01, math.radians(2)


class Stepped(NamedTuple):
    bodies: list[Body]  # the hull first
    impulses: Any  # of the springs and contacts
    touches: list[tuple[Array, ...]]  # for each leg and each edge near it, as the step began
    strikes: list[tuple[Array, ...]]  # likewise, during the step
    crashed: Array  # the hull met the ground, which does not stop it
    still: Array
    in_place: Array  # no overlap or opened hinge is left


class _Footing(NamedTuple):
    edges: Sequence[Edge]
    nearnesses: Sequence[Nearness]


class _Plane(NamedTuple):
    """A contact as the corrections see it: a point of a leg that must stay above a line."""

    point: Vector
    normal: Vector
    level: Array  # -inf where the leg does not touch


@jax.jit
def step(terrain: Array, bodies: list[Body], impulses: Any) -> Stepped:
    """From bodies whose velocities already hold the step's forces, and the impulses of the step before."""
    hull, *legs = bodies
    headings = [heading_at(body.angle) for body in bodies]
    footings = for_both(functools.partial(_footing, terrain), [leg.centre for leg in legs], headings[1:])
    contacts = [_two_contacts(*footing.nearnesses) for footing in footings]
    constrained, impulses = _impulses.constrained(bodies, headings, contacts, impulses)
    moved = [body.after(DT) for body in constrained]
    still = [
        (body.velocity.dot(body.velocity) <= _STILL_SPEED**2) & (jnp.abs(body.spin) <= _STILL_SPIN) for body in moved
    ]

    planes = [
        [_plane(contact, leg.centre, heading) for contact in own]
        for leg, heading, own in zip(legs, headings[1:], contacts, strict=True)
    ]
    bends = [part.side * (leg.angle - hull.angle) for part, leg in zip(LEGS, legs, strict=True)]
    moved, in_place = _corrected(moved, planes, kept(bends))

    struck = for_both(_with_impact, legs, moved[1:], footings)
    first_gap, last_gap = for_both(functools.partial(hull_gap, edges_near(terrain, hull.centre.x)), [hull, moved[0]])
    return Stepped(
        [moved[0], *(leg for leg, _ in struck)],
        impulses,
        [tuple(near.nearer.gap <= TOUCHING for near in footing.nearnesses) for footing in footings],
        [strikes for _, strikes in struck],
        (first_gap <= TOUCHING) | (last_gap < _STRIKING),
        still[0] & still[1] & still[2],
        in_place,
    )


def _footing(terrain: Array, centre: Vector, heading: Vector) -> _Footing:
    edges = edges_near(terrain, centre.x)
    return _Footing(edges, [nearness(edge, centre, heading) for edge in edges])


def _two_contacts(even: Nearness, odd: Nearness) -> list[Contact]:
    """A leg's nearest point to each edge. In place of an edge that it does not touch, the other's second."""
    return [
        select(own.nearer.gap <= TOUCHING, own.nearer, other.farther) for own, other in ((even, odd), (odd, even))
    ]


def _plane(contact: Contact, centre: Vector, heading: Vector) -> _Plane:
    level = contact.normal.dot(centre + contact.point.turned(heading)) - contact.gap
    return _Plane(contact.point, contact.normal, kept(jnp.where(contact.gap <= TOUCHING, level, -jnp.inf)))


def _corrected(bodies: list[Body], planes: list[list[_Plane]], bends: list[Array]) -> tuple[list[Body], Array]:
    """Corrects until a pass finds nothing amiss. The first one does, unless a leg has just struck the ground."""

    def one_pass(poses: Any) -> tuple[Any, Array]:
        hull, *legs = (body._replace(centre=centre, angle=angle) for body, (centre, angle) in zip(bodies, poses))
        in_place = jnp.bool_(True)
        hull_arm = HULL.arm.turned(heading_at(hull.angle))
        for index in (1, 0):  # Box2D's order
            part = LEGS[index]
            leg, is_clear = _lifted(part, legs[index], planes[index])
            hull, leg, is_within = _within_stops(part, hull, leg, bends[index])
            hull, legs[index], is_closed = _hinged(part, hull, hull_arm, leg)
            in_place = kept(in_place & is_clear & is_within & is_closed)
        return [(body.centre, body.angle) for body in (hull, *legs)], in_place

    def unless_in_place(carry: tuple[Any, Array], _: None) -> tuple[tuple[Any, Array], None]:
        return select(carry[1], carry, one_pass(carry[0])), None

    first = kept(one_pass([(body.centre, body.angle) for body in bodies]))
    poses, in_place = _sparse.select_computed(
        ~first[1], lambda: jax.lax.scan(unless_in_place, first, length=_CORRECTIONS - 1)[0], first, rounds_for_all=16
    )
    return [body._replace(centre=centre, angle=angle) for body, (centre, angle) in zip(bodies, poses)], in_place


def _lifted(part: Part, leg: Body, planes: Sequence[_Plane]) -> tuple[Body, Array]:
    heading, angle, is_clear = heading_at(leg.angle), leg.angle, jnp.bool_(True)
    for point, normal, level in planes:
        offset = point.turned(heading)
        lever = offset.cross(normal)
        gap = normal.dot(leg.centre + offset) + lever * (leg.angle - angle) - level
        shift = jnp.clip(0.2 * (_RESTING - gap), 0, _LARGEST_SHIFT)
        leg, is_clear = part.shoved(leg, offset, normal * (shift / part.mobility(lever))), is_clear & (gap >= _SLOP)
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
    shove = Vector((yy * opening.x - xy * opening.y) / determinant, (xx * opening.y - xy * opening.x) / determinant)
    hull, leg = HULL.shoved(hull, hull_arm * -1, shove), part.shoved(leg, arm * -1, shove * -1)
    return hull, leg, opening.dot(opening) <= _SLOP**2


def _with_impact(start: Body, end: Body, footing: _Footing) -> tuple[Body, tuple[Array, ...]]:
    """The leg, stopped where it first strikes the ground, and which edges it strikes.

    As in Box2D, the hull knows nothing of it until the next step closes the hinge.
    """
    first_heading, last_heading = heading_at(start.angle), heading_at(end.angle)

    def crossing(normal: Vector, level: Array) -> Array:
        """The share of the step after which the leg reaches a line, or 1."""
        corner = lowest_corner(normal.turned_back(last_heading))
        first = normal.dot(start.centre + corner.turned(first_heading)) - level
        last = normal.dot(end.centre + corner.turned(last_heading)) - level
        return jnp.where(last < _STRIKING, jnp.clip((first - _SLOP) / jnp.maximum(first - last, 1e-9), 0, 0.999), 1)

    def at(share: Array) -> Body:
        centre = start.centre + (end.centre - start.centre) * share
        return end._replace(centre=centre, angle=start.angle + (end.angle - start.angle) * share)

    def impact(edge: Edge, near: Nearness) -> tuple[Array, Contact, Vector]:
        # Both lines part the leg from the edge, so it must cross both.
        normal = near.nearer.normal
        lowest = start.centre + lowest_corner(normal.turned_back(first_heading)).turned(first_heading)
        lines = (edge.normal, edge.normal.dot(edge.left)), (normal, normal.dot(lowest) - near.gap)
        share = kept(jnp.maximum(*(crossing(*line) for line in lines)))
        leg = at(share)
        heading = heading_at(leg.angle)
        contact = nearness(edge, leg.centre, heading).nearer
        return jnp.where((near.gap > 0) & (contact.gap <= TOUCHING), share, 1), contact, heading

    impacts = for_both(impact, *footing)
    share, contact, heading = select(impacts[0][0] <= impacts[1][0], *impacts)
    leg = _bounced(LEGS[0], at(share), contact, contact.point.turned(heading)).after((1 - share) * DT)
    return select(share < 1, leg, end), tuple(impact[0] < 1 for impact in impacts)


def _bounced(part: Part, leg: Body, contact: Contact, offset: Vector) -> Body:
    """A lone leg after an impact with friction and no rebound."""
    normal, tangent = contact.normal, contact.normal.left()
    lever, side_lever = offset.cross(normal), offset.cross(tangent)
    direct, sideways, shared = part.mobility(lever), part.mobility(side_lever), lever * side_lever / part.inertia
    velocity = leg.velocity + offset.left() * leg.spin
    falling, sliding = jnp.minimum(normal.dot(velocity), 0), tangent.dot(velocity)
    # The impulses that would stop the foot dead, but for a common factor. Friction bounds their ratio.
    pressing, rubbing = shared * sliding - sideways * falling, shared * falling - direct * sliding
    ratio = kept(jnp.clip(rubbing / jnp.maximum(pressing, 1e-9), -FRICTION, FRICTION))
    leg = part.struck(leg, offset, (normal + tangent * ratio) * (-falling / (direct + ratio * shared)))
    return part.shoved(leg, offset, normal * (jnp.maximum(0.95 * (_RESTING - contact.gap), 0) / direct))
