"""Take turns to drop a disc into one of 7 columns, 6 high, and be the first with four in a line.

Observation: Planes for the viewer's discs and the opponent's. Discs fall towards row 5.
Actions: The column, from 0 on the left.
Reward: 1 to the winner and -1 to the loser, or 0 each for a draw.
End: A line of four, or a full board.
Picture: Player 0 has the red discs.
Reference: OpenSpiel 2.0.2's `connect_four`.
Differences: None in the rules. OpenSpiel's observation has the bottom row first.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxenv import spaces
from jaxenv.envs.games import _drawing, _planes
from jaxenv.envs.games._bitboard import Bitboard, union
from jaxenv.envs.games._game import TwoPlayerGame, sides
from jaxenv.envs.games._grid import Grid
from jaxenv.render import Canvas

_GRID = Grid(6, 7)
_UP = (-1, 0)


class ConnectFourState(NamedTuple):
    mover: Bitboard  # two uint32 (): the discs of the player to move, in bit 7 * row + column
    waiter: Bitboard  # the other player's discs
    player: Array  # int32 (): the seat to move
    over: Array  # bool (): the game has ended


class ConnectFour(TwoPlayerGame):
    """Four in a line, on an upright board."""

    action_space = spaces.Discrete(7)
    _view_shape = (6, 7, 2)

    def initial(self, key: Array) -> ConnectFourState:
        return ConnectFourState(_GRID.nothing, _GRID.nothing, jnp.int32(0), jnp.bool_(False))

    def _allows(self, state: ConnectFourState, action: Array) -> Array:
        return ~(state.mover | state.waiter).has(action)  # the cell at the top of the column

    def _play(self, key: Array, state: ConnectFourState, action: Array) -> tuple[ConnectFourState, Array]:
        empty = _GRID.everything - state.mover - state.waiter
        column = union(_GRID.everything.only(7 * row + action) for row in range(6))
        disc = (empty & column) - _GRID.stepped(empty, _UP)
        discs = state.mover | disc
        wins, is_full = _GRID.has_line(discs, 4), ~(empty - disc).any()
        return ConnectFourState(state.waiter, discs, 1 - state.player, wins | is_full), jnp.int32(wins)

    def _view(self, state: ConnectFourState, player: Array) -> Array:
        return _planes.planes(sides(state, player), _GRID)

    def _action_mask(self, state: ConnectFourState) -> Array:
        return _planes.bools(_GRID.everything - (state.mover | state.waiter).when(~state.over), 7)

    def render(self, state: ConnectFourState) -> Array:
        hole = Canvas(36, 36, "blue").circle((0, 0), 0.4, "paper")
        return _drawing.board(self.observe_as(state, 0), _drawing.discs(hole, "red", "yellow")).image()
