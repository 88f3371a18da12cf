"""The lander over the moon, in a view of Gymnasium's whole screen."""

import functools
from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv.envs.box2d._lander import HULL, LANDER, LEG_HALF_SIZE
from jaxenv.physics.planar import Body, Vector, heading_at
from jaxenv.render import Canvas


def picture(terrain: Array, hull: Body, legs: Sequence[Body], main: Array, side: Array) -> Array:
    places = LANDER.edge_width * np.arange(len(terrain), dtype=np.float32)
    canvas = _night().area(lambda x: jnp.interp(x, places, terrain), "sand")
    heading = heading_at(hull.angle)

    def at(x: Array | float, y: Array | float) -> Vector:
        return hull.centre + (Vector(x, y) - HULL.arm).turned(heading)

    canvas = canvas.line(at(0, -0.4), at(0, -0.4 - 0.7 * main), 0.36, "orange", alpha=main > 0)
    # A side engine's exhaust leaves opposite to the way that it pushes.
    canvas = canvas.line(
        at(-0.5 * jnp.sign(side), 0.4), at(-1.1 * side, 0.4), 0.18, "yellow", alpha=side != 0
    )
    for leg in legs:
        down = Vector(0, LEG_HALF_SIZE.x - LEG_HALF_SIZE.y).turned(heading_at(leg.angle))
        canvas = canvas.line(at(0, 0), leg.centre - down, 0.1, "gray")
        canvas = canvas.line(leg.centre - down, leg.centre + down, 2.4 * LEG_HALF_SIZE.x, "white")
    canvas = canvas.polygon([at(*corner) for corner in LANDER.corners], "purple")
    return canvas.circle(at(0, 0.2), 0.2, "sky").image()


@functools.cache
def _night() -> Canvas:
    canvas = Canvas(300, 200, "ink").view((10, 20 / 3), 20)
    for star in range(1, 24):  # the fractions of two irrational steps scatter evenly
        place = 20 * (star * 0.7549 % 1), 4 + 9 * (star * 0.5698 % 1)
        canvas = canvas.circle(place, 0.04 + 0.02 * (star % 3), "white", alpha=0.6)
    for x in (8, 12):
        canvas = canvas.polygon([(x, 5), (x + 0.8, 4.67), (x, 4.33)], "yellow").line(
            (x, 3), (x, 5), 0.08, "white"
        )
    return canvas
