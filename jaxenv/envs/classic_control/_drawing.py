"""Pictures of the control tasks. Each view zooms out as far as it must to keep the whole task in sight."""

import functools

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import fastmath
from jaxenv.render import Canvas

Number = Array | float
Point = tuple[Number, Number]

_WIDTH, _HEIGHT, _SQUARE = 240, 160, 192


def cart_and_pole(x: Array, theta: Array, pole_length: Number, track_limit: Number) -> Array:
    """Positive x is to the right, and a positive angle leans to the right."""
    pole_length = 1.5 * pole_length  # longer than life, so that a small lean shows
    pixel = jnp.maximum(track_limit / 96, pole_length / 100)
    canvas = _plain().view((0, 46 * pixel), _WIDTH * pixel)  # the ground is at y = 0
    canvas = canvas.line((-track_limit, -8 * pixel), (track_limit, -8 * pixel), 4 * pixel, "yellow")
    return cart(canvas, x, theta, pole_length, pixel).image()


def cart(canvas: Canvas, x: Array, theta: Array, pole_length: Number, pixel: Number) -> Canvas:
    """Its wheels stand on y = 0, and its hinge is 16 pixels higher."""
    sin, cos = fastmath.sincos(theta)
    hinge = (x, 16 * pixel)
    tip = (x + pole_length * sin, hinge[1] + pole_length * cos)
    canvas = canvas.rectangle((x, 13 * pixel), (40 * pixel, 14 * pixel), "blue", radius=5 * pixel)
    for side in (-12, 12):
        canvas = _hub(canvas, (x + side * pixel, 5.5 * pixel), 5.5 * pixel)
    return canvas.line(hinge, tip, 7 * pixel, "red").circle(hinge, 2 * pixel, "white")


def pendulum(theta: Array, length: Number) -> Array:
    """Zero is upright, and a positive angle is anticlockwise."""
    pixel = jnp.maximum(length, 1) / 60
    sin, cos = fastmath.sincos(theta)
    tip, width = (-length * sin, length * cos), jnp.maximum(0.14, 2 * pixel)
    canvas = _dial().view((0, 0), _SQUARE * pixel)
    canvas = canvas.line((0, 0), tip, width, "blue").circle(tip, 1.6 * width, "red")
    return _hub(canvas, (0, 0), width).image()


def acrobot(theta1: Array, theta2: Array, length: Number, goal_height: Number) -> Array:
    """Zero hangs down, and a positive angle is anticlockwise. The second link is 1 long."""
    pixel = jnp.maximum(length + 1, goal_height) / 80
    (sin1, cos1), (sin2, cos2) = fastmath.sincos(theta1), fastmath.sincos(theta1 + theta2)
    elbow = (length * sin1, -length * cos1)
    tip = (elbow[0] + sin2, elbow[1] - cos2)
    canvas = _disc().view((0, 0), _SQUARE * pixel)
    half_chord = jnp.sqrt(jnp.maximum((86 * pixel) ** 2 - goal_height**2, 0))
    canvas = canvas.line((-half_chord, goal_height), (half_chord, goal_height), 4 * pixel, "yellow")
    canvas = canvas.line((0, 0), elbow, 12 * pixel, "blue").line(elbow, tip, 12 * pixel, "red")
    return _hub(_hub(canvas, (0, 0), 8.5 * pixel), elbow, 7 * pixel).image()


def valley(position: Array, left: Number, right: Number, goal: Number) -> Array:
    """The road from `left` to `right` fills the middle 208 pixels. Its height follows sin(3 * position)."""
    canvas = _mountains()  # in pixels, since the two axes differ in scale
    middle, scale = (left + right) / 2, 208 / jnp.maximum(right - left, 1e-6)
    rise = jnp.minimum(46, 0.4 * scale)

    def on_road(place: Number) -> tuple[Array, Array]:
        return scale * (place - middle), rise * fastmath.sin(3 * place) - 14

    def road(x: Array) -> Array:
        return on_road(x / scale + middle)[1]

    x, y = on_road(goal)
    canvas = canvas.polygon([(x, y + 38), (x + 18, y + 31), (x, y + 24)], "yellow")
    canvas = canvas.line((x, y), (x, y + 38), 2, "ink").area(road, "teal").area(road, "ink", outline=2)
    slope = 3 * rise / scale * fastmath.cos(3 * position)
    return _car(canvas, on_road(position), jnp.arctan(slope)).image()


def _car(canvas: Canvas, foot: Point, angle: Array) -> Canvas:
    sin, cos = fastmath.sincos(angle)

    def at(along: float, up: float) -> Point:
        return foot[0] + along * cos - up * sin, foot[1] + along * sin + up * cos

    canvas = canvas.circle(at(-1.5, 14), 8.5, "red").circle(at(-1.5, 14), 6.4, "white")
    canvas = canvas.line(at(-1.5, 14), at(-1.5, 21), 1.8, "red").line(at(-11, 10), at(11, 10), 9, "red")
    return _hub(_hub(canvas, at(-8, 5.5), 4.5), at(8, 5.5), 4.5)


def _hub(canvas: Canvas, center: Point, radius: Number) -> Canvas:
    """A wheel or a joint."""
    return canvas.circle(center, radius, "ink").circle(center, 0.42 * radius, "white")


def _sky() -> Canvas:
    canvas = Canvas(_WIDTH, _HEIGHT, "sky").view((0, 0), _WIDTH)
    for x, y, size in ((-66, 54, 1.0), (44, 46, 0.7)):
        canvas = canvas.line((x - 16 * size, y), (x + 16 * size, y), 10 * size, "white")
        canvas = canvas.circle((x - 5 * size, y + 5 * size), 9 * size, "white")
        canvas = canvas.circle((x + 7 * size, y + 3.5 * size), 6.5 * size, "white")
    return canvas


@functools.cache
def _plain() -> Canvas:
    canvas = _sky().area(lambda x: -12 + 9 * np.sin(x / 31 + 3.4) + 4 * np.sin(x / 13), "ice", alpha=0.55)
    canvas = canvas.area(lambda x: -31 + 6 * np.sin(x / 24 + 0.6), "ice")
    return canvas.area(-47, "teal").area(-47, "ink", outline=2)


@functools.cache
def _mountains() -> Canvas:
    peaks = (-120, -84, -62, -30, -4, 14, 52, 120), (-4, 20, 2, 27, 0, 11, -14, 10)
    canvas = _sky().area(lambda x: np.interp(x, *peaks), "ice", alpha=0.55)
    return canvas.area(lambda x: -20 + 8 * np.sin(x / 19 + 0.6), "ice")


@functools.cache
def _disc() -> Canvas:
    canvas = Canvas(_SQUARE, _SQUARE, "ice").view((0, 0), _SQUARE)
    return canvas.circle((0, 0), 92, "white").circle((0, 0), 89, "sky")


@functools.cache
def _dial() -> Canvas:
    canvas = _disc()
    for hour in range(1, 12):
        direction = np.array([np.sin(hour * np.pi / 6), np.cos(hour * np.pi / 6)])
        canvas = canvas.line(78 * direction, 83 * direction, 3, "gray", alpha=0.6)
    return canvas.polygon([(0, 76), (-8, 87), (8, 87)], "yellow")
