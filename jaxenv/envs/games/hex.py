"""Take turns to place a stone on a rhombus of 11 by 11 hexagons, and be the first to join your two sides.

Player 0 joins the top row to the bottom one, and player 1 the left column to the right one. A cell touches
the four beside it, the one up and to the right, and the one down and to the left.

Observation: Planes for the viewer's stones and the opponent's, and one that is all true for player 1. The
    board is not transposed for player 1, so that plane tells which sides are the viewer's.
Actions: The cell `11 * row + column`. There is no swap move.
Reward: 1 to the winner and -1 to the loser. There are no draws.
End: A chain of stones joins its player's sides.
Picture: Player 0 is red and player 1 blue.
Reference: OpenSpiel 2.0.2's `hex`.
Differences: None in the rules.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import spaces
from jaxenv.envs.games import _drawing, _planes
from jaxenv.envs.games._bitboard import Bitboard
from jaxenv.envs.games._game import TwoPlayerGame, sides
from jaxenv.envs.games._grid import SIDEWAYS, Grid

_SIDE = 11
_GRID = Grid(_SIDE, _SIDE)
_DIRECTIONS = (*SIDEWAYS, (-1, 1), (1, -1))
_ROW, _COLUMN = np.indices(_GRID)


class HexState(NamedTuple):
    mover: Bitboard  # four uint32 (): the stones of the player to move, in bit 11 * row + column
    waiter: Bitboard  # the other player's stones
    anchored: Bitboard  # the stones with a chain to their player's first side, the top or the left
    player: Array  # int32 (): the seat to move
    over: Array  # bool (): the game has ended


class Hex(TwoPlayerGame):
    """Hex without the swap rule."""

    action_space = spaces.Discrete(_SIDE**2)
    render_fps = 8
    _view_shape = (_SIDE, _SIDE, 3)

    def initial(self, key: Array) -> HexState:
        return HexState(_GRID.nothing, _GRID.nothing, _GRID.nothing, jnp.int32(0), jnp.bool_(False))

    def _allows(self, state: HexState, action: Array) -> Array:
        return ~(state.mover | state.waiter).has(action)

    def _play(self, key: Array, state: HexState, action: Array) -> tuple[HexState, Array]:
        stone = _GRID.everything.only(action)
        stones = state.mover | stone
        anchors = _side(state.player, 0) | _GRID.beside(state.mover & state.anchored, _DIRECTIONS)
        joined = _GRID.flooded(stone & anchors, stones - state.anchored, _DIRECTIONS)
        wins = (joined & _side(state.player, _SIDE - 1)).any()
        return HexState(state.waiter, stones, state.anchored | joined, 1 - state.player, wins), jnp.int32(
            wins
        )

    def _view(self, state: HexState, player: Array) -> Array:
        return _planes.planes([*sides(state, player), _GRID.everything.when(player == 1)], _GRID)

    def _action_mask(self, state: HexState) -> Array:
        return _planes.bools(_GRID.everything - (state.mover | state.waiter).when(~state.over), _SIDE**2)

    def render(self, state: HexState) -> Array:
        return _drawing.hexagons(self.observe_as(state, 0)[..., :2])


def _side(player: Array, line: int) -> Bitboard:
    """That row for player 0, or that column for player 1."""
    return Bitboard.of(line == _ROW).when(player == 0) | Bitboard.of(line == _COLUMN).when(player == 1)
