"""Sets of cells in the bits of a few uint32 words, so that one operation serves 32 cells."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxenv.ops._elementwise import lookup, union
from jaxenv.ops._fusion import compiled_apart

Direction = tuple[int, int]

_SIDEWAYS = ((0, 1), (1, 0), (0, -1), (-1, 0))
_LINES = ((0, 1), (1, 0), (1, 1), (1, -1))
# Loops of these lengths are too long for XLA to vectorise across lanes and too short along one.
_LOOKED_UP = range(9, 12)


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
        """Each cell `by` places on, or back if that is negative."""
        words, near, far = self.words, lax.shift_left, lax.shift_right_logical
        if by < 0:
            words, near, far = words[::-1], far, near
        whole, bits = divmod(abs(by), 32)
        words = ((np.uint32(0),) * whole + words)[: len(words)]
        moved = [near(word, np.uint32(bits)) for word in words]
        for index, word in enumerate(words[:-1], 1):
            moved[index] = lax.bitwise_or(moved[index], far(word, np.uint32(32 - bits)))
        return Bitboard(tuple(moved[::-1] if by < 0 else moved))

    def only(self, cell: Array) -> "Bitboard":
        """That cell, if it is in the set, and no other."""
        # XLA makes 0 of a shift by 32 or more.
        bits = (
            np.uint32(1) << jnp.uint32(jnp.asarray(cell) - 32 * index) for index in range(len(self.words))
        )
        return self & Bitboard(tuple(bits))

    def has(self, cell: Array) -> Array:
        """Whether that cell is in the set."""
        return self.only(cell).any()

    def any(self) -> Array:
        return jnp.not_equal(union(self.words), 0)

    def size(self) -> Array:
        """How many cells it has."""
        return jnp.int32(functools.reduce(operator.add, map(lax.population_count, self.words)))

    def when(self, condition: Array) -> "Bitboard":
        """The set if `condition` holds, else the empty one."""
        return Bitboard(tuple(jnp.where(condition, word, np.uint32(0)) for word in self.words))

    # A tuple's own would answer for the words.

    def __bool__(self) -> bool:
        return bool(self.any())

    def __contains__(self, cell: Any) -> bool:
        return bool(self.has(cell))

    def _with(self, other: "Bitboard", operation: Callable[[Any, Any], Any]) -> "Bitboard":
        # The operations are lax's, which trace several times faster than jnp's.
        return Bitboard(tuple(operation(a, b) for a, b in zip(self.words, other.words, strict=True)))


class Grid(NamedTuple):
    """Moves of bitboards on a rectangle, counted by rows. A direction is (rows down, columns right)."""

    rows: int
    columns: int

    @property
    def nothing(self) -> Bitboard:
        return Bitboard.of(np.zeros(self))

    @property
    def everything(self) -> Bitboard:
        return Bitboard.of(np.ones(self))

    def stride(self, direction: Direction) -> int:
        """What a step adds to a cell's number."""
        return direction[0] * self.columns + direction[1]

    def arrivals(self, direction: Direction, steps: int = 1) -> Bitboard:
        """The cells that `steps` steps in `direction` lead to from within the grid."""
        row, column = np.indices(self) - steps * np.reshape(direction, (2, 1, 1))
        return Bitboard.of((row >= 0) & (row < self.rows) & (column >= 0) & (column < self.columns))

    def stepped(self, cells: Bitboard, direction: Direction) -> Bitboard:
        """`cells`, each a step further. Those that leave the grid are dropped."""
        return cells.shifted(self.stride(direction)) & self.arrivals(direction)

    def beside(self, cells: Bitboard) -> Bitboard:
        """The cells that share a side with any of `cells`."""
        return union(self.stepped(cells, direction) for direction in _SIDEWAYS)

    def has_line(self, cells: Bitboard, length: int) -> Array:
        """Whether `length` of `cells` lie next to each other in a row, a column or a diagonal."""

        def ends(direction: Direction) -> Bitboard:
            run, covered = cells, 1
            while covered < length:
                more = min(covered, length - covered)
                run, covered = run & run.shifted(more * self.stride(direction)), covered + more
            return run & self.arrivals(direction, length - 1)

        return union(map(ends, _LINES)).any()


def bools(board: Bitboard, count: int) -> Array:
    """The first `count` cells of a bitboard, as a vector of bools."""
    if count in _LOOKED_UP:
        table = np.arange(2**count)[:, None] >> np.arange(count) & 1 == 1
        return lookup(table, board.words[0] & 2**count - 1)
    return planes([board], (1, count)).ravel()


def planes(boards: Sequence[Bitboard], shape: tuple[int, int], flags: Sequence[Array] = ()) -> Array:
    """Bools of shape (row, column, plane): a plane for each bitboard, then one filled with each flag.

    They are made flat and shaped afterwards. Made in its own shape, a board takes 5 to 15 times as long.
    """
    if any(32 * len(board.words) < math.prod(shape) for board in boards):
        raise ValueError(f"planes of shape {shape} need bitboards of {math.prod(shape)} cells")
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
