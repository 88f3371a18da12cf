"""Pictures of the tabular tasks."""

import functools

import numpy as np
from jax import Array

from jaxenv.render import Canvas

_USUAL_SIDE, _MAX_SIDE, _LEGIBLE_CELL = 192, 1024, 8  # in pixels


def lake(letters: np.ndarray, row: Array, column: Array) -> Array:
    """A penguin on a map of the bytes S, F, H and G, with row 0 at the top."""
    longest = max(letters.shape)
    cell = min(max(_USUAL_SIDE // longest, _LEGIBLE_CELL), _MAX_SIDE // longest)
    kinds = np.select([letters == b"S", letters == b"H", letters == b"G"], [1, 2, 3], 0)
    canvas = Canvas.grid(kinds, _lake_tiles(cell))
    if cell < 16:  # too small for a penguin
        radius = max(0.45, 4 / cell)
        return canvas.circle((column, row), radius, "red").image()

    def at(x: float, y: float) -> tuple[Array, Array]:
        return column + x, row + y

    canvas = canvas.line(at(-0.13, 0.32), at(0.13, 0.32), 0.1, "orange")
    canvas = canvas.line(at(0, -0.12), at(0, 0.08), 0.48, "ink")
    canvas = canvas.line(at(0, -0.1), at(0, 0.13), 0.32, "white")
    canvas = canvas.line(at(-0.21, 0.03), at(0.21, 0.03), 0.1, "red")
    canvas = canvas.circle(at(-0.07, -0.15), 0.03, "ink").circle(at(0.07, -0.15), 0.03, "ink")
    return canvas.line(at(-0.02, -0.085), at(0.02, -0.085), 0.06, "orange").image()


@functools.cache
def _lake_tiles(cell: int) -> list[Canvas]:
    """Ice, the start, a hole and the goal."""
    if cell < _LEGIBLE_CELL:
        return [Canvas(cell, cell, color) for color in ("sky", "ice", "blue", "yellow")]
    ice = Canvas(cell, cell, "ice").rectangle((0, 0), (0.94, 0.94), "sky", radius=0.12)
    glint = ice.line((-0.33, 0.17), (-0.17, 0.33), 0.045, "white")
    glint = glint.line((-0.31, 0.04), (-0.22, 0.13), 0.045, "white")
    start = ice.circle((0, 0), 0.3, "ice", outline=0.07)
    hole = ice.circle((0, 0), 0.39, "white").circle((0, 0), 0.35, "ink").circle((0, -0.035), 0.315, "blue")
    hole = hole.line((-0.15, 0.02), (0.02, 0.02), 0.04, "ice", alpha=0.7)
    hole = hole.line((-0.02, -0.12), (0.15, -0.12), 0.04, "ice", alpha=0.7)
    goal = ice.rectangle((0, 0), (0.94, 0.94), "yellow", radius=0.12)
    goal = goal.polygon([(-0.14, 0.3), (0.27, 0.14), (-0.14, -0.02)], "white")
    return [glint, start, hole, goal.line((-0.14, -0.29), (-0.14, 0.3), 0.055, "ink")]
