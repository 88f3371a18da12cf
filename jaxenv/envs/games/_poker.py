"""What the two pokers share: the deal, the record of bets, and the table."""

import itertools
from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxenv import ops
from jaxenv.render import Canvas

Strokes = Sequence[Sequence[tuple[float, float]]]

# The strokes of J, Q and K, in a square of side 2 around the origin.
_LETTERS: Sequence[Strokes] = (
    [[(0.5, 1), (0.5, -0.6), (0.2, -1), (-0.3, -1), (-0.6, -0.6)]],
    [
        [(0.7 * np.cos(turn), np.sin(turn)) for turn in np.linspace(0, 2 * np.pi, 17)],
        [(0.2, -0.5), (0.8, -1.1)],
    ],
    [[(-0.6, 1), (-0.6, -1)], [(0.6, 1), (-0.6, -0.2)], [(-0.2, 0.2), (0.6, -1)]],
)
_SUIT_COLORS = ("ink", "red")
_FELT, _FACE_DOWN = 6, 7  # the tiles after the six cards'


def skipping(index: Array, taken: Array) -> Array:
    """The card that is number `index` among those other than `taken`."""
    return index + jnp.int32(index >= taken)


def bit(place: ArrayLike) -> Array:
    return jnp.uint32(1) << jnp.uint32(place)


def record_of(moves: str, letters: str) -> int:
    """The bits for a round's `moves`: two for each, of which the first stands for the first of `letters`."""
    return sum(1 << 2 * number + letters.index(move) for number, move in enumerate(moves))


def bools(word: Array, count: int) -> Array:
    return ops.bools(ops.Bitboard((jnp.uint32(word),)), count)


def table(hands: Sequence[Array], stakes: Sequence[Array], state: Any, public: ArrayLike = _FELT) -> Array:
    """Player 0 on the left and player 1 on the right. A card is 2 * rank + suit; a public -1 is face down."""
    middle = jnp.where(jnp.less(public, 0), _FACE_DOWN, public)
    cells = jnp.array([[hands[0], middle, hands[1]], [_FELT] * 3], jnp.int32)
    canvas = Canvas.grid(cells, _tiles())
    to_move = jnp.where(state.over, -1, state.player)
    for seat, stake in enumerate(stakes):
        x, height = 2 * seat, 0.05 * stake
        canvas = canvas.rectangle((x, 1.4 - height / 2), (0.36, height), "yellow")
        canvas = canvas.line((x - 0.25, 0.56), (x + 0.25, 0.56), 0.06, "white", alpha=to_move == seat)
    return canvas.image()


def _tiles() -> list[Canvas]:
    felt = Canvas(80, 80, "teal").view((0, 0.2), 5)
    blank = felt.rectangle((0, 0), (3, 4.2), "white", radius=0.35)
    faces = [_lettered(blank, strokes, color) for strokes in _LETTERS for color in _SUIT_COLORS]
    return [*faces, felt, blank.rectangle((0, 0), (2.5, 3.7), "blue", radius=0.2)]


def _lettered(card: Canvas, strokes: Strokes, color: str) -> Canvas:
    for stroke in strokes:
        for start, end in itertools.pairwise(stroke):
            card = card.line(start, end, 0.3, color)
    return card
