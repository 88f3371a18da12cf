"""The lander after the idle step that Gymnasium takes in `reset`, worked out without the solver.

Gymnasium builds the legs folded and too high. In that step their stops hold, so the three bodies take the
push as one, and then the hinges pull the legs into place.
"""

import math
from typing import Any

from jaxenv.envs.box2d._lander import DT, HULL, LANDER
from jaxenv.physics.planar import Body, Vector, heading_at

_BUILT_AT = (0.0, -0.05, 0.05)
# Measured in Box2D: where the pull leaves the pivot, and each angle as a polynomial in the step's turn.
_PIVOT_RISE = 0.006134
_ANGLES = ((0.000007, 1.010089, 0.0), (0.491896, 1.309994, -0.3715), (-0.492157, 1.310412, 0.3764))
_PIVOT_DRIFT = 0.011083  # sideways, for each radian of that turn

_ARMS = [
    part.arm.turned(Vector(math.cos(a), math.sin(a))) for part, a in zip(LANDER.parts, _BUILT_AT, strict=True)
]
_MASS = sum(part.mass for part in LANDER.parts)
_CENTRE = Vector(0.0, sum(part.mass * arm.y for part, arm in zip(LANDER.parts, _ARMS, strict=True)) / _MASS)
_INERTIA = sum(part.inertia_about_pivot for part in LANDER.parts) - _MASS * _CENTRE.dot(_CENTRE)


def launched(pivot: Vector, force: Vector, torque: Any, gravity: Any) -> list[Body]:
    """The hull and the legs, after one step of a force on the hull's centre and a torque."""
    spin = (torque + (HULL.arm - _CENTRE).cross(force)) * (DT / _INERTIA)
    velocity = force * (DT / _MASS) + Vector(0, gravity * DT) - _CENTRE.left() * spin
    turn = spin * DT
    pivot += velocity * DT + Vector(_PIVOT_DRIFT * turn, _PIVOT_RISE)
    angles = [constant + turn * (linear + turn * square) for constant, linear, square in _ANGLES]
    return [
        Body(pivot + part.arm.turned(heading_at(angle)), angle, velocity + arm.left() * spin, spin)
        for part, arm, angle in zip(LANDER.parts, _ARMS, angles, strict=True)
    ]
