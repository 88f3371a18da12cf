"""Pictures of the whole grid, lighter where the agent sees."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv.envs._colors import rgb
from jaxenv.envs.minigrid import _cells, _images
from jaxenv.envs.minigrid._cells import color_of, kind_of
from jaxenv.envs.minigrid._state import CARRIED, MiniGridState, heading, thing_at
from jaxenv.render import Canvas

_PAINTS = ("red", "green", "blue", "purple", "yellow", "gray")


@functools.partial(jax.jit, static_argnums=1)
def picture(state: MiniGridState, eyes: _images.Eyes) -> Array:
    cells = _images.grid(state, eyes.width)
    numbers = 2 * jnp.asarray(_TILE_OF_CELL)[cells] + _images.seen(state, eyes)
    canvas = Canvas.grid(numbers.T, _tiles(min(40, 320 // max(cells.shape))))
    (dx, dy), carried = heading(state.direction), thing_at(state, CARRIED)

    def point(ahead: float, aside: float) -> tuple[Array, Array]:
        forward, right = np.float32(ahead), np.float32(aside)
        return state.x + forward * dx - right * dy, state.y + forward * dy + right * dx

    arrow = [point(0.42, 0), point(-0.36, 0.38), point(-0.36, -0.38)]
    canvas = canvas.polygon(arrow, "red").polygon(arrow, "ink", outline=0.05)
    paint = jnp.asarray(rgb(_PAINTS))[color_of(carried)]
    canvas = canvas.circle(point(-0.1, 0), 0.2, "ink", alpha=carried != 0)
    return canvas.circle(point(-0.1, 0), 0.15, paint, alpha=carried != 0).image()


@functools.cache
def _tiles(side: int) -> list[Canvas]:
    """For each of `_CELLS`, its tile out of sight and in sight."""
    tiles: list[Canvas] = []
    for cell in _CELLS:
        floor = Canvas(side, side, "sand").rectangle((0, 0), (0.94, 0.94), "paper")
        lit = _SHAPES[kind_of(cell)](floor, _PAINTS[color_of(cell)])
        tiles += lit.rectangle((0, 0), (2, 2), "ink", alpha=0.22), lit
    return tiles


def _door(tile: Canvas, color: str) -> Canvas:
    return tile.rectangle((0, 0), (0.94, 0.94), color, radius=0.1)


def _locked_door(tile: Canvas, color: str) -> Canvas:
    return _door(tile, color).circle((0, 0.1), 0.14, "ink").line((0, 0), (0, -0.22), 0.12, "ink")


def _key(tile: Canvas, color: str) -> Canvas:
    tile = tile.circle((0, 0.2), 0.15, color, outline=0.12).line((0, 0.02), (0, -0.34), 0.12, color)
    return tile.line((0, -0.34), (0.18, -0.34), 0.11, color).line((0, -0.16), (0.15, -0.16), 0.11, color)


def _box(tile: Canvas, color: str) -> Canvas:
    return tile.rectangle((0, 0), (0.68, 0.62), color, radius=0.06).rectangle((0, 0.12), (0.7, 0.06), "paper")


def _goal(tile: Canvas, color: str) -> Canvas:
    tile = tile.rectangle((0, 0), (0.94, 0.94), color).line((-0.16, -0.3), (-0.16, 0.3), 0.07, "white")
    return tile.polygon([(-0.16, 0.33), (0.28, 0.15), (-0.16, -0.03)], "white")


def _lava(tile: Canvas, color: str) -> Canvas:
    tile = tile.rectangle((0, 0), (2, 2), "orange")
    return tile.line((-0.3, 0.2), (0.05, 0.2), 0.1, color).line((-0.05, -0.2), (0.3, -0.2), 0.1, color)


_SHAPES = {
    _cells.EMPTY: lambda tile, color: tile,
    _cells.WALL: lambda tile, color: tile.rectangle((0, 0), (2, 2), "slate"),
    _cells.LAVA: _lava,
    _cells.OPEN_DOOR: lambda tile, color: tile.rectangle((0, 0), (0.84, 0.84), color, outline=0.1),
    _cells.CLOSED_DOOR: lambda tile, color: _door(tile, color).circle((0.24, 0), 0.08, "white"),
    _cells.LOCKED_DOOR: _locked_door,
    _cells.KEY: _key,
    _cells.BALL: lambda tile, color: tile.circle((0, 0), 0.32, color),
    _cells.BOX: _box,
    _cells.GOAL: _goal,
}
_CELLS = [_cells.EMPTY, *_cells.TERRAIN]
_CELLS += [_cells.cell(kind, color) for kind in list(_SHAPES)[len(_CELLS) :] for color in range(len(_PAINTS))]
_TILE_OF_CELL = np.array([_CELLS.index(cell) if cell in _CELLS else 0 for cell in range(256)], np.int32)
