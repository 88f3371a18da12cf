"""The environment around the rules, with positions in FEN and moves in UCI's notation."""

import functools
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxenv import faults, spaces, static
from jaxenv.envs._game import TwoPlayerGame, require_own_state
from jaxenv.envs.games import _positions
from jaxenv.envs.games._chess import _drawing, _fen, _state, _views
from jaxenv.envs.games._chess._board import GRID, LEAPS, LETTERS, NO_SQUARE, Board, moves_by_action, name_of
from jaxenv.envs.games._chess._state import FRAMES, QUIET_MOVES, ChessState, History
from jaxenv.ops import lookup
from jaxenv.validate import as_count, describe, require, require_within


class ChessGame(TwoPlayerGame):
    view: str = static("board", choices=("board", "history"))  # the position now, or AlphaZero's planes

    _board: ClassVar[Board]
    _start: ClassVar[str]
    _pgx_cap: ClassVar[int]  # pgx ends a game after this many moves, and its planes count up to it

    @property
    def action_space(self) -> spaces.Discrete:
        return spaces.Discrete(self._board.num_actions)

    def initial(self, key: Array) -> ChessState:
        # Its moves are listed, since the generator would be compiled a second time for them.
        board, state = self._board, self._unsettled(_fen.read(self._board, self._start))
        squares = {(0, ranks): range(1, 8 * board.size, 8) for ranks in (1, 2)[: 1 + board.is_full_size]}
        squares |= {leap: range(8, 8 * board.size, 40) for leap in LEAPS if leap[1] == 2}
        moves: Any = np.transpose([_words(squares.get(step, ())) for step in board.steps])
        moves[:, :9] = 0
        seen = jnp.pad(_state.identity_of(_state.position_of(state), False), ((0, 0), (0, QUIET_MOVES - 1)))
        return jax.tree.map(jnp.asarray, state._replace(moves=moves, seen=seen))

    def from_fen(self, fen: str) -> ChessState:
        """The state for a position in FEN, for `reset_to`. The clocks may be left out."""
        return _settled(self, self._unsettled(_fen.read(self._board, fen)))

    def to_fen(self, state: ChessState) -> str:
        """One game's position in FEN. It names an en passant square only if that capture is legal."""
        require_own_state(self, state, "to_fen(state)")
        setup = _setup_of(state := jax.device_get(state))
        pawns = {name_of(square) for square, letter in setup.pieces.items() if letter in "Pp"}
        targets = {move[2:] for move in self._legal_moves(state) if move[:2] in pawns}
        is_open = setup.en_passant != NO_SQUARE and name_of(setup.en_passant) in targets
        return _fen.write(self._board, setup if is_open else setup._replace(en_passant=NO_SQUARE))

    def from_uci(self, state: ChessState, move: str) -> int:
        """The action for a legal move in UCI's notation, such as "e2e4", "e1g1" or "a7a8q"."""
        require_own_state(self, state, "from_uci(state, move)")
        if not isinstance(move, str):
            raise TypeError(f"from_uci(state, move) takes a string such as 'b1c3', got {describe(move)}")
        legal = self._legal_moves(state := jax.device_get(state))
        require(not state.over, f"{describe(move)} cannot be played, since the game is over")
        if (action := legal.get(move.strip().lower())) is None:
            raise ValueError(
                f"{describe(move)} is no legal move in UCI's notation. Those are {' '.join(sorted(legal))}"
            )
        return action

    def to_uci(self, state: ChessState, action: ArrayLike) -> str:
        """A legal action in UCI's notation."""
        require_own_state(self, state, "to_uci(state, action)")
        action = as_count("to_uci's action", action, 0, self._board.num_actions - 1)
        moves = {number: move for move, number in self._legal_moves(jax.device_get(state)).items()}
        require(action in moves, f"the action {action} is not legal now")
        return moves[action]

    def validate_state(self, state: ChessState) -> None:
        super().validate_state(state)
        require_within(state, castling=(0, 15), en_passant=(NO_SQUARE, 63), move_count=(0, 2**30))
        require_within(state, halfmove_clock=(0, _fen.MOST_QUIET_MOVES), repetitions=(0, 2))
        setup, board = _setup_of(state), self._board
        unsettled = self._unsettled(setup)
        is_placed = np.array_equal(unsettled.pieces, state.pieces)
        is_placed &= all(board.has(*divmod(square, 8)) for square in setup.pieces)
        require(is_placed, "state.pieces must lie on the board, and no two on one square")
        _fen.require_possible(board, setup)
        fresh = jax.device_get(_settled(self, unsettled))
        agrees = np.array_equal(state.moves, fresh.moves) and state.castles == fresh.castles
        require(
            agrees and np.array_equal(state.seen[:, 0], fresh.seen[:, 0]),
            "state.moves, state.castles and state.seen must agree with the position. Use from_fen",
        )
        _positions.require_over_if(state, fresh.over or state.repetitions == 2, "the game is drawn or won")

    def _allows(self, state: ChessState, action: Array) -> Array:
        size, steps = self._board.size, len(self._board.steps)
        place, step = jnp.divmod(jnp.uint32(action), np.uint32(steps))
        square = place // size * 8 + place % size
        word = lookup(state.moves.ravel(), jnp.int32((square >> 5 & 1) * steps + step))
        return jnp.where(place < size**2, word >> (square & 31), jnp.uint32(state.castles) >> step) & 1 == 1

    def _play(self, key: Array, state: ChessState, action: Array) -> tuple[ChessState, Array]:
        state, mates = _state.moved(self._board, state, action)
        return self._ended_if_due(state), jnp.int32(mates)

    def _ended_if_due(self, state: ChessState) -> ChessState:
        return state

    @property
    def _view_space(self) -> spaces.Box:
        size, rights = self._board.size, 4 * self._board.is_full_size
        if self.view == "board":
            return spaces.Box(0, 1, (size, size, 14 + rights + self._board.is_full_size), bool)
        high = np.array(
            [1] * (14 * FRAMES + 1) + [np.inf] + [1] * rights + [_fen.MOST_QUIET_MOVES / QUIET_MOVES]
        )
        return spaces.Box(0, high, (size, size, len(high)))

    @faults.never_nan
    def observe(self, state: ChessState) -> dict[str, Array]:
        return super().observe(state)

    def _view(self, state: ChessState, player: Array) -> Array:
        if self.view == "board":
            return _views.board_planes(self._board, state, player)
        _positions.require_history(state)
        return _views.history_planes(self._board, state, player, self._pgx_cap)

    def _action_mask(self, state: ChessState) -> Array:
        return _views.action_mask(self._board, state)

    def render(self, state: ChessState) -> Array:
        return _drawing.chessboard(_views.board_planes(self._board, state, jnp.int32(0))[..., : len(LETTERS)])

    def _unsettled(self, setup: _fen.Setup) -> ChessState:
        """A state in NumPy, which lacks what follows from the position."""
        zeros: Any = functools.partial(np.zeros, dtype=np.uint32)
        squares = ([square for square, each in setup.pieces.items() if each == letter] for letter in LETTERS)
        pieces: Any = np.concatenate(list(map(_words, squares)))
        history = History(zeros((FRAMES - 1) * len(pieces)), zeros(())) if self.view == "history" else None
        fields: dict[str, Any] = {name: np.int32(getattr(setup, name)) for name in setup._fields[1:]}
        fields |= {"moves": zeros((2, len(self._board.steps))), "seen": zeros((2, QUIET_MOVES))}
        fields |= {"castles": np.int32(0), "repetitions": np.int32(0), "over": np.False_}
        return ChessState(**fields, pieces=pieces, history=history)

    def _legal_moves(self, state: ChessState) -> dict[str, int]:
        """Their actions, by their names in UCI's notation. `state` is in NumPy."""
        board, pieces = self._board, _setup_of(state).pieces
        bits = state.moves[:, None] >> np.arange(32, dtype=np.uint32)[:, None] & 1
        mask = np.append(bits.reshape(8, 8, -1)[: board.size, : board.size], state.castles & np.array([1, 2]))
        found = {}
        for action in np.flatnonzero(mask).tolist():
            *squares, promotion = moves_by_action(board)[action].tolist()
            origin, target = (board.square_for(int(state.player), square) for square in squares)
            promotes = pieces[origin] in "Pp" and squares[1] % 8 == board.size - 1
            found[name_of(origin) + name_of(target) + LETTERS[6 + promotion] * promotes] = action
        return found


@jax.jit
def _settled(game: ChessGame, state: ChessState) -> ChessState:
    return game._ended_if_due(_state.settled(game._board, state, _state.position_of(state))[0])


def _words(squares: Any) -> tuple[Any, ...]:
    return _positions.bitboard_of(set(squares), GRID).words


def _setup_of(state: ChessState) -> _fen.Setup:
    by_letter = zip(LETTERS, np.reshape(state.pieces, (-1, 2)), strict=True)
    pieces = {square: letter for letter, words in by_letter for square in _positions.cells_of(words)}
    return _fen.Setup(pieces, *(int(getattr(state, name)) for name in _fen.Setup._fields[1:]))
