"""The constraint model: limits and contacts as soft, one-sided rows.

A row with the Jacobian J has the residual `J qacc - aref`. It is active where that is below 0, and then
pushes with its weight D times as much.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from jaxenv.physics.rigid import _collision
from jaxenv.physics.rigid._algebra import TINY, at_point, exact, zeros
from jaxenv.physics.rigid._collision import Contact
from jaxenv.physics.rigid._kinematics import Pose
from jaxenv.physics.rigid._model import Model, Pair, Softness, softness
from jaxenv.physics.rigid._parameters import Parameters
from jaxenv.physics.rigid._scalars import Number, Vector, at_least, at_most, is_zero, power, vector, where

_LEAST_FRICTION = 1e-5  # MuJoCo's mjMINMU
# A friction pyramid's weight grows as 1 / friction², and float32 cannot solve with much more than this one's.
_STIFFEST_FRICTION = 0.01


class Limit(NamedTuple):
    """The nearer end of a joint's or a tendon's range."""

    shares: Vector  # (nv,): the Jacobian, but for its sign
    sign: Number
    weight: Number  # 0 away from the end
    reference: Number

    def residuals(self, qacc: Vector) -> list[Number]:
        return [self.sign * (self.shares @ qacc) - self.reference]


class Pyramid(NamedTuple):
    """A contact. Each tangent has two rows, the normal plus and minus it, which are one if it is zero."""

    point: Vector
    axes: Vector  # the normal, then each tangent times the friction
    weight: Number  # of each row, and 0 unless the geoms touch
    references: Vector  # along each of the axes

    def signs(self) -> list[tuple[int, int]]:
        """For each distinct row, its tangent among the axes, and that one's sign."""
        is_zeros = [all(map(is_zero, tangent)) for tangent in self.axes[1:]]
        return [(1 + i, sign) for i, zero in enumerate(is_zeros) for sign in ((0,) if zero else (1, -1))]

    def rows(self, along_axes: Vector) -> list[Number]:
        return [along_axes[0] + along_axes[tangent] * sign for tangent, sign in self.signs()]

    def residuals(self, acceleration: Vector) -> list[Number]:
        """At a spatial acceleration of the second geom relative to the first."""
        return self.rows(self.axes @ at_point(acceleration, self.point) - self.references)


def limits(model: Model, parameters: Parameters, positions: Vector, qvel: Vector) -> Iterator[Limit]:
    mj = model.mj
    if not model.enables("CONSTRAINT", "LIMIT"):
        return

    def limit(shares: Vector, span: Vector, margin: float, soft: Softness, invweight: Number) -> Limit:
        length = shares @ positions
        below, above = length - float(span[0]), float(span[1]) - length
        sign, depth = where(below < above, 1.0, -1.0), float(margin) - at_most(below, above)
        weight, push = _spring(soft, depth, invweight)
        return Limit(shares, sign, weight, push - soft.damping * sign * (shares @ qvel))

    for joint in np.flatnonzero(mj.jnt_limited):
        dof, soft = mj.jnt_dofadr[joint], softness(mj, mj.jnt_solref[joint], mj.jnt_solimp[joint])
        shares = exact(np.eye(mj.nv)[dof])
        yield limit(shares, mj.jnt_range[joint], mj.jnt_margin[joint], soft, parameters.dof_invweight[dof])
    for tendon in np.flatnonzero(mj.tendon_limited):
        soft = softness(mj, mj.tendon_solref_lim[tendon], mj.tendon_solimp_lim[tendon])
        invweight = parameters.tendon_invweight[tendon]
        yield limit(model.tendons[tendon], mj.tendon_range[tendon], mj.tendon_margin[tendon], soft, invweight)


class Surface(NamedTuple):
    """What a pair of geoms gives its contacts."""

    margin: Number
    softness: Softness
    friction: Number
    invweight: Number  # of each of its rows


def surface(model: Model, parameters: Parameters, pair: Pair, tangents: int) -> Surface:
    """A frictionless pair shares its one row out among those of `tangents`."""
    invweight = sum(parameters.body_invweight[model.mj.geom_bodyid[geom]] for geom in pair.geoms)
    if not pair.rough:
        return Surface(pair.margin, pair.softness, 0.0, invweight * 2 * tangents)
    friction = _LEAST_FRICTION
    for geom in pair.rough:
        friction = at_least(parameters.friction[geom], friction)
    felt = at_least(friction, _STIFFEST_FRICTION)
    spread = 2 * felt * felt * (1 + friction * friction) / model.mj.opt.impratio
    return Surface(pair.margin, pair.softness, friction, invweight * spread)


def pyramid(
    contact: Contact, surface: Surface, tangents: Vector, speeds: Callable[[Vector], Vector]
) -> Pyramid:
    """`speeds` gives the relative velocity along each of some axes."""
    axes = vector([contact.frame[0], *(tangents * surface.friction)])
    weight, push = _spring(surface.softness, surface.margin - contact.distance, surface.invweight)
    references = -speeds(axes) * surface.softness.damping
    references[0] += push
    return Pyramid(contact.point, axes, weight, references)


def on_planes(
    model: Model, parameters: Parameters, poses: list[Pose], velocities: list[Vector]
) -> list[list[Pyramid]]:
    """The contacts of each of the model's pairs with a plane."""

    def of_contact(pair: Pair, contact: Contact) -> Pyramid:
        velocity = at_point(velocities[model.link_of_geom(pair.geoms[1])], contact.point)
        # A tangent along which the point can never move has no part in the motion.
        tangents = vector(zeros(3) if is_zero(each @ velocity) else each for each in contact.frame[1:])
        tangents = tangents if pair.rough else tangents[:1]
        return pyramid(
            contact, surface(model, parameters, pair, len(tangents)), tangents, lambda axes: axes @ velocity
        )

    return [
        [of_contact(pair, each) for each in _collision.with_plane(model, pair, poses)]
        for pair in model.on_planes
    ]


def _spring(soft: Softness, depth: Number, invweight: Number) -> tuple[Number, Number]:
    """A row's weight, and its reference acceleration at rest, at a depth within its margin."""
    x, middle, exponent = at_most(abs(depth) / soft.width, 1.0), soft.midpoint, soft.power
    early = power(x, exponent) * (middle / power(middle, exponent))
    late = 1 - power(1 - x, exponent) * ((1 - middle) / power(1 - middle, exponent))
    impedance = soft.least + (soft.most - soft.least) * where(x < middle, early, late)
    weight = impedance / ((1 - impedance) * at_least(invweight, TINY))
    return where(depth > 0, weight, 0.0), soft.stiffness * impedance * depth
