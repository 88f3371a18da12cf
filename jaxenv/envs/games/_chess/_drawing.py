"""A chessboard, from White's side."""

import functools

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv.envs.games._drawing import numbered
from jaxenv.render import Canvas

_BASE = "-26,-36 26,-36 26,-27 -26,-27"
# In hundredths of a square, around its middle: polygons, and circles as "x,y,radius".
_SHAPES = (
    ("-18,-30 18,-30 6,6 -6,6", "0,12,13"),
    ("-18,-30 23,-30 21,8 9,28 -1,37 -5,27 -28,3 -21,-6 -3,2",),
    ("-15,-30 15,-30 6,-4 -6,-4", "0,6,16", "-14,14 14,14 0,31", "0,32,5"),
    (
        "-17,-30 17,-30 14,12 -14,12",
        "-22,10 22,10 22,32 13,32 13,23 5,23 5,32 -5,32 -5,23 -13,23 -13,32 -22,32",
    ),
    ("-19,-30 19,-30 32,20 12,-1 0,29 -12,-1 -32,20", "-32,21,5", "0,31,5", "32,21,5"),
    ("-17,-30 17,-30 26,5 0,14 -26,5", "-4,10 4,10 4,39 -4,39", "-12,24 12,24 12,31 -12,31"),
)
_RIM = [(0.025 * np.cos(turn), 0.025 * np.sin(turn)) for turn in np.arange(8) * np.pi / 4]


def chessboard(pieces: Array) -> Array:
    """From a plane for each of White's kinds and then Black's, with the last rank first."""
    size = len(pieces)
    is_dark = (np.indices((size, size)).sum(0) + size) % 2
    return Canvas.grid(2 * numbered(pieces) + jnp.int32(is_dark), _tiles(320 // size)).image()


@functools.cache
def _tiles(pixels: int) -> list[Canvas]:
    squares = [Canvas(pixels, pixels, color) for color in ("sand", "brown")]
    return squares + [
        _piece(square, shape, color) for color in ("white", "ink") for shape in _SHAPES for square in squares
    ]


def _piece(canvas: Canvas, shape: tuple[str, ...], color: str) -> Canvas:
    for shift, paint in [*((shift, "ink") for shift in _RIM * (color != "ink")), ((0, 0), color)]:
        for part in (_BASE, *shape):
            points = np.array([point.split(",") for point in part.split()], float) / 100
            if len(points) == 1:
                canvas = canvas.circle(points[0, :2] + shift, points[0, 2], paint)
            else:
                canvas = canvas.polygon(points + shift, paint)
    return canvas
