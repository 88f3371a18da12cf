"""Spreading bits into the bools of an observation.

On CPU, XLA vectorises only a long innermost loop or a very short one, so these work on flat arrays and give
them their shape afterwards. Made in its own shape, a board takes five to fifteen times as long.
"""

import math
import operator
from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv.ops._bitboard import Bitboard
from jaxenv.ops._elementwise import lookup, union
from jaxenv.ops._fusion import compiled_apart

# Loops of these lengths are too long for XLA to vectorise across lanes and too short along one.
_LOOKED_UP = range(9, 12)


def bools(board: Bitboard, count: int) -> Array:
    """The first `count` cells of a bitboard, as a vector of bools."""
    if count in _LOOKED_UP:
        table = np.arange(2**count)[:, None] >> np.arange(count) & 1 == 1
        return lookup(table, board.words[0] & 2**count - 1)
    return planes([board], (1, count)).ravel()


def planes(boards: Sequence[Bitboard], shape: tuple[int, int], flags: Sequence[Array] = ()) -> Array:
    """Bools of shape (row, column, plane): a plane for each bitboard, then one filled with each flag."""
    cell, plane = np.indices((math.prod(shape), len(boards) + len(flags)), np.uint32).reshape(2, -1)
    parts = [
        (word, ((plane == number) & (cell // 32 == index)) * (1 << cell % 32))
        for number, board in enumerate(boards)
        for index, word in enumerate(board.words)
    ]
    parts += [
        (jnp.uint32(flag), np.uint32(plane == number)) for number, flag in enumerate(flags, len(boards))
    ]
    words, masks = zip(*((word, mask) for word, mask in parts if mask.any()), strict=True)
    return compiled_apart(lambda words: union(map(operator.and_, words, masks)) != 0)(words).reshape(
        *shape, -1
    )


def unpack_bits(codes: Array, count: int) -> Array:
    """The lowest `count` bits of each byte of a vector, as bools on a new axis. Best `compiled_apart`."""
    return codes[:, None] & 1 << np.arange(count, dtype=np.uint8) != 0
