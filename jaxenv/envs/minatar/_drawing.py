"""Pictures of the games: a sprite for each channel of the observation."""

import functools
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv.render import Canvas

_CELL = 20  # pixels


class Sprite(NamedTuple):
    shape: str
    color: str


def screen(obs: Array, sprites: tuple[Sprite, ...]) -> Array:
    """Where sprites share a cell, the one whose shape comes last in `_SHAPES` shows."""
    order = sorted(range(len(sprites)), key=lambda channel: list(_SHAPES).index(sprites[channel].shape))
    cells = jnp.max(obs * (np.argsort(order) + 1).astype(np.int32), axis=-1)
    return Canvas.grid(cells, [_tile(None), *(_tile(sprites[channel]) for channel in order)]).image()


@functools.cache
def _tile(sprite: Sprite | None) -> Canvas:
    empty = Canvas(_CELL, _CELL, "ink").circle((0, 0), 0.04, "slate")
    return empty if sprite is None else _SHAPES[sprite.shape](Canvas(_CELL, _CELL, "ink"), sprite.color)


def _face(tile: Canvas, color: str) -> Canvas:
    tile = tile.rectangle((0, 0), (0.86, 0.76), color, radius=0.3)
    return tile.circle((-0.18, 0.07), 0.09, "ink").circle((0.18, 0.07), 0.09, "ink")


_SHAPES = {
    "trail": lambda tile, color: tile.circle((0, 0), 0.17, color, alpha=0.6),
    "bar": lambda tile, color: tile.rectangle((0, 0), (1.1, 0.4), color),
    "block": lambda tile, color: tile.rectangle((0, 0), (0.9, 0.76), color, radius=0.14),
    "ring": lambda tile, color: tile.circle((0, 0), 0.28, color, outline=0.16),
    "face": _face,
    "shot": lambda tile, color: tile.polygon([(-0.28, 0), (0, 0.28), (0.28, 0), (0, -0.28)], color),
    "ball": lambda tile, color: tile.circle((0, 0), 0.38, color),
}
