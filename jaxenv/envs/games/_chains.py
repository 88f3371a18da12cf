"""Go's chains of stones and their liberties, without a search.

Each stone keeps its chain's border: every cell beside any stone of the chain. The liberties are the border's
empty cells, so a border changes only when chains join. Borders are uint32 of shape (word, cell). Those
of empty cells mean nothing.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxenv.ops import Bitboard, compiled_apart, union

# The steps are compiled apart. Fused, they repeat each other's work in loops that do not vectorise.


def no_borders(words: int) -> Array:
    return jnp.zeros((words, 32 * words), jnp.uint32)


@compiled_apart
def joined(borders: Array, own: Bitboard, stone: Bitboard, beside_stone: Bitboard) -> Array:
    """The borders once `stone` has joined the chains of `own` that it touches."""
    touched = _bordering(borders, own, stone)
    border = _union_of(borders, touched) | beside_stone
    return jnp.where(touched | _cells(stone), jnp.stack(border.words)[:, None], borders)


def with_liberty(borders: Array, stones: Bitboard, empty: Bitboard) -> Bitboard:
    """Those of `stones` whose chains have a liberty."""
    return _packed(_bordering(borders, stones, empty).reshape(-1, 32))


def safe_liberties(borders: Array, own: Bitboard, others: Bitboard, empty: Bitboard) -> Bitboard:
    """The liberties of the chains of `own` that have another, and the last liberties of those of `others`."""
    return _union_of(borders, _strong_or_in_atari(borders, own, others, empty)) & empty


@compiled_apart
def _bordering(borders: Array, stones: Bitboard, cells: Bitboard) -> Array:
    return _cells(stones) & (union(_within(borders, cells)) != 0)


@compiled_apart
def _strong_or_in_atari(borders: Array, own: Bitboard, others: Bitboard, empty: Bitboard) -> Array:
    in_atari = sum(map(lax.population_count, _within(borders, empty))) == 1
    return in_atari & _cells(others) | ~in_atari & _cells(own)


def _within(borders: Array, cells: Bitboard) -> list[Array]:
    return [part & word for part, word in zip(borders, cells.words, strict=True)]


def _union_of(borders: Array, stones: Array) -> Bitboard:
    return _merged(jnp.where(stones, borders, 0))


def _cells(board: Bitboard) -> Array:
    place = np.arange(32 * len(board.words), dtype=np.uint32)
    bits = ((place // 32 == index) * (1 << place % 32) for index in range(len(board.words)))
    return jnp.not_equal(union(word & mask for word, mask in zip(board.words, bits, strict=True)), 0)


def _packed(cells: Array) -> Bitboard:
    return _merged(jnp.where(cells, 1 << np.arange(32, dtype=np.uint32), 0))


def _merged(rows: Array) -> Bitboard:
    return Bitboard(tuple(lax.reduce(rows, np.uint32(0), lax.bitwise_or, (1,))))
