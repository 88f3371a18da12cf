"""Building an observation from layers, each with one bool for every entry of `CELL`.

The layers are packed into a byte a cell, and the bytes spread over the channels, in loops over all the cells,
which XLA vectorises. Drawn as (10, 10, channels) directly, an observation takes five to ten times as long.
"""

from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.tree_util import Partial
from jax.typing import ArrayLike

from jaxenv.ops import compiled_apart, computed_once, union, unpack_bits

SIDE = 10
_CELLS = SIDE * SIDE

# Padded to whole vectors. The padding repeats, or XLA would count the cells off in 64 bits instead.
CELL = np.minimum(np.arange(128, dtype=np.uint8), _CELLS)
ROW, COLUMN = np.divmod(CELL, SIDE)
# Rows 1 to 8 each have one number of a word of nibbles.
_HAS_NIBBLE = (ROW >= 1) & (ROW <= 8)
_NIBBLE_SHIFT = 4 * (ROW.astype(int) - 1) % 32


def observation(layers: Partial) -> Array:
    """The observation whose channels are `layers()`: up to 8 of them, or an even number up to 16."""
    return _channels(layers).reshape(SIDE, SIDE, -1)


def packed(layers: Sequence[Array]) -> Array:
    """For each cell, a byte with a bit for each layer."""
    return union(jnp.where(layer, np.uint8(1 << bit), 0) for bit, layer in enumerate(layers))


def is_inside(column: Array) -> Array:
    return (column >= 0) & (column < SIDE)


def cell(column: ArrayLike, row: ArrayLike) -> Array:
    return jnp.int32(row * SIDE + column)


def points(*cells: Array) -> Array:
    """A layer of the given cells. Cell -1 does not show."""
    return union(jnp.uint8(cell) == CELL for cell in cells)


def bitboard(word: Array, bit_of_cell: np.ndarray) -> Array:
    """A layer in which each cell shows one bit of `word`, or none where its bit is outside 0 to 31."""
    return _under_masks(word, [1 << bit if 0 <= bit < 32 else 0 for bit in bit_of_cell.tolist()]) != 0


def where_nibble_is(word: Array, number: ArrayLike) -> Array:
    """A layer of the cells in rows 1 to 8 whose row has `number` in `word`; it can differ by cell."""
    wanted = np.where(_HAS_NIBBLE, np.asarray(number) << _NIBBLE_SHIFT % 8, 1).astype(np.uint8)
    return _under_masks(word, np.where(_HAS_NIBBLE, 15 << _NIBBLE_SHIFT, 0)) == wanted


@compiled_apart
def _channels(layers: Partial) -> Array:
    channels = layers()
    if len(channels) <= 8:
        return unpack_bits(computed_once(packed(channels))[:_CELLS], len(channels))
    half = len(channels) // 2
    halves = _interleaved(packed(channels[:half]), packed(channels[half:]))
    return unpack_bits(halves.ravel(), half)


@compiled_apart
def _interleaved(first: Array, second: Array) -> Array:
    return jnp.where(np.array([True, False]), first[:_CELLS, None], second[:_CELLS, None])


def _under_masks(word: Array, masks: ArrayLike | Sequence[int]) -> Array:
    """For each cell, the bits of `word` under its mask, which lies within one byte, as that byte."""
    by_byte = np.asarray(masks, "<u4").view(np.uint8).reshape(-1, 4).T
    return union(jnp.uint8(word >> 8 * index) & mask for index, mask in enumerate(by_byte) if mask.any())
