"""Pictures of the tabular tasks."""

import functools
from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv.envs._lettering import write
from jaxenv.render import Canvas

_USUAL_SIDE, _MAX_SIDE, _LEGIBLE_CELL = 192, 1024, 8  # in pixels
_STAND_COLORS = ("red", "green", "yellow", "blue")
_SKIN = "#f6cfa8"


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
    return [glint, start, hole, _as_goal(ice)]


def _as_goal(tile: Canvas) -> Canvas:
    tile = tile.rectangle((0, 0), (0.94, 0.94), "yellow", radius=0.12)
    tile = tile.polygon([(-0.14, 0.3), (0.27, 0.14), (-0.14, -0.02)], "white")
    return tile.line((-0.14, -0.29), (-0.14, 0.3), 0.055, "ink")


def cliff(rows: int, columns: int, is_icy: bool, row: Array, column: Array) -> Array:
    """A walker on a grid whose last row is the start, the cliff and the goal."""
    kinds = np.zeros((rows, columns), int)
    kinds[-1] = [1, *[2] * (columns - 2), 3]
    canvas = Canvas.grid(kinds, _cliff_tiles(is_icy))
    canvas = canvas.line((column - 0.09, row + 0.15), (column - 0.12, row + 0.35), 0.13, "ink")
    canvas = canvas.line((column + 0.09, row + 0.15), (column + 0.12, row + 0.35), 0.13, "ink")
    return _person(canvas, column, row, 1, "red").image()


@functools.cache
def _cliff_tiles(is_icy: bool) -> list[Canvas]:
    """The ground, the start, the cliff and the goal."""
    joint, surface = ("ice", "sky") if is_icy else ("#b9dba8", "#d9edc8")
    ground = Canvas(24, 24, joint).rectangle((0, 0), (0.94, 0.94), surface, radius=0.12)
    rim = [(-0.6, 0.6), (0.6, 0.6), (0.6, 0.2), (0.5, 0.2), (0.3, 0.3), (0.05, 0.04), (-0.22, 0.28)]
    drop = Canvas(24, 24, "ink").polygon([*rim, (-0.5, 0.2), (-0.6, 0.2)], "brown")
    drop = drop.rectangle((0, 0.5), (2, 0.16), joint)
    return [ground, ground.circle((0, 0), 0.32, "gray", outline=0.08), drop, _as_goal(ground)]


def _person(canvas: Canvas, x: Array, y: Array, size: float, coat: str, shown: Array | bool = True) -> Canvas:
    canvas = canvas.rectangle((x, y + 0.05 * size), (0.42 * size,) * 2, coat, radius=0.14 * size, alpha=shown)
    canvas = canvas.circle((x, y - 0.26 * size), 0.18 * size, "ink", alpha=shown)
    return canvas.circle((x, y - 0.23 * size), 0.14 * size, _SKIN, alpha=shown)


def town(
    side: int, stands: Sequence[int], walls: Sequence[int], cell: Array, passenger: Array, destination: Array
) -> Array:
    """A taxi in a square town. `walls` lie east of their cells. A passenger beyond the stands is riding."""
    canvas, places = _streets(side, tuple(stands), tuple(walls)), jnp.array(stands, jnp.int32)
    riding = passenger >= len(stands)

    y, x = jnp.divmod(places[destination], side)
    canvas = canvas.polygon([(x - 0.3, y - 0.39), (x + 0.1, y - 0.25), (x - 0.3, y - 0.11)], "white")
    canvas = canvas.line((x - 0.3, y - 0.39), (x - 0.3, y + 0.2), 0.055, "ink")

    y, x = jnp.divmod(cell, side)
    canvas = canvas.rectangle((x, y + 0.02), (0.46, 0.4), "ink", radius=0.13)
    canvas = canvas.rectangle((x, y + 0.17), (0.82, 0.28), "ink", radius=0.1)
    canvas = canvas.rectangle((x, y), (0.38, 0.28), "sky", radius=0.09)
    canvas = canvas.circle((x, y - 0.01), 0.1, "purple", alpha=riding)
    canvas = canvas.rectangle((x, y + 0.17), (0.75, 0.21), "yellow", radius=0.07)
    canvas = canvas.circle((x - 0.21, y + 0.31), 0.095, "ink").circle((x + 0.21, y + 0.31), 0.095, "ink")

    y, x = jnp.divmod(jnp.take(places, passenger, mode="clip"), side)
    return _person(canvas, x + 0.25, y - 0.14, 0.6, "purple", ~riding).image()


@functools.cache
def _streets(side: int, stands: tuple[int, ...], walls: tuple[int, ...]) -> Canvas:
    road = Canvas(48, 48, "sand").rectangle((0, 0), (0.95, 0.95), "paper", radius=0.1)
    tiles = [road, *(road.rectangle((0, 0), (0.95, 0.95), color, radius=0.1) for color in _STAND_COLORS)]
    kinds = np.zeros(side * side, int)
    kinds[list(stands)] = range(1, len(tiles))
    canvas = Canvas.grid(kinds.reshape(side, side), tiles)
    for row, column in (divmod(cell, side) for cell in walls):
        canvas = canvas.line((column + 0.5, row - 0.5), (column + 0.5, row + 0.5), 0.12, "slate")
    return canvas.rectangle(((side - 1) / 2,) * 2, (side, side), "slate", outline=0.12)


def card_table(total: Array, dealer_card: Array, usable_ace: Array, natural: Array) -> Array:
    """The dealer's two cards, above a chip with the player's total and the place for a usable ace."""
    place, back, chips = 0, 11, 12  # a card's tile is its value
    chip = chips + jnp.where(natural, 32, total)
    cells = jnp.array([[dealer_card, back], [chip, jnp.where(usable_ace, 1, place)]])
    return Canvas.grid(cells, _table_tiles()).image()


@functools.cache
def _table_tiles() -> list[Canvas]:
    """An empty place, the cards from the ace to the ten, a card's back, chips to 31, and a natural's chip."""
    felt, size = Canvas(96, 96, "teal"), (0.62, 0.84)
    blank = felt.rectangle((0.02, -0.025), size, "ink", radius=0.07, alpha=0.3)
    blank = blank.rectangle((0, 0), size, "white", radius=0.07)
    face = blank
    for x, y in ((-0.21, 0.3), (0.21, -0.3)):
        face = face.polygon([(x - 0.05, y), (x, y + 0.07), (x + 0.05, y), (x, y - 0.07)], "red")
    cards = [write(face, text, 0.3, "ink") for text in ("A", *map(str, range(2, 11)))]
    back = blank.rectangle((0, 0), (0.52, 0.74), "blue", radius=0.04)
    for reach in (0.08, 0.19):
        diamond = [(-reach, 0), (0, 1.5 * reach), (reach, 0), (0, -1.5 * reach)]
        back = back.polygon(diamond, "ice", outline=0.025)

    def chip(color: str) -> Canvas:
        disc = felt.circle((0.02, -0.025), 0.42, "ink", alpha=0.3).circle((0, 0), 0.42, color)
        for angle in np.arange(4) * np.pi / 4:
            disc = disc.rectangle((0, 0), (0.83, 0.1), "white", angle=angle)
        return disc.circle((0, 0), 0.33, color).circle((0, 0), 0.29, "white")

    playing, bust = chip("ink"), chip("red")
    chips = [write(playing, str(total), 0.26, "ink") for total in range(22)]
    chips += [write(bust, str(total), 0.26, "red") for total in range(22, 32)]
    place = felt.rectangle((0, 0), size, "white", radius=0.07, outline=0.02, alpha=0.3)
    return [place, *cards, back, *chips, write(chip("yellow"), "21", 0.26, "ink")]
