"""A limb that went into the ground during a step, taken back to where it struck."""

import functools
from collections.abc import Sequence

import jax
import jax.numpy as jnp
from jax import Array

from jaxenv._util._trees import select
from jaxenv.ops import computed_once
from jaxenv.physics.planar._bodies import Body, Model, Part, Vector, heading_at
from jaxenv.physics.planar._collision import (
    RESTING,
    SLOP,
    STRIKING,
    TOUCHING,
    Contact,
    Edge,
    Nearness,
    lowest_corner,
    nearness,
)


@functools.partial(jax.jit, static_argnums=(0, 1, 2))
def with_impact(
    model: Model,
    part: Part,
    half_size: Vector,
    start: Body,
    end: Body,
    edges: Sequence[Edge],
    nearnesses: Sequence[Nearness],
) -> tuple[Body, tuple[Array, ...]]:
    """The limb, stopped where it first strikes the ground, and which edges it strikes.

    As in Box2D, the trunk knows nothing of it until the next step closes the hinge.
    """
    first_heading, last_heading = heading_at(start.angle), heading_at(end.angle)

    def crossing(normal: Vector, level: Array) -> Array:
        """The share of the step after which the limb reaches a line, or 1."""
        corner = lowest_corner(half_size, normal.turned_back(last_heading))
        first = normal.dot(start.centre + corner.turned(first_heading)) - level
        last = normal.dot(end.centre + corner.turned(last_heading)) - level
        return jnp.where(
            last < STRIKING, jnp.clip((first - SLOP) / jnp.maximum(first - last, 1e-9), 0, 0.999), 1
        )

    def at(share: Array) -> Body:
        centre = start.centre + (end.centre - start.centre) * share
        return end._replace(centre=centre, angle=start.angle + (end.angle - start.angle) * share)

    def impact(edge: Edge, near: Nearness) -> tuple[Array, Contact, Vector]:
        # Both lines part the limb from the edge, so it must cross both.
        normal = near.nearer.normal
        lowest = start.centre + lowest_corner(half_size, normal.turned_back(first_heading)).turned(
            first_heading
        )
        lines = (edge.normal, edge.normal.dot(edge.left)), (normal, normal.dot(lowest) - near.gap)
        share = computed_once(jnp.maximum(*(crossing(*line) for line in lines)))
        limb = at(share)
        heading = heading_at(limb.angle)
        contact = nearness(model.edge_width, half_size, edge, limb.centre, heading).nearer
        return jnp.where((near.gap > 0) & (contact.gap <= TOUCHING), share, 1), contact, heading

    impacts = list(map(impact, edges, nearnesses))
    share, contact, heading = computed_once(select(impacts[0][0] <= impacts[1][0], *impacts))
    limb = _bounced(part, model.friction, at(share), contact, contact.point.turned(heading)).after(
        (1 - share) * model.dt
    )
    return select(share < 1, limb, end), tuple(impact[0] < 1 for impact in impacts)


def _bounced(part: Part, friction: float, limb: Body, contact: Contact, offset: Vector) -> Body:
    """A lone limb after an impact with friction and no rebound."""
    normal, tangent = contact.normal, contact.normal.left()
    lever, side_lever = offset.cross(normal), offset.cross(tangent)
    direct, sideways, shared = (
        part.mobility(lever),
        part.mobility(side_lever),
        lever * side_lever / part.inertia,
    )
    velocity = limb.velocity + offset.left() * limb.spin
    falling, sliding = jnp.minimum(normal.dot(velocity), 0), tangent.dot(velocity)
    # The impulses that would stop the foot dead, but for a common factor. Friction bounds their ratio.
    pressing, rubbing = shared * sliding - sideways * falling, shared * falling - direct * sliding
    ratio = computed_once(jnp.clip(rubbing / jnp.maximum(pressing, 1e-9), -friction, friction))
    limb = part.struck(limb, offset, (normal + tangent * ratio) * (-falling / (direct + ratio * shared)))
    return part.shoved(limb, offset, normal * (jnp.maximum(0.95 * (RESTING - contact.gap), 0) / direct))
