"""One step of the lander's physics, in the stages and with the margins of Box2D 2.3.

Contacts are found, velocities constrained and bodies moved. Then positions are corrected, and impacts
resolved.
"""

import functools
import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxenv._util._trees import select
from jaxenv.ops import _sparse
from jaxenv.physics.planar._bodies import DT, PARTS, Body, bends_of, heading_at, kept
from jaxenv.physics.planar._collision import (
    STRIKING,
    TOUCHING,
    Contact,
    Nearness,
    edges_near,
    hull_gap,
    nearness,
    stays_clear,
)
from jaxenv.physics.planar._corrections import corrected, corrected_once, floor_of
from jaxenv.physics.planar._impacts import with_impact
from jaxenv.physics.planar._impulses import Impulses, in_flight, on_ground

_LANES_AT_ONCE = 128  # the most for which XLA runs thousands of small loops without handing them to threads
_STILL_SPEED, _STILL_SPIN = 0.01, math.radians(2)


class Stepped(NamedTuple):
    bodies: list[Body]  # the hull first
    impulses: list[Impulses]  # for each leg
    touches: Array  # as the step began: a bit for the first leg's even and odd edge, then for the second's
    strikes: Array  # likewise, during the step
    crashed: Array  # the hull met the ground, which does not stop it
    still: Array
    in_place: Array  # the corrections left nothing amiss


@jax.jit
def step(terrain: Array, bodies: list[Body], impulses: list[Impulses]) -> Stepped:
    """From bodies whose velocities already hold the step's forces, and the impulses of the step before."""
    flown = _far_from_ground(bodies)
    is_clear = [
        stays_clear(terrain, start.centre, end.centre, part.radius)
        for part, start, end in zip(PARTS, bodies, flown.bodies, strict=True)
    ]
    needs_more = ~(flown.in_place & is_clear[0] & is_clear[1] & is_clear[2])
    near_ground = functools.partial(_near_ground, terrain, bodies, impulses)
    return _sparse.select_computed(needs_more, near_ground, flown, fewest=_LANES_AT_ONCE)


def _far_from_ground(bodies: list[Body]) -> Stepped:
    """What `_near_ground` comes to, far more cheaply, where nothing touches and one correction does."""
    headings = [heading_at(body.angle) for body in bodies]
    freed, impulses = in_flight(bodies, headings)
    moved, in_place = corrected_once([body.after(DT) for body in freed], [[], []], bends_of(bodies))
    return Stepped(moved, impulses, jnp.int32(0), jnp.int32(0), jnp.bool_(False), _are_still(freed), in_place)


def _near_ground(terrain: Array, bodies: list[Body], impulses: list[Impulses]) -> Stepped:
    hull, *legs = bodies
    headings = [heading_at(body.angle) for body in bodies]
    under_hull, *edges = (edges_near(terrain, body.centre.x) for body in bodies)
    places = [(leg.centre, heading) for leg, heading in zip(legs, headings[1:], strict=True)]
    nearnesses = [
        [nearness(edge, *place) for edge in near] for near, place in zip(edges, places, strict=True)
    ]
    contacts = [kept(_two_contacts(*pair)) for pair in nearnesses]

    freed, impulses = on_ground(bodies, headings, contacts, impulses)
    floors = [
        [floor_of(contact, *place) for contact in own] for own, place in zip(contacts, places, strict=True)
    ]
    (moved_hull, *moved), in_place = corrected([body.after(DT) for body in freed], floors, bends_of(bodies))
    landed, strikes = zip(*map(with_impact, legs, moved, edges, nearnesses), strict=True)

    touches = _bits([near.nearer.gap <= TOUCHING for pair in nearnesses for near in pair])
    crashed = (hull_gap(under_hull, hull) <= TOUCHING) | (hull_gap(under_hull, moved_hull) < STRIKING)
    return Stepped(
        [moved_hull, *landed],
        impulses,
        touches,
        _bits([*strikes[0], *strikes[1]]),
        crashed,
        _are_still(freed),
        in_place,
    )


def _two_contacts(even: Nearness, odd: Nearness) -> list[Contact]:
    """A leg's nearest point to each edge. In place of an edge that it does not touch, the other's second."""
    return [
        select(own.nearer.gap <= TOUCHING, own.nearer, other.farther)
        for own, other in ((even, odd), (odd, even))
    ]


def _are_still(bodies: list[Body]) -> Array:
    hull, right, left = (
        (body.velocity.dot(body.velocity) <= _STILL_SPEED**2) & (jnp.abs(body.spin) <= _STILL_SPIN)
        for body in bodies
    )
    return hull & right & left


def _bits(flags: list[Array]) -> Array:
    return sum((jnp.int32(flag) << place for place, flag in enumerate(flags)), jnp.int32(0))
