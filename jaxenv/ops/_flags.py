"""Long arrays of yes and no: finding the true one of a given rank, and laying a few out as floats."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv.ops._elementwise import lookup
from jaxenv.ops._fusion import compiled_apart, computed_once, concatenated
from jaxenv.ops._random import scale_bits

_WORD = 32


@jax.jit
def true_cell(flags: Array, word: Array) -> tuple[Array, Array, Array]:
    """The row and column of a true cell of the 2-D `flags`, and whether there is one; (0, 0) if not.

    A uniform uint32 `word` makes all equally likely: it is the share of them that come before, by rows.
    """
    # Products, since sums of ints and running sums are slow on a CPU. The floats are whole, and so exact.
    flags = flags.astype(jnp.float32)
    running = _running_sum(jnp.matmul(flags, np.ones(flags.shape[1], np.float32), precision="highest"))
    exists = running[-1] > 0
    rank = computed_once(scale_bits(word, jnp.uint32(0), jnp.uint32(running[-1])).astype(jnp.float32))
    row = jnp.where(exists, (running <= rank).sum(dtype=jnp.int32), 0)
    in_row = _running_sum(lookup(flags, row))
    col = (lookup(running, row) - in_row[-1] + in_row <= rank).sum(dtype=jnp.int32)
    return row, jnp.where(exists, col, 0), exists


def _running_sum(counts: Array) -> Array:
    return jnp.matmul(counts, np.triu(np.ones((len(counts),) * 2, np.float32)), precision="highest")


def ones_at(places: Array, size: int, tail: Array) -> Array:
    """`size` float32s, which are 1 at the `places` and else 0, and then the floats of `tail`.

    The `places` must differ, but for negative ones, which are left out. The vector is written in one pass,
    where joining its two parts would take a second.
    """
    length = size + len(tail)
    # The vector is cut into equal rows, of which the last holds the tail.
    width = next(n for n in range(min(max(len(tail), _WORD), length), length + 1) if length % n == 0)
    rows, per_row = length // width, -(-width // _WORD)
    row, col = jnp.divmod(places.astype(jnp.uint32), np.uint32(width))
    word = jnp.where(places < 0, rows * per_row, row * per_row + col // _WORD).astype(jnp.int32)
    words = jnp.zeros(rows * per_row, jnp.uint32).at[word].add(np.uint32(1) << col % _WORD, mode="drop")
    last_row = concatenated([np.zeros(width - len(tail), np.float32), tail.astype(jnp.float32)])
    return _unpacked(words.reshape(rows, per_row), last_row, np.arange(width) >= width - len(tail)).ravel()


@compiled_apart
def _unpacked(words: Array, last_row: Array, is_tail: Array) -> Array:
    cols = np.arange(len(last_row), dtype=np.uint32)
    word = words[:, :1]
    for index in range(1, words.shape[1]):
        word = jnp.where(cols >= index * _WORD, words[:, index, None], word)
    ones = jnp.where(word & (np.uint32(1) << cols % _WORD) != 0, jnp.float32(1), 0)
    return jnp.where((jnp.arange(len(words))[:, None] == len(words) - 1) & is_tail, last_row, ones)
