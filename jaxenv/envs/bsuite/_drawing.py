"""Pictures of the bsuite tasks. Places are in pixels, except on the rail."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv.envs.classic_control._drawing import Number, cart
from jaxenv.render import Canvas

_WIDTH, _HEIGHT = 240, 160
_LEGIBLE_CELL = 8  # smaller cells are not marked one by one
_ROAD_HEIGHT, _ROAD_REACH = 96, 88  # the strip under a chain's bits, and half the length of its road


def court(rows: int, columns: int, ball_row: Array, ball_column: Array, paddle_column: Array) -> Array:
    cell = min(176 / columns, 224 / rows, 44)
    size = max(cell, _LEGIBLE_CELL)
    canvas = _court(rows, columns, cell)
    paddle = cell * paddle_column, -cell * (rows - 1) - 0.3 * size
    canvas = canvas.rectangle(paddle, (size, 0.3 * size), "blue", radius=0.15 * size)
    x, y = cell * ball_column, 0.15 * size - cell * ball_row
    canvas = canvas.circle((x, y), 0.3 * size, "red")
    return canvas.circle((x - 0.1 * size, y + 0.1 * size), 0.07 * size, "white", alpha=0.8).image()


def sea(size: int, row: Array, column: Array) -> Array:
    cell = min(192 / size, 40)
    unit = max(cell, 14) / 20
    x, y = cell * column, -cell * jnp.minimum(row, size - 1) - jnp.where(row < size, 0, cell / 2 + 8)
    canvas = _sea(size, cell).line((x - unit, y), (x - unit, y + 6 * unit), 4 * unit, "red")
    canvas = canvas.line((x - 9 * unit, y - 3 * unit), (x - 9 * unit, y + 3 * unit), 2 * unit, "white")
    canvas = canvas.line((x - 3.5 * unit, y), (x + 4 * unit, y), 9 * unit, "red")
    return canvas.circle((x + 3.5 * unit, y), 2 * unit, "white").image()


def recall(bits: Array, are_shown: Array, asked: Array, steps: Array, length: Number) -> Array:
    """`asked` is the index of a bit, or -1."""
    looks = jnp.where(jnp.arange(len(bits)) == asked, 2, jnp.int32(~are_shown))
    canvas, x = _road(2 * looks + bits, steps, length)
    post = _ROAD_REACH + 12
    canvas = canvas.polygon([(post, -42), (post + 16, -35), (post, -28)], "yellow")
    return _walker(canvas.line((post, 0), (post, -42), 2, "ink"), x).image()


def outing(bits: Array, rains: Array, has_umbrella: Array, steps: Array, length: Number) -> Array:
    canvas, x = _road(jnp.int32(bits), steps, length)
    end = _ROAD_REACH
    canvas = canvas.circle((end, -59), 12, "yellow", alpha=1 - rains)
    canvas = canvas.circle((end - 2, -65), 9, "slate", alpha=rains)
    canvas = canvas.line((end - 13, -60), (end + 13, -60), 11, "slate", alpha=rains)
    for drop in (end - 9, end + 1, end + 11):
        canvas = canvas.line((drop, -51), (drop - 2, -46), 2, "blue", alpha=rains)
    canvas = canvas.line((x, -20), (x, -34), 2, "ink", alpha=has_umbrella)
    canopy = [(x + across, y) for across, y in ((-15, -30), (-9, -38), (0, -41), (9, -38), (15, -30))]
    return _walker(canvas.polygon(canopy, "purple", alpha=has_umbrella), x).image()


def paths(paydays: tuple[int, ...], bonus_chain: Array, chain: Array, steps: Array) -> Array:
    x = _along_path(jnp.log(jnp.float32(jnp.maximum(steps, 1))), paydays)
    x, y = jnp.where(steps == 0, -102, x), jnp.where(steps == 0, 0, _path_height(chain, paydays))
    canvas = _paths(paydays)
    for each, payday in enumerate(paydays):
        coin = _along_path(math.log(payday), paydays), _path_height(each, paydays)
        radius = 9 + 4 * (bonus_chain == each)
        canvas = canvas.circle(coin, radius, "yellow").circle(coin, radius - 3.5, "orange", outline=1.5)
    return canvas.circle((x, y), 7, "white").circle((x, y), 5.5, "red").image()


def arms(rewards: np.ndarray | Array, pulled: Array) -> Array:
    """`pulled` is an arm, or -1."""
    pitch, floor, rise = 216 / len(rewards), -60, 108

    def middle(arm: Any) -> Number:
        return pitch * (arm - (len(rewards) - 1) / 2)

    canvas, heights = Canvas(_WIDTH, _HEIGHT, "sky").view((0, 0), _WIDTH), 3 + rise * rewards
    bars = [(arm, 1, "blue") for arm in range(0, len(rewards), math.ceil(1 / pitch))]  # at most one a pixel
    for arm, least, color in [*bars, (rewards.argmax(), 3, "yellow")]:
        size = max(0.76 * pitch, least), 2 * heights[arm]
        canvas = canvas.rectangle((middle(arm), floor), size, color, radius=2)
    canvas = canvas.area(floor, "teal").area(floor, "ink", outline=2)
    top = floor + jnp.take(heights, pulled, mode="clip")
    return canvas.circle((middle(pulled), top + 7), 7, "red", alpha=pulled >= 0).image()


def rail(x: Array, theta: Array, time: Number, track: Number, central: Number, height: Number) -> Array:
    """Positive x is to the right, and a positive angle leans to the right. `time` runs from 0 to 1."""
    canvas = _backdrop().line((-108, -70), (216 * jnp.minimum(time, 1) - 108, -70), 4, "teal")
    pixel, pole = track / 100, 52
    canvas = canvas.view((0, 10 * pixel), _WIDTH * pixel)  # the rail's top is at y = 0
    level = (16 + pole * jnp.clip(height, -1, 1)) * pixel
    central = jnp.minimum(central, track)
    canvas = canvas.line((-track, -2 * pixel), (track, -2 * pixel), 4 * pixel, "slate")
    canvas = canvas.line((-central, -2 * pixel), (central, -2 * pixel), 4 * pixel, "yellow")
    canvas = canvas.line((-track, level), (track, level), 2 * pixel, "yellow")
    return cart(canvas, x, theta, pole * pixel, pixel).image()


@functools.lru_cache(maxsize=8)
def _court(rows: int, columns: int, cell: float) -> Canvas:
    """The top left cell's middle is at the origin."""
    middle = cell * (columns - 1) / 2, -cell * (rows - 1) / 2
    canvas = Canvas(192, 240, "ice").view(middle, 192)
    canvas = canvas.rectangle(middle, (cell * columns + 12, cell * rows + 12), "white", radius=8)
    canvas = canvas.rectangle(middle, (cell * columns + 6, cell * rows + 6), "sky", radius=5)
    if cell >= _LEGIBLE_CELL:
        for row, column in np.ndindex(rows, columns):
            canvas = canvas.circle((cell * column, cell * (0.15 - row)), 0.07 * cell, "ice")
    return canvas


@functools.lru_cache(maxsize=8)
def _sea(size: int, cell: float) -> Canvas:
    """The top left cell's middle is at the origin."""
    last = cell * (size - 1)
    surface, bed = cell / 2 + 4, -last - cell / 2 - 12
    canvas = Canvas(216, 232, "sky").view((last / 2, -last / 2 - 4), 216)
    canvas = canvas.area(lambda x: surface + 1.5 * np.sin(x / 6), "blue")
    for depth in np.linspace(surface, bed, 9)[1:-1]:
        canvas = canvas.area(depth, "ink", alpha=0.16)
    canvas = canvas.area(lambda x: bed + 1.5 * np.sin(x / 13), "sand")
    if cell >= _LEGIBLE_CELL:
        for row, column in zip(*np.tril_indices(size), strict=True):
            tile = (cell * column, -cell * row), (0.9 * cell, 0.9 * cell)
            canvas = canvas.rectangle(*tile, "white", radius=0.15 * cell, alpha=0.22)
    else:
        canvas = canvas.polygon([(-2, 4), (last + 4, -last - 2), (-2, -last - 2)], "white", alpha=0.22)
    chest = max(cell, 14)
    canvas = canvas.rectangle((last, -last), (0.8 * chest, 0.62 * chest), "yellow", radius=0.14 * chest)
    canvas = canvas.rectangle((last, 0.06 * chest - last), (0.8 * chest, 0.08 * chest), "brown")
    return canvas.circle((last, 0.02 * chest - last), 0.1 * chest, "brown")


def _road(kinds: Array, steps: Array, length: Number) -> tuple[Canvas, Array]:
    """Rows of `_bit_tiles` above a road, and the walker's x.

    As on any grid, y runs downwards. The origin is in the middle of the road.
    """
    count = len(kinds)
    cell = next(side for side, most in ((24, 24), (12, 216), (6, math.inf)) if count <= most)
    per_row = min(count, _WIDTH // cell - 2)
    rows, margin = math.ceil(count / max(per_row, 1)), math.ceil((_WIDTH / cell - per_row) / 2)
    cells = jnp.pad(kinds + 1, (0, rows * per_row - count)).reshape(rows, per_row)
    cells = jnp.pad(cells, ((1, _ROAD_HEIGHT // cell), (margin, margin)))
    height, width = (cell * side for side in cells.shape)
    canvas = Canvas.grid(cells, _bit_tiles(cell)).view((0, 20 - height / 2), width)
    canvas = canvas.rectangle((0, 12), (width + 2, 24), "teal").line((-width, 0), (width, 0), 2, "ink")
    x = _ROAD_REACH * (2 * jnp.minimum(steps, length) / jnp.float32(length) - 1)
    canvas = canvas.line((-_ROAD_REACH, 10), (_ROAD_REACH, 10), 4, "ink", alpha=0.3)
    return canvas.line((-_ROAD_REACH, 10), (x, 10), 4, "yellow"), x


@functools.cache
def _bit_tiles(cell: int) -> list[Canvas]:
    """Nothing; then a 0 and a 1 that are shown, hidden, and asked for."""
    blank = Canvas(cell, cell, "sky")
    tiles = [blank]
    for under, color in ((blank, "blue"), (blank, "ice"), (blank.circle((0, 0), 0.47, "yellow"), "white")):
        tiles += [under.circle((0, 0), 0.27, color, outline=0.1), under.circle((0, 0), 0.32, color)]
    return tiles


def _walker(canvas: Canvas, x: Array) -> Canvas:
    canvas = canvas.line((x - 3, -6), (x - 4, -2), 3, "ink").line((x + 3, -6), (x + 4, -2), 3, "ink")
    return canvas.line((x, -18), (x, -12), 15, "red").circle((x + 3, -19), 2.2, "white")


def _along_path(log_steps: Number, paydays: Sequence[int]) -> Number:
    return 174 * log_steps / math.log(paydays[-1]) - 70


def _path_height(chain: Array | int, paydays: Sequence[int]) -> Number:
    return 30 * ((len(paydays) - 1) / 2 - chain)


@functools.cache
def _paths(paydays: tuple[int, ...]) -> Canvas:
    canvas = Canvas(_WIDTH, _HEIGHT, "sky").view((0, 0), _WIDTH)
    start, end = _along_path(0, paydays), _along_path(math.log(paydays[-1]), paydays)
    for chain in range(len(paydays)):
        y = _path_height(chain, paydays)
        canvas = canvas.line((-102, 0), (start, y), 5, "ice").line((start, y), (end, y), 5, "ice")
    return canvas.circle((-102, 0), 9, "ice")


@functools.cache
def _backdrop() -> Canvas:
    canvas = Canvas(_WIDTH, _HEIGHT, "sky").view((0, 0), _WIDTH)
    canvas = canvas.area(lambda x: -38 + 8 * np.sin(x / 27 + 2.2), "ice", alpha=0.55).area(-60, "ice")
    return canvas.line((-108, -70), (108, -70), 4, "white")
