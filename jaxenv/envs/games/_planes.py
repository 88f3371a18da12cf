"""Spreading bitboards into the bools of an observation."""

import math
from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv.envs.games._bitboard import Bitboard


def bools(board: Bitboard, count: int) -> Array:
    """The first `count` cells."""
    words = jnp.stack(board.words)
    return (words[:, None] & (1 << np.arange(32, dtype=np.uint32)) != 0).ravel()[:count]


def planes(boards: Sequence[Bitboard], shape: tuple[int, int]) -> Array:
    """Bools of shape (row, column, plane), with a plane for each bitboard."""
    return jnp.stack([bools(board, math.prod(shape)).reshape(shape) for board in boards], axis=-1)
