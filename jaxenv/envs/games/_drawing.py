"""Pictures of boards."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv.envs._colors import rgb
from jaxenv.render import Canvas

_TILE_COLORS = ("paper", "sand", "yellow", "orange", "red", "purple", "blue", "sky", "teal", "green", "brown")
# Each digit as one stroke through the points 3 * x + y of a figure 1 wide and 2 high.
_DIGITS = ("02530", "35", "254103", "2541430", "21453", "521430", "520341", "253", "1253014", "035214")


def board(view: Array, tiles: Sequence[Canvas]) -> Canvas:
    """Planes that do not overlap, from a tile for empty cells and then one for each plane."""
    return Canvas.grid(numbered(view), tiles)


def marks() -> list[Canvas]:
    empty = Canvas(64, 64, "sand").rectangle((0, 0), (0.92, 0.92), "paper", radius=0.1)
    cross = empty.line((-0.24, -0.24), (0.24, 0.24), 0.12, "red").line(
        (-0.24, 0.24), (0.24, -0.24), 0.12, "red"
    )
    return [empty, cross, empty.circle((0, 0), 0.26, "blue", outline=0.11)]


def discs(empty: Canvas, first: str, second: str, radius: float = 0.42) -> list[Canvas]:
    return [empty, empty.circle((0, 0), radius, first), empty.circle((0, 0), radius, second)]


def hexagons(view: Array) -> Array:
    """A rhombus, whose rows shift right as they go down. Red joins the top and bottom, and blue the sides."""
    cell_of_pixel, pictures = _rhombuses(len(view))
    shown = numbered(view).ravel()[cell_of_pixel][..., None]
    return jnp.where(shown == 0, pictures[0], jnp.where(shown == 1, pictures[1], pictures[2]))


@functools.cache
def _rhombuses(side: int) -> tuple[np.ndarray, list[np.ndarray]]:
    """The nearest cell to each pixel, and the board when it is empty, all red and all blue."""
    width, height, pitch, last = 360, 232, 1 / 20, side - 1

    def place(row: Any, column: Any) -> tuple[Any, Any]:
        return column + row / 2 - 0.75 * last, (last / 2 - row) * 0.75**0.5

    frame = Canvas(width, height).view((0, 0), width * pitch)
    corners = [place(*corner) for corner in ((-1, -1), (-1, side), (side, side), (side, -1))]
    for index, color in enumerate(("blue", "red") * 2):
        frame = frame.polygon([corners[index - 1], corners[index], (0, 0)], color, alpha=0.55)
    x, y = place(*np.indices((side, side)).reshape(2, -1))
    across, down = ((np.arange(count) - (count - 1) / 2) * pitch for count in (width, height))
    dx, dy = across[:, None] - x, -down[:, None, None] - y
    nearest = np.argmin(dx**2 + dy**2, axis=-1)
    dx, dy = np.abs(across - x[nearest]), np.abs(-down[:, None] - y[nearest])
    reach = np.maximum(dx, dx / 2 + dy * 0.75**0.5)[..., None]  # 0.5 on a hexagon's edge

    def painted(under: np.ndarray, color: str, size: float) -> np.ndarray:
        cover = np.clip(0.5 + (size - reach) / pitch, 0, 1)
        return under * (1 - cover) + cover * rgb([color])

    with jax.ensure_compile_time_eval():
        lines = painted(np.asarray(frame.image()), "slate", 0.54)
    return nearest.astype(np.uint8), [
        painted(lines, color, 0.46).astype(np.uint8) for color in ("paper", "red", "blue")
    ]


def numbered(view: Array) -> Array:
    """0 for an empty cell, else one more than its plane."""
    return jnp.sum(view * np.arange(1, view.shape[-1] + 1, dtype=np.int32), axis=-1, dtype=jnp.int32)


def goban(view: Array) -> Array:
    last, pixels = len(view) - 1, max(14, 252 // len(view))
    wood = Canvas(pixels, pixels, "sand")

    def crossing(up: float, down: float, left: float, right: float) -> Canvas:
        return wood.line((0, up), (0, -down), 0.05, "brown").line((-left, 0), (right, 0), 0.05, "brown")

    # The lines stop at the first and last row and column.
    reaches = ((0, 1), (1, 1), (1, 0))
    empties = [crossing(*upright, *level) for upright in reaches for level in reaches]
    stone = wood.circle((0, 0), 0.48, "ink")
    part = np.sign(np.arange(last + 1)) + (np.arange(last + 1) == last)
    stones = numbered(view)
    cells = jnp.where(stones == 0, 3 * part[:, None] + part, len(empties) - 1 + stones)
    return Canvas.grid(cells, [*empties, stone, stone.circle((0, 0), 0.44, "white")]).image()


def numbers(exponents: Array, top: int) -> Array:
    """The tiles of 2048, up to `2 ** top`."""
    return Canvas.grid(exponents, [_number_tile(exponent) for exponent in range(top + 1)]).image()


@functools.cache
def _number_tile(exponent: int) -> Canvas:
    blank = Canvas(60, 60, "gray")
    if exponent == 0:
        return blank.rectangle((0, 0), (0.9, 0.9), "paper", radius=0.08, alpha=0.4)
    digits, color = str(2**exponent), _TILE_COLORS[(exponent - 1) % len(_TILE_COLORS)]
    ink = "ink" if color in ("paper", "sand", "yellow", "sky") else "white"
    tile = blank.rectangle((0, 0), (0.9, 0.9), color, radius=0.08)
    for place, digit in enumerate(digits):
        middle = 1 if digit == "1" else 0.5
        tile = tile.view((middle + 1.7 * ((len(digits) - 1) / 2 - place), 1), max(6, 2.2 * len(digits)))
        for start, end in itertools.pairwise(_DIGITS[int(digit)]):
            tile = tile.line(divmod(int(start), 3), divmod(int(end), 3), 0.32, ink)
    return tile
