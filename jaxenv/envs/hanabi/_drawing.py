"""A picture of the table."""

import functools

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv.envs._lettering import write
from jaxenv.envs.hanabi._table import HanabiState, Sizes
from jaxenv.render import Canvas

_PAINTS = ("red", "yellow", "green", "white", "blue")
_BLANK, _TURN, _INFORMATION, _LIFE, _BASE, _CARDS = range(6)


def picture(sizes: Sizes, state: HanabiState) -> Array:
    def cards(card: Array, hinted: Array | int = 0) -> Array:
        told = 2 * jnp.int32(hinted % 2**sizes.colors != 0) + (hinted >> sizes.colors != 0)
        return _CARDS + 4 * (5 * (card // sizes.ranks) + card % sizes.ranks) + told

    def tokens(tile: int, count: Array, most: int) -> Array:
        return jnp.where(np.arange(most) < count, tile, _BLANK)

    tops = cards(state.fireworks - 1 + sizes.ranks * np.arange(sizes.colors, dtype=np.int32))
    hands = jnp.where(state.hands >= 0, cards(state.hands, state.hinted), _BLANK)
    turn = jnp.where((np.arange(sizes.players) == state.player) & ~state.over, _TURN, _BLANK)
    rows = [
        tokens(_INFORMATION, state.information_tokens, sizes.information_tokens),
        jnp.concatenate(
            [jnp.where(state.fireworks > 0, tops, _BASE), tokens(_LIFE, state.life_tokens, sizes.life_tokens)]
        ),
        *jnp.concatenate([turn[:, None], hands], 1),
    ]
    width = max(map(len, rows))
    return Canvas.grid(jnp.stack([jnp.pad(row, (0, width - len(row))) for row in rows]), _tiles()).image()


@functools.cache
def _tiles() -> list[Canvas]:
    felt = Canvas(40, 40, "slate")
    tiles = [felt, felt.polygon([(-0.15, 0.25), (0.3, 0), (-0.15, -0.25)], "paper")]
    tiles += [felt.circle((0, 0), 0.2, "ice"), felt.circle((0, 0), 0.2, "orange")]
    tiles.append(felt.rectangle((0, 0), (0.72, 0.88), "gray", radius=0.1, outline=0.04))
    for color, rank in np.ndindex(5, 5):
        card = write(
            felt.rectangle((0, 0), (0.76, 0.92), _PAINTS[color], radius=0.1), str(rank + 1), 0.42, "ink"
        )
        both = card, card.circle((-0.24, 0.33), 0.07, "ink")
        tiles += [
            tile for each in both for tile in (each, each.line((-0.16, -0.35), (0.16, -0.35), 0.06, "ink"))
        ]
    return tiles
