"""Sets of cells in the bits of a few uint32 words, so that one operation serves 32 cells."""

import functools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxenv.ops._elementwise import union
from jaxenv.ops._fusion import computed_once


class Bitboard(NamedTuple):
    """A set of cells, with `&`, `|` and `-`. Cell `i` is bit `i % 32` of word `i // 32`.

    Each uint32 word is an array of its own, so a batch vectorises.
    """

    words: tuple[Any, ...]

    @classmethod
    def of(cls, cells: ArrayLike) -> "Bitboard":
        """The constant whose cells are the true ones of a NumPy array, in row-major order."""
        flat = np.ravel(cells).astype(bool)
        padded = np.pad(flat, (0, -len(flat) % 32))
        return cls(tuple(np.packbits(padded, bitorder="little").view("<u4")))

    def __and__(self, other: "Bitboard") -> "Bitboard":
        return self._with(other, lax.bitwise_and)

    def __or__(self, other: "Bitboard") -> "Bitboard":
        return self._with(other, lax.bitwise_or)

    def __sub__(self, other: "Bitboard") -> "Bitboard":
        return self & Bitboard(tuple(~word for word in other.words))

    def shifted(self, by: int) -> "Bitboard":
        """Each cell `by` places on, or back if that is negative: fewer than 32."""
        words, near, far = self.words, lax.shift_left, lax.shift_right_logical
        if by < 0:
            words, near, far = words[::-1], far, near
        moved = [near(word, np.uint32(abs(by))) for word in words]
        for index, word in enumerate(words[:-1], 1):
            moved[index] = lax.bitwise_or(moved[index], far(word, np.uint32(32 - abs(by))))
        return Bitboard(tuple(moved[::-1] if by < 0 else moved))

    def only(self, cell: Array) -> "Bitboard":
        """That cell, if it is in the set, and no other."""
        # XLA makes 0 of a shift by 32 or more.
        bits = (np.uint32(1) << jnp.uint32(cell - 32 * index) for index in range(len(self.words)))
        return self & Bitboard(tuple(bits))

    def has(self, cell: Array) -> Array:
        return self.only(cell).any()

    def any(self) -> Array:
        return jnp.not_equal(union(self.words), 0)

    def size(self) -> Array:
        return jnp.int32(functools.reduce(operator.add, map(lax.population_count, self.words)))

    def when(self, condition: Array) -> "Bitboard":
        """The set if `condition` holds, else the empty one."""
        return Bitboard(tuple(jnp.where(condition, word, np.uint32(0)) for word in self.words))

    def computed_once(self) -> "Bitboard":
        return Bitboard(tuple(map(computed_once, self.words)))

    def _with(self, other: "Bitboard", operation: Callable[[Any, Any], Any]) -> "Bitboard":
        # The operations are lax's, which trace several times faster than jnp's.
        return Bitboard(tuple(operation(a, b) for a, b in zip(self.words, other.words, strict=True)))
