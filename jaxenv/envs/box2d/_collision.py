"""Gaps between the lander and the ground, by separating axes."""

import functools
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxenv._trees import select
from jaxenv.envs.box2d._bodies import HULL, HULL_CORNERS, LEG_HALF_SIZE, Body, Vector, heading_at, kept

EDGE_WIDTH = 2.0
TOUCHING = 0.02  # Box2D gives each shape a skin of half this


class Edge(NamedTuple):
    """A straight piece of the ground."""

    left: Vector
    right: Vector
    normal: Vector


class Contact(NamedTuple):
    """Where a leg is nearest to an edge."""

    gap: Array  # negative where they overlap
    normal: Vector  # towards the leg
    point: Vector  # on the leg, in its own axes


def edges_near(terrain: Array, x: Array) -> tuple[Edge, Edge]:
    """The two edges that meet nearest to `x`: the even one first, so that a sliding foot's edge keeps its place."""
    joint = jnp.clip(jnp.round(x * (1 / EDGE_WIDTH)), 1, len(terrain) - 2).astype(jnp.int32)

    def edge(index: Array) -> Edge:
        start, end = kept([terrain.at[at].get(mode="clip", wrap_negative_indices=False) for at in (index, index + 1)])
        length, left = jnp.sqrt((end - start) ** 2 + EDGE_WIDTH**2), EDGE_WIDTH * index.astype(jnp.float32)
        normal = Vector((start - end) / length, EDGE_WIDTH / length)
        return Edge(Vector(left, start), Vector(left + EDGE_WIDTH, end), normal)

    return edge(joint & ~1), edge((joint - 1) | 1)


def lowest_corner(heading: Vector, up: Vector) -> Vector:
    """Of a leg, in its own axes."""
    up = up.turned_back(heading)
    return Vector(*(jnp.where(along > 0, -half, half) for along, half in zip(up, LEG_HALF_SIZE, strict=True)))


def contact_with(edge: Edge, centre: Vector, heading: Vector) -> Contact:
    """A corner of the leg over the edge, or else an end of the edge off a face of the leg."""
    corner = lowest_corner(heading, edge.normal)
    over_edge = Contact(edge.normal.dot(centre + corner.turned(heading) - edge.left), edge.normal, corner)

    left, right = ((end - centre).turned_back(heading) for end in (edge.left, edge.right))
    # Only the nearer end can be near a face. Along each axis, the other must be on the same side.
    end = select(left.dot(left) < right.dot(right), left, right)
    across, along = (
        jnp.maximum(jnp.minimum(a, b), -jnp.maximum(a, b)) - half
        for a, b, half in zip(left, right, LEG_HALF_SIZE, strict=True)
    )
    sides = Vector(*(jnp.where(a + b > 0, -1.0, 1.0) for a, b in zip(left, right, strict=True)))
    off_face = Contact(
        jnp.maximum(across, along),
        select(across > along, heading * sides.x, heading.left() * sides.y),
        Vector(*(jnp.clip(at, -half, half) for at, half in zip(end, LEG_HALF_SIZE, strict=True))),
    )
    return kept(select(off_face.gap > 0.98 * over_edge.gap + 0.001, off_face, over_edge))  # Box2D's margin


def hull_gap(edges: tuple[Edge, Edge], hull: Body) -> Array:
    heading = heading_at(hull.angle)
    pivot = hull.centre - HULL.arm.turned(heading)

    def gap_to(edge: Edge) -> Array:
        ends = [(end - pivot).turned_back(heading) for end in (edge.left, edge.right)]
        up = edge.normal.turned_back(heading)
        gaps = [_least([up.dot(corner) for corner in HULL_CORNERS]) - up.dot(ends[0])]
        for first, second in zip(HULL_CORNERS, HULL_CORNERS[1:] + HULL_CORNERS[:1], strict=True):
            side = first - second
            out = side.left() * side.dot(side) ** -0.5
            gaps.append(_least([out.dot(end) for end in ends]) - out.dot(first))
        return functools.reduce(jnp.maximum, gaps)

    return kept(_least([gap_to(edge) for edge in edges]))


def _least(values: list[Any]) -> Array:
    return functools.reduce(jnp.minimum, values)
