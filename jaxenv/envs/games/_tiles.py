"""A 2048 board as four uint32 rows with a byte for each tile, so that one operation serves a whole row.

A tile is its exponent, and 0 is an empty cell. Column 0 is the low byte.
"""

import operator
from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxenv.ops import compiled_apart, union

Rows = tuple[Array, ...]

_ONES, _TOPS = np.uint32(0x01010101), np.uint32(0x80808080)


def occupied(row: Array) -> Array:
    """0xFF in each byte that is not 0."""
    tops = (row + (_TOPS - _ONES)) & _TOPS
    return (tops << 1) - (tops >> 7)


def transposed(rows: Rows) -> Rows:
    a, b, c, d = rows
    (a, b), (c, d) = _exchanged(a, b, 8, 0x00FF00FF), _exchanged(c, d, 8, 0x00FF00FF)
    (a, c), (b, d) = _exchanged(a, c, 16, 0x0000FFFF), _exchanged(b, d, 16, 0x0000FFFF)
    return a, b, c, d


def slid_up(rows: Rows) -> tuple[Rows, Array]:
    """The board once its tiles have slid towards row 0 and merged, and the sum of the merged tiles."""
    tiles, merged = list(rows), []
    for row in (2, 1, 0):
        tiles[row:] = _closed_up(tiles[row:], ~occupied(tiles[row]))
    for row in (0, 1, 2):
        merges = occupied(tiles[row]) & ~occupied(tiles[row] ^ tiles[row + 1])
        tiles[row] += merges & _ONES
        tiles[row + 1 :] = _closed_up(tiles[row + 1 :], merges)
        merged.append(tiles[row] & merges)
    # A column that merges in row 2 does so nowhere else.
    return tuple(tiles), _total(merged[0]) + _total(merged[1] | merged[2])


def can_slide(pairs: Sequence[tuple[Array, Array]]) -> Array:
    """Whether, in any pair (ahead, behind), a tile behind faces an empty cell or its equal."""
    free = (occupied(behind) & ~(occupied(ahead) & occupied(ahead ^ behind)) for ahead, behind in pairs)
    return jnp.not_equal(union(free), 0)


def _exchanged(upper: Array, lower: Array, shift: int, mask: int) -> tuple[Array, Array]:
    difference = (upper >> shift ^ lower) & np.uint32(mask)
    return upper ^ difference << shift, lower ^ difference


def _closed_up(rows: Sequence[Array], columns: Array) -> list[Array]:
    """In `columns`, the first row is dropped and the others move up."""
    return [
        row & ~columns | below & columns for row, below in zip(rows, [*rows[1:], jnp.uint32(0)], strict=True)
    ]


def _total(row: Array) -> Array:
    values = (np.uint32(1) << (row >> shift & 0xFF) & ~np.uint32(1) for shift in range(0, 32, 8))
    return jnp.int32(sum(values))


def empty_count(rows: Rows) -> Array:
    return jnp.int32(sum(lax.population_count(~occupied(row) & _ONES) for row in rows))


def with_tile(rows: Rows, rank: Array, tile: Array) -> Rows:
    """The board with `tile` in the empty cell that has `rank` empty cells before it, in row-major order."""
    wanted, before, filled = jnp.uint32(rank + 1) * _ONES, jnp.uint32(0), []
    for row in rows:
        empty = ~occupied(row)
        counts = ((empty & _ONES) + before) * _ONES  # each byte sums those up to it
        filled.append(row | empty & ~occupied(counts ^ wanted) & jnp.uint32(tile) * _ONES)
        before = counts >> 24
    return tuple(filled)


def holds(rows: Rows, tile: int) -> Array:
    a, b, c, d = (occupied(row ^ tile * _ONES) for row in rows)
    return ~(a & b & c & d) != 0


def exponents(rows: Rows) -> Array:
    """uint8 of shape (4, 4)."""
    return jnp.uint8(jnp.stack(rows)[:, None] >> np.arange(0, 32, 8, dtype=np.uint32))


def one_hot_bytes(words: Sequence[Array], count: int) -> Array:
    """Bools of shape (word, 4, `count`), true at the value of each byte, from the low one."""
    word, byte, value = np.indices((len(words), 4, count), np.uint32).reshape(3, -1)
    masks = [(word == index) * (0xFF << 8 * byte) for index in range(len(words))]
    matches = compiled_apart(lambda words: union(map(operator.and_, words, masks)) == value << 8 * byte)
    return matches(words).reshape(-1, 4, count)
