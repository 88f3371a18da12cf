"""Gaps between the model and the ground, by separating axes."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxenv._util._trees import select
from jaxenv.ops import computed_once
from jaxenv.physics.planar._bodies import Body, Model, Vector, heading_at

TOUCHING = 0.02  # Box2D gives each shape a skin of half this
SLOP = 0.005  # an error that is left alone
RESTING = TOUCHING - SLOP  # the gap that corrections aim for
STRIKING = 1.25 * SLOP  # a gap that closes to this within a step is an impact


class Edge(NamedTuple):
    """A straight piece of the ground."""

    left: Vector
    right: Vector
    normal: Vector


class Contact(NamedTuple):
    """Where a limb is nearest to an edge."""

    gap: Array  # negative where they overlap
    normal: Vector  # towards the limb
    point: Vector  # on the limb, in its own axes


class Nearness(NamedTuple):
    """Of a limb and an edge."""

    gap: Array  # along the contacts' normal, which may lead past the edge
    nearer: Contact
    farther: Contact


@functools.partial(jax.jit, static_argnums=0)
def edges_near(width: float, terrain: Array, x: Array) -> tuple[Edge, Edge]:
    """The two edges that meet nearest to `x`. The even one is first, so each keeps its place as x moves."""
    joint = jnp.clip(jnp.round(x * (1 / width)), 1, len(terrain) - 2).astype(jnp.int32)

    def edge(index: Array) -> Edge:
        start, end = computed_once(
            [terrain.at[at].get(mode="clip", wrap_negative_indices=False) for at in (index, index + 1)]
        )
        length, left = jnp.sqrt((end - start) ** 2 + width**2), width * index.astype(jnp.float32)
        normal = Vector((start - end) / length, width / length)
        return Edge(Vector(left, start), Vector(left + width, end), normal)

    return edge(joint & ~1), edge((joint - 1) | 1)


def stays_clear(width: float, terrain: Array, start: Vector, end: Vector, radius: float) -> Array:
    """Whether a disc surely touches neither of the edges near it, on its way from `start` to `end`."""
    edges = edges_near(width, terrain, start.x)
    return (
        _least([edge.normal.dot(at - edge.left) for edge in edges for at in (start, end)]) > radius + TOUCHING
    )


def lowest_corner(half_size: Vector, up: Vector) -> Vector:
    """Of a limb. Both are in its own axes."""
    return Vector(*(jnp.where(along > 0, -half, half) for along, half in zip(up, half_size, strict=True)))


class _Face(NamedTuple):
    middle: Vector
    out: Vector
    reach: Any  # half its length


@functools.partial(jax.jit, static_argnums=(0, 1))
def nearness(width: float, half_size: Vector, edge: Edge, centre: Vector, heading: Vector) -> Nearness:
    """By the line that parts them best: the edge's own, or that of a face of the limb."""
    left, right = ((end - centre).turned_back(heading) for end in (edge.left, edge.right))
    up = edge.normal.turned_back(heading)
    corner = lowest_corner(half_size, up)
    over_edge = up.dot(corner - left)
    across, along = (
        jnp.maximum(jnp.minimum(a, b), -jnp.maximum(a, b)) - half
        for a, b, half in zip(left, right, half_size, strict=True)
    )
    off_limb = jnp.maximum(across, along)
    on_limb = computed_once(off_limb > 0.98 * over_edge + 0.001)  # Box2D's margin

    towards = Vector(*(jnp.where(at > 0, 1.0, -1.0) for at in left + right))
    out = select(across > along, Vector(towards.x, 0.0 * up.x), Vector(0.0 * up.x, towards.y))
    half = half_size
    limbs_face = _Face(Vector(out.x * half.x, out.y * half.y), out, jnp.where(across > along, half.y, half.x))
    edges_face = _Face((left + right) * 0.5, up, width / 2 / edge.normal.y)
    next_corner = select(
        jnp.abs(up.x) > jnp.abs(up.y), Vector(corner.x, -corner.y), Vector(-corner.x, corner.y)
    )
    face, first, second = select(on_limb, (limbs_face, left, right), (edges_face, corner, next_corner))

    # The other shape's nearest side, cut to the length of that face, ends in the two points of contact.
    start, end = (face.out.cross(at - face.middle) for at in (first, second))
    is_beside = (jnp.minimum(start, end) > face.reach) | (jnp.maximum(start, end) < -face.reach)
    is_apart = is_beside | (jnp.maximum(over_edge, off_limb) > TOUCHING)
    normal = computed_once((face.out * jnp.where(on_limb, -1, 1)).turned(heading))
    contacts = []
    for place in (start, end):
        share = (jnp.clip(place, -face.reach, face.reach) - start) / jnp.where(
            is_beside, 1, end - start + 1e-12
        )
        point = first + (second - first) * share
        gap = face.out.dot(point - face.middle)
        point -= face.out * jnp.where(on_limb, gap, 0)
        contacts.append(Contact(computed_once(jnp.where(is_apart, 1, gap)), normal, computed_once(point)))
    nearer, farther = select(contacts[0].gap <= contacts[1].gap, contacts, contacts[::-1])
    return Nearness(computed_once(jnp.where(on_limb, off_limb, over_edge)), nearer, farther)


@functools.partial(jax.jit, static_argnums=0)
def trunk_gap(model: Model, edges: tuple[Edge, Edge], trunk: Body) -> Array:
    heading = heading_at(trunk.angle)
    pivot = trunk.centre - model.trunk.arm.turned(heading)

    def gap_to(edge: Edge) -> Array:
        ends = [(end - pivot).turned_back(heading) for end in (edge.left, edge.right)]
        up = edge.normal.turned_back(heading)
        gaps = [_least([up.dot(corner) for corner in model.corners]) - up.dot(ends[0])]
        for first, second in zip(model.corners, model.corners[1:] + model.corners[:1], strict=True):
            side = first - second
            out = side.left() * side.dot(side) ** -0.5
            gaps.append(_least([out.dot(end) for end in ends]) - out.dot(first))
        return functools.reduce(jnp.maximum, gaps)

    return _least([gap_to(edge) for edge in edges])


def _least(values: list[Any]) -> Array:
    return functools.reduce(jnp.minimum, values)
