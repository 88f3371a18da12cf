"""Take turns to mark a cell of a 3 by 3 board, and be the first with three in a line.

Observation: Planes for the viewer's marks and the opponent's.
Actions: The cell `3 * row + column`.
Reward: 1 to the winner and -1 to the loser, or 0 each for a draw.
End: A line of three, or a full board.
Picture: Player 0 has the red crosses.
Reference: OpenSpiel 2.0.2's `tic_tac_toe`.
Differences: None in the rules.
"""

from jax import Array

from jaxenv import spaces
from jaxenv.envs.games import _drawing
from jaxenv.envs.games._in_a_line import InALine, InALineState
from jaxenv.ops import Bitboard, Grid


class TicTacToe(InALine):
    """Noughts and crosses."""

    action_space = spaces.Discrete(9)
    _grid = Grid(3, 3)
    _length = 3

    def _cell_taken(self, empty: Bitboard, action: Array) -> Bitboard:
        return empty.only(action)

    def render(self, state: InALineState) -> Array:
        return _drawing.board(self.observe_as(state, 0), _drawing.marks()).image()
