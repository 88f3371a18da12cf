"""Undoing what a step leaves amiss: overlaps with the ground, limbs past their stops, and opened hinges."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxenv._util import _axes
from jaxenv._util._trees import select
from jaxenv.ops import computed_once
from jaxenv.ops._sparse import in_any_lane
from jaxenv.physics.planar._bodies import Body, Joint, Model, Part, Vector, heading_at
from jaxenv.physics.planar._collision import RESTING, SLOP, TOUCHING, Contact

_MOST_PASSES = 60
_ANGULAR_SLOP = math.radians(2)
_LARGEST_SHIFT, _LARGEST_TURN = 0.2, math.radians(8)  # in one pass

_Poses = list[tuple[Vector, Array]]


class Floor(NamedTuple):
    """A point of a limb that must stay above a line."""

    point: Vector
    normal: Vector
    level: Array  # -inf where the limb does not touch


def floor_of(contact: Contact, centre: Vector, heading: Vector) -> Floor:
    level = contact.normal.dot(centre + contact.point.turned(heading)) - contact.gap
    return Floor(
        contact.point, contact.normal, computed_once(jnp.where(contact.gap <= TOUCHING, level, -jnp.inf))
    )


def corrected(
    model: Model, bodies: list[Body], floors: list[list[Floor]], bends: list[Array]
) -> tuple[list[Body], Array]:
    """Repeats `corrected_once` until a pass finds nothing amiss, and says whether one did."""

    def placed(poses: _Poses) -> list[Body]:
        return [Body(*pose, body.velocity, body.spin) for pose, body in zip(poses, bodies, strict=True)]

    @jax.jit  # so that it is traced once for both platforms
    def once_more(carry: tuple[_Poses, Array]) -> tuple[_Poses, Array]:
        moved, in_place = corrected_once(model, placed(carry[0]), floors, bends)
        return select(carry[1], carry, ([body[:2] for body in moved], in_place))

    def unless_done(carry: tuple[_Poses, Array]) -> tuple[_Poses, Array]:
        return jax.lax.cond(in_any_lane(~carry[1]), once_more, lambda carry: carry, carry)

    def one_pass(carry: tuple[_Poses, Array], _: None) -> tuple[tuple[_Poses, Array], None]:
        # On an accelerator a branch waits for the host, and in a large batch some lane needs every pass.
        return jax.lax.platform_dependent(carry, cpu=unless_done, default=once_more), None

    start = _axes.vary(([body[:2] for body in bodies], jnp.bool_(False)), floors)
    # A scan, unlike a while loop, can be differentiated.
    (poses, in_place), _ = jax.lax.scan(one_pass, start, length=_MOST_PASSES)
    return placed(poses), in_place


def corrected_once(
    model: Model, bodies: list[Body], floors: list[list[Floor]], bends: list[Array]
) -> tuple[list[Body], Array]:
    """One pass, and whether it found all within the slop. `bends` are those that the step began with."""
    trunk, *limbs = bodies
    trunk_arm, in_place = model.trunk.arm.turned(heading_at(trunk.angle)), jnp.bool_(True)
    for index, (part, _, joint) in reversed(list(enumerate(model.limbs))):  # Box2D's order
        limb, is_clear = _lifted(part, limbs[index], floors[index])
        trunk, limb, is_within = _within_stops(model.trunk, part, joint, trunk, limb, bends[index])
        trunk, limbs[index], is_closed = _hinged(model.trunk, part, trunk, trunk_arm, limb)
        in_place = computed_once(in_place & is_clear & is_within & is_closed)
    return [trunk, *limbs], in_place


def _lifted(part: Part, limb: Body, floors: Sequence[Floor]) -> tuple[Body, Array]:
    heading, angle, is_clear = heading_at(limb.angle), limb.angle, jnp.bool_(True)
    for point, normal, level in floors:
        offset = point.turned(heading)
        lever = offset.cross(normal)
        gap = normal.dot(limb.centre + offset) + lever * (limb.angle - angle) - level
        shift = jnp.clip(0.2 * (RESTING - gap), 0, _LARGEST_SHIFT)
        limb, is_clear = (
            part.shoved(limb, offset, normal * (shift / part.mobility(lever))),
            is_clear & (gap >= SLOP),
        )
    return limb, is_clear


def _within_stops(
    base: Part, part: Part, joint: Joint, trunk: Body, limb: Body, first_bend: Array
) -> tuple[Body, Body, Array]:
    """A stop acts only if the limb was at it when the step began."""
    bend = joint.bend(trunk, limb)
    under = jnp.where(first_bend <= joint.least_bend, joint.least_bend - _ANGULAR_SLOP - bend, 0)
    over = jnp.where(first_bend >= joint.most_bend, bend - joint.most_bend - _ANGULAR_SLOP, 0)
    turn = joint.side * (jnp.clip(under, 0, _LARGEST_TURN) - jnp.clip(over, 0, _LARGEST_TURN))
    trunks_share = part.inertia / (part.inertia + base.inertia)
    trunk = trunk._replace(angle=trunk.angle - trunks_share * turn)
    return (
        trunk,
        limb._replace(angle=computed_once(limb.angle + (1 - trunks_share) * turn)),
        jnp.maximum(under, over) <= 0,
    )


def _hinged(base: Part, part: Part, trunk: Body, trunk_arm: Vector, limb: Body) -> tuple[Body, Body, Array]:
    arm = part.arm.turned(heading_at(limb.angle))
    opening = (limb.centre - arm) - (trunk.centre - trunk_arm)
    xx = base.mobility(trunk_arm.y) + part.mobility(arm.y)
    yy = base.mobility(trunk_arm.x) + part.mobility(arm.x)
    xy = -trunk_arm.x * trunk_arm.y * (1 / base.inertia) - arm.x * arm.y * (1 / part.inertia)
    determinant = xx * yy - xy * xy
    shove = Vector(
        (yy * opening.x - xy * opening.y) / determinant, (xx * opening.y - xy * opening.x) / determinant
    )
    trunk, limb = base.shoved(trunk, trunk_arm * -1, shove), part.shoved(limb, arm * -1, shove * -1)
    return trunk, limb, opening.dot(opening) <= SLOP**2
