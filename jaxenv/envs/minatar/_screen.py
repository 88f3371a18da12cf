"""Building an observation from layers, each one bool for each of the 100 cells, row by row.

All the work is on bytes in one loop over the cells, which XLA vectorises. Drawn as (10, 10, channels) directly,
an observation takes ten times as long.
"""

import functools
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxenv._fusion import compiled_apart

SIDE = 10
NOWHERE = 255  # a cell that is not on the screen

_CELL = np.arange(SIDE * SIDE, dtype=np.uint8)
ROW, COLUMN = np.divmod(_CELL, SIDE)
# Rows 1 to 8 each have one number of a word of nibbles.
_HAS_NIBBLE = (ROW >= 1) & (ROW <= 8)
_NIBBLE_SHIFT = 4 * (ROW.astype(int) - 1) % 32


def observation(layers: Callable[[Any], Sequence[Array]], state: Any) -> Array:
    """The observation whose channels are `layers(state)`."""

    def channels_of_cells(state: Any) -> Array:
        channels = layers(state)
        bits = (1 << np.arange(len(channels))).astype(np.uint8 if len(channels) <= 8 else np.uint16)
        codes = _union(jnp.where(layer, bit, 0) for layer, bit in zip(channels, bits, strict=True))
        return codes[:, None] & bits != 0

    return compiled_apart(channels_of_cells, state).reshape(SIDE, SIDE, -1)


def is_inside(column: Array) -> Array:
    return (column >= 0) & (column < SIDE)


def cell(column: ArrayLike, row: ArrayLike) -> Array:
    return jnp.int32(row * SIDE + column)


def points(*cells: Array) -> Array:
    """A layer of the given cells, from -128 to 255. Those off the screen do not show."""
    return _union(jnp.uint8(cell) == _CELL for cell in cells)


def bitboard(word: Array, bit_of_cell: np.ndarray) -> Array:
    """A layer in which each cell shows one bit of `word`, or none where its bit is outside 0 to 31."""
    return _under_masks(word, [1 << int(bit) if 0 <= bit < 32 else 0 for bit in bit_of_cell]) != 0


def where_nibble_is(word: Array, number: ArrayLike) -> Array:
    """A layer of the cells of rows 1 to 8 whose row's number in `word` is `number`, a constant or one a cell."""
    wanted = np.where(_HAS_NIBBLE, np.asarray(number) << _NIBBLE_SHIFT % 8, 1).astype(np.uint8)
    return _under_masks(word, np.where(_HAS_NIBBLE, 15 << _NIBBLE_SHIFT, 0)) == wanted


def _under_masks(word: Array, masks: ArrayLike | Sequence[int]) -> Array:
    """For each cell, the bits of `word` under its mask, which lies within one byte, as that byte."""
    by_byte = np.asarray(masks, "<u4").view(np.uint8).reshape(-1, 4).T
    return _union(jnp.uint8(word >> 8 * index) & mask for index, mask in enumerate(by_byte) if mask.any())


def _union(parts: Iterable[Array]) -> Array:
    return functools.reduce(operator.or_, parts)
