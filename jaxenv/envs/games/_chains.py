"""Go's chains of stones and their liberties, without a search.

Each stone keeps its chain's border: every cell beside any stone of the chain. The liberties are the border's
empty cells, so a border changes only when chains join. Borders are uint32 of shape (word, cell). Those
of empty cells mean nothing.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxenv.envs.games import _planes
from jaxenv.envs.games._bitboard import Bitboard, union


def none(words: int) -> Array:
    return jnp.zeros((words, 32 * words), jnp.uint32)


def joined(borders: Array, own: Bitboard, stone: Bitboard, beside_stone: Bitboard) -> Array:
    """The borders once `stone` has joined the chains of `own` that it touches."""
    touched = _cells(own) & (union(_within(borders, stone)) != 0)
    border = _union_over(touched, list(borders)) | beside_stone
    return jnp.where(touched | _cells(stone), jnp.stack(border.words)[:, None], borders)


def without_liberty(borders: Array, stones: Bitboard, empty: Bitboard) -> Bitboard:
    """Those of `stones` whose chains have no liberty."""
    bits = jnp.where(union(_within(borders, empty)) == 0, _bits(borders), 0).reshape(-1, 32)
    return stones & Bitboard(tuple(_or(bits)))


def safe_liberties(borders: Array, own: Bitboard, others: Bitboard, empty: Bitboard) -> Bitboard:
    """The liberties of the chains of `own` that have another, and the last liberties of those of `others`."""
    liberties = _within(borders, empty)
    is_last = sum(map(lax.population_count, liberties)) == 1
    return _union_over(jnp.where(is_last, _cells(others), _cells(own)), liberties)


def _bits(borders):
    return np.tile(1 << np.arange(32, dtype=np.uint32), len(borders))


def _cells(board: Bitboard) -> Array:
    return _planes.bools(board, 32 * len(board.words))


def _within(borders: Array, cells: Bitboard) -> list[Array]:
    return [part & word for part, word in zip(borders, cells.words, strict=True)]


def _or(words: Array) -> Array:
    return lax.reduce(words, np.uint32(0), lax.bitwise_or, (words.ndim - 1,))


def _union_over(chosen: Array, sets: list[Array]) -> Bitboard:
    return Bitboard(tuple(_or(jnp.where(chosen, part, 0)) for part in sets))
