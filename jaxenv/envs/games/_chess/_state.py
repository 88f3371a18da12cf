"""The state, and what brings it up to date after a move."""

import functools
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv.envs.games._chess import _rules
from jaxenv.envs.games._chess._board import AXES, NO_SQUARE, Board, Position, moves_by_action
from jaxenv.envs.games._positions import hash_of
from jaxenv.ops import Bitboard, computed_once, concatenated, in_one_loop, lookup, union

QUIET_MOVES = 100  # of either player, which draw the game
FRAMES = 8  # the positions in AlphaZero's planes


class History(NamedTuple):
    pieces: Array  # uint32 (7 * 24,): `pieces` one move ago, two moves ago, and so on; 0 before the start
    repeated: Array  # uint32 (): bit n is set if the position of n moves ago has come up twice


class ChessState(NamedTuple):
    """The fields depend on each other, so set a position up with `from_fen`."""

    pieces: Array  # uint32 (24,): two words for each of PNBRQKpnbrqk, with the bit 8 * file + rank
    castling: Array  # int32 (): the rights K, Q, k and q, from the lowest bit up
    en_passant: Array  # int32 (): the square that a pawn has just passed over, or -1
    halfmove_clock: Array  # int32 (): the moves since the last capture or pawn move
    move_count: Array  # int32 (): the moves of both players so far
    moves: Array  # uint32 (2, a square's actions): the mover's squares from which each is legal
    castles: Array  # int32 (): bit 0 if the mover can castle on the queen's side now, and bit 1 on the king's
    seen: Array  # uint32 (2, 100): the hash of this position, of the one before, and so on
    repetitions: Array  # int32 (): how often this position has come up before
    history: History | None  # the earlier positions that `view="history"` shows, or None
    player: Array  # int32 (): the seat to move
    over: Array  # bool (): the game has ended


def position_of(state: ChessState) -> Position:
    words = jnp.unstack(state.pieces)
    pieces = list(map(Bitboard, zip(words[::2], words[1::2], strict=True)))
    return Position(pieces, state.castling, state.en_passant, state.player)


def moved(board: Board, state: ChessState, action: Array) -> tuple[ChessState, Array]:
    """The state after a legal move, and whether that mates."""
    packed = lookup(moves_by_action(board) @ np.array([1, 1 << 8, 1 << 16], np.int32), action)
    move = packed & 255, packed >> 8 & 255, packed >> 16
    position, is_progress = _loop(_rules.after_move, board)(position_of(state), *move)
    history = state.history and state.history._replace(pieces=_pushed(state.pieces, state.history.pieces))
    state = state._replace(
        pieces=jnp.stack([word for pieces in position.pieces for word in pieces.words]),
        castling=position.castling,
        en_passant=position.en_passant,
        halfmove_clock=jnp.where(is_progress, 0, state.halfmove_clock + 1),
        move_count=state.move_count + 1,
        history=history,
        player=position.player,
    )
    return settled(board, state, position)


def settled(board: Board, state: ChessState, position: Position) -> tuple[ChessState, Array]:
    """`state`, which has just reached `position`, with all that follows from that; and whether it is mate."""
    limits = _loop(_rules.limits, board)(position)
    underpromotions, leaps = _loop(_rules.underpromotions_and_leaps, board)(limits)
    lines = [origins for axis in AXES for origins in _loop(_rules.along, board, axis)(limits)]
    origins = *underpromotions, *lines, *leaps
    # Where castling is legal, so is a step of the king.
    can_move = computed_once(union([*lines, *leaps]).any())
    is_drawn = _loop(_rules.lacks_material, board)(position.pieces) | (state.halfmove_clock >= QUIET_MOVES)
    identity = identity_of(position, limits.faces_en_passant)
    differences = state.seen ^ identity
    repetitions = ((differences[0] >> 1 | differences[1]) == 0).sum(dtype=jnp.int32)
    state = state._replace(
        moves=jnp.stack([each.words[word] for word in (0, 1) for each in origins]).reshape(2, -1),
        castles=limits.castles,
        seen=jnp.concatenate([identity, state.seen[:, :-1]], axis=1),
        repetitions=repetitions,
        history=state.history and _with_repeats(state.history, union(differences) == 0),
        over=~can_move | is_drawn | (repetitions >= 2),
    )
    return state, limits.in_check & ~can_move


def identity_of(position: Position, faces_en_passant: Any) -> Array:
    """A hash, of shape (2, 1). Its lowest bit tells of a double step, which only pgx's planes go by."""
    pieces, is_after_double_step = position.pieces, position.en_passant != NO_SQUARE
    in_binary = [union(each for at, each in enumerate(pieces, 1) if at >> bit & 1) for bit in range(4)]
    rights = position.player | position.castling << 1, jnp.where(faces_en_passant, position.en_passant, 0)
    pairs = [*(each.words for each in in_binary), tuple(map(jnp.uint32, rights))]
    hashed = hash_of(*map(jnp.stack, zip(*pairs, strict=True)))
    lowest = np.array([[1], [0]], np.uint32)
    return jnp.where(is_after_double_step, hashed | lowest, hashed & ~lowest)


def _with_repeats(history: History, equals: Array) -> History:
    """`equals` tells which of the earlier positions are the new one. It takes four moves to come back."""
    frames = union(jnp.uint32(equals[ago - 1]) << ago for ago in range(4, FRAMES, 2))
    return history._replace(repeated=(history.repeated << 1 | frames | jnp.uint32(equals.any())) & 255)


def _pushed(newest: Array, earlier: Array) -> Array:
    return concatenated([newest, earlier[: -len(newest)]])


@functools.cache  # so that each is traced once
def _loop(rule: Any, *constants: Any) -> Any:
    """A loop for each rule. One for all would have too many results for LLVM to vectorise it."""
    return in_one_loop(lambda *arguments: rule(*constants, *arguments))
