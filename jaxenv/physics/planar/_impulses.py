"""The velocities that the hinges, springs, stops and ground leave the model.

Box2D passes impulses between the bodies 180 times, since a light limb hands the heavy trunk little each time.
This solves the same problem in the few motions that the hinges allow, and each contact together with its
limb's spring, so a few passes reach the answer.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv._util import _axes
from jaxenv.ops import computed_once
from jaxenv.physics.planar._bodies import Body, Joint, Model, Part, Vector
from jaxenv.physics.planar._collision import TOUCHING, Contact

_PASSES = 8

# A motion, or the direction of an impulse, in coordinates whose kinetic energy is half the sum of their
# squares. The pivot's are "x" and "y", and a body's turning is under its index. Those left out are zero.
_Motion = dict[str, Any]


class Impulses(NamedTuple):
    """On one limb, in one step."""

    spring: Any  # with the stops
    pressing: tuple[Any, ...]  # at each of its two contacts
    rubbing: tuple[Any, ...]


NO_IMPULSES = Impulses(np.float32(0), (np.float32(0),) * 2, (np.float32(0),) * 2)


class _Frame:
    """The change to those coordinates, at one pose."""

    def __init__(self, parts: Sequence[Part], headings: Sequence[Vector]) -> None:
        self._parts = parts
        self.arms = [part.arm.turned(heading) for part, heading in zip(parts, headings, strict=True)]
        self._scales = [part.inertia_about_pivot**-0.5 for part in parts]
        # What each body's freedom to swing takes from the mass that the pivot feels.
        self._swings = [
            arm.left() * (part.mass * scale)
            for part, arm, scale in zip(parts, self.arms, self._scales, strict=True)
        ]
        total = sum(part.mass for part in parts)
        # The Cholesky factor of that 2-by-2 mass, with its diagonal inverted.
        self._xx = computed_once(1 / jnp.sqrt(total - sum(swing.x**2 for swing in self._swings)))
        self._xy = computed_once(-sum(swing.x * swing.y for swing in self._swings) * self._xx)
        self._yy = computed_once(
            1 / jnp.sqrt(total - sum(swing.y**2 for swing in self._swings) - self._xy**2)
        )

    def motion(self, impulse: Vector, torques: dict[int, Any]) -> _Motion:
        """From an impulse at the pivot, and angular ones on some bodies."""
        turns = {index: torque * self._scales[index] for index, torque in torques.items()}
        for index, turn in turns.items():
            impulse -= self._swings[index] * turn
        x = impulse.x * self._xx
        named = {"x": x, "y": (impulse.y - self._xy * x) * self._yy} | {
            str(i): turn for i, turn in turns.items()
        }
        return {
            name: value if isinstance(value, float) else computed_once(value) for name, value in named.items()
        }

    def motion_of(self, bodies: Sequence[Body]) -> _Motion:
        """The motion with these bodies' momentum."""
        total, about_pivot = Vector(0, 0), {}
        for index, (part, body, arm) in enumerate(zip(self._parts, bodies, self.arms, strict=True)):
            total += body.velocity * part.mass
            about_pivot[index] = part.inertia * body.spin + part.mass * arm.cross(body.velocity)
        return self.motion(total, about_pivot)

    def moving(self, bodies: Sequence[Body], motion: _Motion) -> list[Body]:
        y = motion["y"] * self._yy
        pivot = Vector((motion["x"] - self._xy * y) * self._xx, y)
        spins = [(motion[str(i)] - self._swings[i].dot(pivot)) * self._scales[i] for i in range(len(bodies))]
        pivot, spins = computed_once((pivot, spins))
        return [
            body._replace(velocity=pivot + arm.left() * spin, spin=spin)
            for body, arm, spin in zip(bodies, self.arms, spins, strict=True)
        ]


class _Hinge(NamedTuple):
    bending: _Motion
    bend: Array
    joint: Joint
    dt: float

    def impulse(self, so_far: Array, speed: Array, mobility: Array) -> Array:
        """Of the spring and the stops together, where an impulse of `so_far` leaves the limb at `speed`."""
        inertia, most = 1 / mobility, self.joint.motor_torque * self.dt
        halting = so_far - speed * inertia
        spring = jnp.clip(halting - self.joint.motor_speed * inertia, -most, most)
        stopped = jnp.where(self.bend <= self.joint.least_bend, jnp.maximum(spring, halting), spring)
        return jnp.where(self.bend >= self.joint.most_bend, jnp.minimum(spring, halting), stopped)


class _Foot(NamedTuple):
    pressing: _Motion
    rubbing: _Motion
    touches: Array


def in_flight(
    model: Model, bodies: Sequence[Body], headings: Sequence[Vector]
) -> tuple[list[Body], list[Impulses]]:
    """`bodies`, the trunk first, at the nearest velocities that the hinges, springs and stops allow."""
    frame = _Frame(model.parts, headings)
    motion, hinges = frame.motion_of(bodies), _hinges(model, frame, bodies)
    sprung = [jnp.float32(0)] * len(hinges)
    for limb in [*range(len(hinges))] * 2:  # a light limb hands the others little of each change
        hinge, way = hinges[limb], hinges[limb].bending
        new = computed_once(hinge.impulse(sprung[limb], _dot(way, motion), _dot(way, way)))
        motion, sprung[limb] = _plus(motion, way, new - sprung[limb]), new
    return frame.moving(bodies, motion), [NO_IMPULSES._replace(spring=impulse) for impulse in sprung]


def on_ground(
    model: Model,
    bodies: Sequence[Body],
    headings: Sequence[Vector],
    contacts: Sequence[Sequence[Contact]],
    guess: list[Impulses],
) -> tuple[list[Body], list[Impulses]]:
    """As `in_flight`, with two contacts for each limb."""
    frame = _Frame(model.parts, headings)

    def foot(index: int, contact: Contact) -> _Foot:
        normal = contact.normal
        lever = frame.arms[index] + contact.point.turned(headings[index]) - normal * (contact.gap / 2)
        pressing, rubbing = (frame.motion(way, {index: lever.cross(way)}) for way in (normal, normal.left()))
        return _Foot(pressing, rubbing, contact.gap <= TOUCHING)

    hinges = _hinges(model, frame, bodies)
    feet = [[foot(index, contact) for contact in own] for index, own in enumerate(contacts, 1)]

    def one_pass(
        carry: tuple[_Motion, list[Impulses]], _: None
    ) -> tuple[tuple[_Motion, list[Impulses]], None]:
        motion, impulses = carry[0], []
        for hinge, own, (sprung, pressing, rubbing) in zip(hinges, feet, carry[1], strict=True):
            pairs = []
            for foot, pressed, rubbed in zip(own, pressing, rubbing, strict=True):
                most = jnp.where(foot.touches, jnp.inf, 0)
                motion, pressed, sprung = _relax(motion, foot.pressing, pressed, (0, most), hinge, sprung)
                grip = model.friction * pressed
                motion, rubbed, sprung = _relax(motion, foot.rubbing, rubbed, (-grip, grip), hinge, sprung)
                pairs.append((pressed, rubbed))
            impulses.append(Impulses(sprung, *zip(*pairs, strict=True)))
        return (motion, impulses), None

    motion = frame.motion_of(bodies)
    for hinge, own, (sprung, pressing, rubbing) in zip(hinges, feet, guess, strict=True):
        motion = _plus(motion, hinge.bending, sprung)
        for each, pressed, rubbed in zip(own, pressing, rubbing, strict=True):
            motion = _plus(_plus(motion, each.pressing, pressed), each.rubbing, rubbed)
    (motion, impulses), _ = jax.lax.scan(one_pass, _axes.vary((motion, guess)), length=_PASSES)
    return frame.moving(bodies, motion), impulses


def _hinges(model: Model, frame: _Frame, bodies: Sequence[Body]) -> list[_Hinge]:
    return [
        _Hinge(frame.motion(Vector(0, 0), {0: -joint.side, index: joint.side}), bend, joint, model.dt)
        for index, ((_, _, joint), bend) in enumerate(zip(model.limbs, model.bends(bodies), strict=True), 1)
    ]


def _relax(
    motion: _Motion, way: _Motion, impulse: Array, bounds: tuple[Any, Any], hinge: _Hinge, sprung: Array
) -> tuple[_Motion, Array, Array]:
    """The impulse within `bounds` that stops the motion along `way`, and the hinge's answer to it."""
    own, shared, hinges = _dot(way, way), _dot(way, hinge.bending), _dot(hinge.bending, hinge.bending)
    speed, bending = _dot(way, motion), _dot(hinge.bending, motion)
    # The hinge's impulse if the contact held, then the contact's, and the hinge's again in case it does not.
    held = hinge.impulse(sprung, bending - shared / own * speed, hinges - shared / own * shared)
    new = computed_once(jnp.clip(impulse - (speed + shared * (held - sprung)) / own, *bounds))
    new_sprung = computed_once(hinge.impulse(sprung, bending + shared * (new - impulse), hinges))
    return _plus(_plus(motion, way, new - impulse), hinge.bending, new_sprung - sprung), new, new_sprung


def _dot(first: _Motion, second: _Motion) -> Any:
    return sum(value * second[name] for name, value in first.items() if name in second)


def _plus(motion: _Motion, way: _Motion, amount: Array) -> _Motion:
    return motion | {name: motion[name] + value * amount for name, value in way.items()}
