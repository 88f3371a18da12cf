"""The geometry of bitboards whose cells are those of a rectangle, in row-major order."""

from typing import NamedTuple

import numpy as np
from jax import Array, lax

from jaxenv.ops._bitboard import Bitboard
from jaxenv.ops._elementwise import union
from jaxenv.ops._sparse import in_any_lane

Direction = tuple[int, int]

_SIDEWAYS = ((0, 1), (1, 0), (0, -1), (-1, 0))
_LINES = ((0, 1), (1, 0), (1, 1), (1, -1))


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
        neighbours: Bitboard = union(self.stepped(cells, direction) for direction in _SIDEWAYS)
        return neighbours

    def flooded(self, seeds: Bitboard, within: Bitboard) -> Bitboard:
        """`seeds`, and the cells of `within` that a path through it joins to them."""

        def spread(progress: tuple[Bitboard, Bitboard]) -> tuple[Bitboard, Bitboard]:
            front, dry = progress
            front = self.beside(front) & dry
            return front, dry - front

        dry = lax.while_loop(lambda now: in_any_lane(now[0].any()), spread, (seeds, within - seeds))[1]
        return seeds | within - dry

    def has_line(self, cells: Bitboard, length: int) -> Array:
        """Whether `length` of `cells` lie next to each other in a row, a column or a diagonal."""

        def ends(direction: Direction) -> Bitboard:
            run, covered = cells, 1
            while covered < length:
                more = min(covered, length - covered)
                run, covered = run & run.shifted(more * self.stride(direction)), covered + more
            return run & self.arrivals(direction, length - 1)

        every_end: Bitboard = union(map(ends, _LINES))
        return every_end.any()
