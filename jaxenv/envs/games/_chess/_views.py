"""The planes and the action mask, which are most of a step.

Both are spread from bytes that each hold a file, so that the innermost loop is long and tests one bit.
"""

from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv.envs.games._chess._board import Board
from jaxenv.envs.games._chess._state import FRAMES, QUIET_MOVES, ChessState
from jaxenv.ops import compiled_apart, concatenated, lookup, union

_ALL = np.uint32(0xFFFFFFFF)
_BYTES = np.arange(0, 32, 8, dtype=np.uint32)[:, None]
# The bits of `_flags`.
_RIGHTS, _IS_BLACK, _ALWAYS, _REPEATED = 0, 4, 5, 6
_FLAGS = np.arange(_REPEATED + 2 * FRAMES, dtype=np.uint32)


def action_mask(board: Board, state: ChessState) -> Array:
    files = _by_file(board, state.moves, state.over)
    ranks = 1 << np.arange(board.size, dtype=np.uint8)[:, None]
    mask = compiled_apart(lambda files: files[:, None] & ranks != 0)(files).ravel()
    if not board.is_full_size:
        return mask
    return concatenated([mask, (state.castles & np.array([1, 2], np.int32) != 0) | state.over])


def board_planes(board: Board, state: ChessState, player: Array) -> Array:
    passed = jnp.stack(board.squares.only(state.en_passant).words)
    flags = _flags(state, player, jnp.uint32(state.repetitions > 0))

    def layout(seat: int) -> list[Any]:
        marks = _marks(26, [_REPEATED, _IS_BLACK, *_rights(board, seat)])
        return [*_pieces(0, seat), *marks, *[(24, 25)] * board.is_full_size]

    files = _arranged(board, [state.pieces, passed, flags], layout, player)
    is_set = compiled_apart(lambda files, ranks: files & ranks != 0)(files, _ranks(board, player))
    return is_set.reshape(board.size, board.size, -1)


def history_planes(board: Board, state: ChessState, player: Array, most_moves: int) -> Array:
    """pgx's. The count of moves is given as a share of `most_moves`."""
    assert state.history is not None
    repeated, first_flag = state.history.repeated, FRAMES * len(state.pieces)

    def layout(seat: int) -> list[Any]:
        repeats = (_marks(first_flag, [_REPEATED + FRAMES + ago, _REPEATED + ago]) for ago in range(FRAMES))
        frames = [plane for ago, marks in enumerate(repeats) for plane in (*_pieces(ago, seat), *marks)]
        return frames + _marks(first_flag, [_IS_BLACK, _ALWAYS, *_rights(board, seat), _ALWAYS])

    flags = _flags(state, player, repeated | ~repeated << FRAMES)
    files = _arranged(board, [state.pieces, state.history.pieces, flags], layout, player)
    plane = np.arange(len(files)) % len(layout(0))
    is_count, is_clock = np.float32(plane == 14 * FRAMES + 1), np.float32(plane == plane[-1])

    @compiled_apart
    def spread(files: Array, ranks: Array, count: Array, clock: Array) -> Array:
        return jnp.where(
            files & ranks != 0, is_count * count + is_clock * clock + (1 - is_count - is_clock), 0
        )

    shares = jnp.float32(state.move_count) / most_moves, jnp.float32(state.halfmove_clock) / QUIET_MOVES
    return spread(files, _ranks(board, player), *shares).reshape(board.size, board.size, -1)


def _flags(state: ChessState, player: Array, repeated: Array) -> Array:
    """A word of ones or of zeros for each."""
    bits = jnp.uint32(state.castling), jnp.uint32(player) << _IS_BLACK, repeated << _REPEATED
    return jnp.where((union(bits) | 1 << _ALWAYS) >> _FLAGS & 1 == 1, _ALL, 0)


# A layout has, for each plane, the places of its two words.


def _pieces(ago: int, seat: int) -> list[tuple[int, int]]:
    """The viewer's first."""
    return [
        (24 * ago + 2 * piece, 24 * ago + 2 * piece + 1)
        for piece in np.roll(np.arange(12), 6 * seat).tolist()
    ]


def _marks(first_flag: int, flags: Sequence[int]) -> list[tuple[int, int]]:
    return [(first_flag + flag,) * 2 for flag in flags]


def _rights(board: Board, seat: int) -> list[int]:
    """To castle: the viewer's on the queen's side and the king's, and then the opponent's."""
    return [_RIGHTS + (bit ^ 2 * seat) for bit in (1, 0, 3, 2)] * board.is_full_size


def _arranged(board: Board, words: list[Array], layout: Any, player: Array) -> Array:
    """A byte for each file and plane."""
    white, black = (np.array(layout(seat), np.int32).T for seat in (0, 1))
    pick = compiled_apart(lambda words, player: lookup(words, jnp.where(player == 1, black, white)))
    return _by_file(board, pick(concatenated(words), player), False).ravel()


def _ranks(board: Board, player: Array) -> Array:
    """The bit of each row, from the top. The viewer's first rank is at the bottom."""
    bits = 1 << np.arange(board.size, dtype=np.uint8)[:, None]
    return jnp.where(player == 1, bits, bits[::-1])


def _by_file(board: Board, words: Array, fills: Any) -> Array:
    """Bytes of shape (file, plane), from words of shape (2, plane). They are all ones if it `fills`."""
    cut = compiled_apart(lambda words, fill: jnp.uint8((words[:, None] | fill) >> _BYTES))
    return cut(words, jnp.where(fills, _ALL, 0)).reshape(8, -1)[: board.size]
