"""The board, the pieces, and how moves are numbered.

Square `8 * file + rank` is that bit of a bitboard, on a board of either size. So a file is a byte.
"""

import functools
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxenv.ops import Bitboard, Grid

Step = tuple[int, int]  # files to the right, and ranks forwards

PAWN, KNIGHT, BISHOP, ROOK, QUEEN, KING = range(6)
LETTERS = "PNBRQKpnbrqk"
NO_SQUARE = -1
# The castling rights in the order of their bits: FEN's letter, and the squares of the king and the rook.
CASTLINGS = (("K", 32, 56), ("Q", 32, 0), ("k", 39, 63), ("q", 39, 7))

AXES = ((0, 1), (1, 0), (1, 1), (1, -1))
DIRECTIONS = (*AXES, *((-files, -ranks) for files, ranks in AXES))
LEAPS = ((-2, -1), (-2, 1), (-1, -2), (-1, 2), (2, -1), (2, 1), (1, -2), (1, 2))
PAWN_STEPS = ((0, 1), (1, 1), (-1, 1))
UNDERPROMOTIONS = (ROOK, BISHOP, KNIGHT)
GRID = Grid(8, 8)


class Position(NamedTuple):
    """What the legal moves depend on."""

    pieces: Any  # a bitboard for each of `LETTERS`
    castling: Any
    en_passant: Any
    player: Any


class Board(NamedTuple):
    """Moves are seen from the mover's side: for Black the ranks are mirrored, and the files are not."""

    size: int

    @property
    def is_full_size(self) -> bool:
        """Only that has castling and double steps."""
        return self.size == 8

    @property
    def steps(self) -> list[Step]:
        """What each of a square's actions does: nine under-promotions, a queen's moves, and a knight's."""
        distances = [distance for distance in range(1 - self.size, self.size) if distance]
        lines = [(files * distance, ranks * distance) for files, ranks in AXES for distance in distances]
        return [*PAWN_STEPS * len(UNDERPROMOTIONS), *lines, *LEAPS]

    @property
    def num_actions(self) -> int:
        return self.size**2 * len(self.steps) + 2 * self.is_full_size

    @property
    def squares(self) -> Bitboard:
        return self.where(lambda file, rank: True)

    @property
    def nothing(self) -> Bitboard:
        return GRID.nothing

    def where(self, condition: Any) -> Bitboard:
        """The squares for which `condition(file, rank)` holds."""
        file, rank = np.indices(GRID)
        return Bitboard.of(condition(file, rank) & (file < self.size) & (rank < self.size))

    def arrivals(self, step: Step) -> Bitboard:
        """The squares that `step` leads to from the board."""
        return self.where(lambda file, rank: self.has(file - step[0], rank - step[1]))

    def has(self, file: Any, rank: Any) -> Any:
        return (file >= 0) & (file < self.size) & (rank >= 0) & (rank < self.size)

    def stepped(self, pieces: Bitboard, step: Step) -> Bitboard:
        return pieces.shifted(GRID.stride(step)) & self.arrivals(step)

    def before(self, squares: Bitboard, step: Step) -> Bitboard:
        """From where `step` leads to `squares`."""
        return self.stepped(squares, back(step))

    def slid(self, pieces: Bitboard, direction: Step, empty: Bitboard) -> Bitboard:
        """The squares that `pieces` attack in one direction, by Kogge and Stone's doubling."""
        stride, open_squares = GRID.stride(direction), empty & self.arrivals(direction)
        for doubling in range((self.size - 2).bit_length()):
            pieces |= pieces.shifted(stride << doubling) & open_squares
            open_squares &= open_squares.shifted(stride << doubling)
        return self.stepped(pieces, direction)

    def seen_by(self, player: Array, pieces: Bitboard) -> Bitboard:
        def mirrored(word: Array) -> Array:
            for shift, low in ((4, 0x0F0F0F0F), (2, 0x33333333), (1, 0x55555555)):
                by, mask = np.uint32(shift), np.uint32(low)
                word = lax.shift_left(word & mask, by) | lax.shift_right_logical(word, by) & mask
            return word >> np.uint32(8 - self.size)

        return Bitboard(tuple(jnp.where(player == 1, mirrored(word), word) for word in pieces.words))

    def square_for(self, player: Any, square: Any) -> Any:
        """A square as `player` sees it, and the other way round."""
        return square + player * (self.size - 1 - 2 * (square & 7))


@functools.cache
def moves_by_action(board: Board) -> np.ndarray:
    """For each action: the origin, the target, and what a pawn would become. Some leave the board."""
    promotions = [kind for kind in UNDERPROMOTIONS for _ in PAWN_STEPS]
    promotions += [QUEEN] * (len(board.steps) - len(promotions))
    moves = [
        (8 * file + rank, (8 * (file + files) + rank + ranks) % 64, promotion)
        for file, rank in np.ndindex(board.size, board.size)
        for (files, ranks), promotion in zip(board.steps, promotions, strict=True)
    ]
    return np.array(moves + [(32, 16, QUEEN), (32, 48, QUEEN)] * board.is_full_size, np.int32)


def back(step: Step) -> Step:
    return -step[0], -step[1]


def name_of(square: int) -> str:
    return f"{'abcdefgh'[square // 8]}{square % 8 + 1}"
