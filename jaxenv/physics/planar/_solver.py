"""One step of a model, in the stages and with the margins of Box2D 2.3.

Contacts are found, velocities constrained and bodies moved. Then positions are corrected, and impacts
resolved.
"""

import functools
import math
import operator
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxenv._util._trees import select
from jaxenv.ops import _sparse, computed_once
from jaxenv.physics.planar._bodies import Body, Model, Vector, heading_at
from jaxenv.physics.planar._collision import (
    STRIKING,
    TOUCHING,
    Contact,
    Nearness,
    edges_near,
    nearness,
    stays_clear,
    trunk_gap,
)
from jaxenv.physics.planar._corrections import corrected, corrected_once, floor_of
from jaxenv.physics.planar._impacts import with_impact
from jaxenv.physics.planar._impulses import Impulses, in_flight, on_ground

_LANES_AT_ONCE = 128  # the most for which XLA runs thousands of small loops without handing them to threads
_STILL_SPEED, _STILL_SPIN = 0.01, math.radians(2)


class Stepped(NamedTuple):
    bodies: list[Body]  # the trunk first
    impulses: list[Impulses]  # for each limb
    touches: Array  # as the step began: a bit for the first limb's even and odd edge, then for the next's
    strikes: Array  # likewise, during the step
    crashed: Array  # the trunk met the ground, which does not stop it
    still: Array
    in_place: Array  # the corrections left nothing amiss


@functools.partial(jax.jit, static_argnums=0)
def step(model: Model, terrain: Array, bodies: list[Body], impulses: list[Impulses]) -> Stepped:
    """From bodies whose velocities already hold the step's forces, and the impulses of the step before."""
    flown = _far_from_ground(model, bodies)
    is_clear = [
        stays_clear(model.edge_width, terrain, start.centre, end.centre, part.radius)
        for part, start, end in zip(model.parts, bodies, flown.bodies, strict=True)
    ]
    needs_more = ~functools.reduce(operator.and_, is_clear, flown.in_place)
    near_ground = functools.partial(_near_ground, model, terrain, bodies, impulses)
    return _sparse.select_computed(needs_more, near_ground, flown, fewest=_LANES_AT_ONCE)


def _far_from_ground(model: Model, bodies: list[Body]) -> Stepped:
    """What `_near_ground` comes to, far more cheaply, where nothing touches and one correction does."""
    headings = [heading_at(body.angle) for body in bodies]
    freed, impulses = in_flight(model, bodies, headings)
    moved, in_place = corrected_once(
        model, [body.after(model.dt) for body in freed], [[] for _ in model.limbs], model.bends(bodies)
    )
    return Stepped(moved, impulses, jnp.int32(0), jnp.int32(0), jnp.bool_(False), _are_still(freed), in_place)


def _near_ground(model: Model, terrain: Array, bodies: list[Body], impulses: list[Impulses]) -> Stepped:
    trunk, *limbs = bodies
    headings = [heading_at(body.angle) for body in bodies]
    under_trunk, *edges = (edges_near(model.edge_width, terrain, body.centre.x) for body in bodies)
    places = [(limb.centre, heading) for limb, heading in zip(limbs, headings[1:], strict=True)]
    nearnesses = [
        [nearness(model.edge_width, limb.half_size, edge, *place) for edge in near]
        for limb, near, place in zip(model.limbs, edges, places, strict=True)
    ]
    contacts = [computed_once(_two_contacts(*pair)) for pair in nearnesses]

    freed, impulses = on_ground(model, bodies, headings, contacts, impulses)
    floors = [
        [floor_of(contact, *place) for contact in own] for own, place in zip(contacts, places, strict=True)
    ]
    (moved_trunk, *moved), in_place = corrected(
        model, [body.after(model.dt) for body in freed], floors, model.bends(bodies)
    )
    # An impact has no use for the arm, and without it limbs of one size are traced once.
    boxes = [(limb.part._replace(arm=Vector(0, 0)), limb.half_size) for limb in model.limbs]
    paths = zip(boxes, limbs, moved, edges, nearnesses, strict=True)
    landed, strikes = zip(*(with_impact(model, *box, *path) for box, *path in paths), strict=True)

    touches = _bits([near.nearer.gap <= TOUCHING for pair in nearnesses for near in pair])
    crashed = (trunk_gap(model, under_trunk, trunk) <= TOUCHING) | (
        trunk_gap(model, under_trunk, moved_trunk) < STRIKING
    )
    return Stepped(
        [moved_trunk, *landed],
        impulses,
        touches,
        _bits([strike for pair in strikes for strike in pair]),
        crashed,
        _are_still(freed),
        in_place,
    )


def _two_contacts(even: Nearness, odd: Nearness) -> list[Contact]:
    """A limb's nearest point to each edge. In place of an edge that it does not touch, the other's second."""
    return [
        select(own.nearer.gap <= TOUCHING, own.nearer, other.farther)
        for own, other in ((even, odd), (odd, even))
    ]


def _are_still(bodies: list[Body]) -> Array:
    each = [
        (body.velocity.dot(body.velocity) <= _STILL_SPEED**2) & (jnp.abs(body.spin) <= _STILL_SPIN)
        for body in bodies
    ]
    return functools.reduce(operator.and_, each)


def _bits(flags: list[Array]) -> Array:
    return sum((jnp.int32(flag) << place for place, flag in enumerate(flags)), jnp.int32(0))
