"""Pictures of the control tasks. The view widens or narrows to keep the whole task in sight."""

import functools
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxenv import fastmath
from jaxenv.render import Canvas

_WIDTH, _HEIGHT, _SQUARE = 240, 160, 192


def cart_and_pole(x: Array, theta: Array, pole_length: ArrayLike, track_limit: ArrayLike) -> Array:
    """Positive x is to the right, and a positive angle leans to the right."""
    pixel = jnp.maximum(track_limit / 96, pole_length / 100)
    canvas = _plain().view((0, 40 * pixel), _WIDTH * pixel)  # the track is at y = 0
    for end in (-track_limit, track_limit):
        canvas = canvas.line((end, -9 * pixel), (end, -17 * pixel), 3 * pixel, "yellow")
    sin, cos = fastmath.sincos(theta)
    hinge = (x, 15 * pixel)
    tip = (x + pole_length * sin, hinge[1] + pole_length * cos)
    canvas = canvas.rectangle((x, 11 * pixel), (34 * pixel, 13 * pixel), "ink", radius=4 * pixel)
    for side in (-10, 10):
        canvas = _wheel(canvas, (x + side * pixel, 4.5 * pixel), 4.5 * pixel)
    return canvas.line(hinge, tip, 6 * pixel, "red").circle(hinge, 1.7 * pixel, "white").image()


def pendulum(theta: Array, length: ArrayLike) -> Array:
    """Zero is upright, and a positive angle is anticlockwise."""
    pixel = jnp.maximum(length, 1) / 68
    sin, cos = fastmath.sincos(theta)
    tip = (-length * sin, length * cos)
    canvas = _dial().view((0, 0), _SQUARE * pixel)
    canvas = canvas.line((0, 0), tip, 13 * pixel, "red")
    return _joint(canvas, (0, 0), 9 * pixel).image()


def acrobot(theta1: Array, theta2: Array, length: ArrayLike, goal_height: ArrayLike) -> Array:
    """Zero hangs down, and a positive angle is anticlockwise. The second link is 1 long."""
    pixel = jnp.maximum(length + 1, goal_height) / 84
    (sin1, cos1), (sin2, cos2) = fastmath.sincos(theta1), fastmath.sincos(theta1 + theta2)
    elbow = (length * sin1, -length * cos1)
    tip = (elbow[0] + sin2, elbow[1] - cos2)
    canvas = _disc().view((0, 0), _SQUARE * pixel)
    canvas = canvas.rectangle((0, goal_height + 96 * pixel), (200 * pixel, 192 * pixel), "yellow", alpha=0.25)
    canvas = canvas.area(goal_height, "yellow", outline=2.5 * pixel)
    canvas = canvas.line((0, 0), elbow, 11 * pixel, "teal").line(elbow, tip, 11 * pixel, "red")
    return _joint(_joint(canvas, (0, 0), 7.5 * pixel), elbow, 6.5 * pixel).image()


def valley(position: Array, left: ArrayLike, right: ArrayLike, goal: ArrayLike) -> Array:
    """The road from `left` to `right` is 208 pixels wide, and its height is sin(3 * position) to scale."""
    canvas = _mountains().view((0, 0), _WIDTH)  # in pixels, since the two axes differ in scale
    scale = 208 / jnp.maximum(right - left, 1e-6)
    rise = jnp.minimum(46, 0.4 * scale)

    def on_road(place: ArrayLike) -> tuple[Any, Any]:
        return (place - (left + right) / 2) * scale, rise * fastmath.sin(3 * place) - 12

    def road(x: Array) -> Array:
        return on_road(x / scale + (left + right) / 2)[1]

    x, y = on_road(goal)
    canvas = canvas.polygon([(x, y + 30), (x + 16, y + 24), (x, y + 18)], "yellow")
    canvas = canvas.line((x, y), (x, y + 30), 2, "ink")
    canvas = canvas.area(road, "teal").area(road, "ink", outline=2)

    x, y = on_road(position)
    slope = 3 * rise / scale * fastmath.cos(3 * position)
    angle = jnp.arctan(slope)
    sin, cos = fastmath.sincos(angle)

    def on_car(along: float, up: float) -> tuple[Any, Any]:
        return x + along * cos - up * sin, y + along * sin + up * cos

    canvas = canvas.rectangle(on_car(-1.5, 14), (16, 12), "red", angle=angle, radius=4.5)
    canvas = canvas.line(on_car(-4.5, 15.5), on_car(1.8, 15.5), 4.5, "white")
    canvas = canvas.line(on_car(-10, 9), on_car(10, 9), 8, "red")
    return _wheel(_wheel(canvas, on_car(-7.5, 5), 4), on_car(7.5, 5), 4).image()


def _wheel(canvas: Canvas, center: tuple[Any, Any], radius: Any) -> Canvas:
    return canvas.circle(center, radius, "ink").circle(center, 0.42 * radius, "white")


_joint = _wheel


def _sky() -> Canvas:
    canvas = Canvas(_WIDTH, _HEIGHT, "sky").view((0, 0), _WIDTH)
    for x, y, size in ((-52, 56, 1.0), (38, 40, 0.7)):
        canvas = canvas.line((x - 16 * size, y), (x + 16 * size, y), 10 * size, "white")
        canvas = canvas.circle((x - 5 * size, y + 5 * size), 9 * size, "white")
        canvas = canvas.circle((x + 7 * size, y + 3.5 * size), 6.5 * size, "white")
    return canvas


@functools.cache
def _plain() -> Canvas:
    canvas = _sky().area(lambda x: -14 + 9 * np.sin(x / 31 + 3.4) + 4 * np.sin(x / 13), "ice", alpha=0.55)
    canvas = canvas.area(lambda x: -29 + 6 * np.sin(x / 24 + 0.6), "ice")
    return canvas.area(-41, "teal").area(-41, "ink", outline=2)


@functools.cache
def _mountains() -> Canvas:
    peaks = (-120, -84, -62, -30, -4, 14, 52, 120), (-4, 20, 2, 27, 0, 11, -14, 10)
    canvas = _sky().area(lambda x: np.interp(x, *peaks), "ice", alpha=0.55)
    return canvas.area(lambda x: -20 + 8 * np.sin(x / 19 + 0.6), "ice")


@functools.cache
def _disc() -> Canvas:
    return Canvas(_SQUARE, _SQUARE, "sky").view((0, 0), _SQUARE).circle((0, 0), 90, "white", alpha=0.6)


@functools.cache
def _dial() -> Canvas:
    canvas = _disc()
    for hour in range(1, 12):
        direction = np.array([np.sin(hour * np.pi / 6), np.cos(hour * np.pi / 6)])
        canvas = canvas.line(79 * direction, 84 * direction, 3, "ice")
    return canvas.polygon([(0, 77), (-7, 88), (7, 88)], "yellow")
