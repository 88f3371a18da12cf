"""Take turns to mark a cell of a 3 by 3 board, and be the first with three in a line.

Observation: Planes for the viewer's marks and the opponent's.
Actions: The cell `3 * row + column`.
Reward: 1 to the winner and -1 to the loser, or 0 each for a draw.
End: A line of three, or a full board.
Picture: Player 0 has the red crosses.
Reference: OpenSpiel 2.0.2's `tic_tac_toe`.
Differences: None in the rules.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxenv import spaces
from jaxenv.envs.games import _drawing, _planes
from jaxenv.envs.games._bitboard import Bitboard
from jaxenv.envs.games._game import TwoPlayerGame, sides
from jaxenv.envs.games._grid import Grid

_GRID = Grid(3, 3)


class TicTacToeState(NamedTuple):
    mover: Bitboard  # one uint32 (): the marks of the player to move, in bit 3 * row + column
    waiter: Bitboard  # the other player's marks
    player: Array  # int32 (): the seat to move
    over: Array  # bool (): the game has ended


class TicTacToe(TwoPlayerGame):
    """Noughts and crosses."""

    action_space = spaces.Discrete(9)
    _view_shape = (3, 3, 2)

    def initial(self, key: Array) -> TicTacToeState:
        return TicTacToeState(_GRID.nothing, _GRID.nothing, jnp.int32(0), jnp.bool_(False))

    def _allows(self, state: TicTacToeState, action: Array) -> Array:
        return ~(state.mover | state.waiter).has(action)

    def _play(self, key: Array, state: TicTacToeState, action: Array) -> tuple[TicTacToeState, Array]:
        marks = state.mover | _GRID.everything.only(action)
        wins = _GRID.has_line(marks, 3)
        is_full = ~(_GRID.everything - marks - state.waiter).any()
        return TicTacToeState(state.waiter, marks, 1 - state.player, wins | is_full), jnp.int32(wins)

    def _view(self, state: TicTacToeState, player: Array) -> Array:
        return _planes.planes(sides(state, player), _GRID)

    def _action_mask(self, state: TicTacToeState) -> Array:
        return _planes.bools(_GRID.everything - (state.mover | state.waiter).when(~state.over), 9)

    def render(self, state: TicTacToeState) -> Array:
        return _drawing.board(self.observe_as(state, 0), _drawing.marks()).image()
