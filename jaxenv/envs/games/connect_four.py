"""Take turns to drop a disc into one of 7 columns, 6 high, and be the first with four in a line.

Observation: Planes for the viewer's discs and the opponent's. Discs fall towards row 5.
Actions: The column, from 0 on the left.
Reward: 1 to the winner and -1 to the loser, or 0 each for a draw.
End: A line of four, or a full board.
Picture: Player 0 has the red discs.
Reference: OpenSpiel 2.0.2's `connect_four`.
Differences: None in the rules. OpenSpiel's observation has the bottom row first.
"""

from jax import Array

from jaxenv import spaces
from jaxenv.envs.games import _drawing, _positions
from jaxenv.envs.games._in_a_line import InALine, InALineState
from jaxenv.ops import Bitboard, Grid, union
from jaxenv.render import Canvas
from jaxenv.validate import require

_UP = (-1, 0)


class ConnectFour(InALine):
    """Four in a line, on an upright board."""

    action_space = spaces.Discrete(7)
    _grid = Grid(6, 7)
    _length = 4

    def validate_state(self, state: InALineState) -> None:
        super().validate_state(state)
        discs = _positions.cells_of(state.mover.words) | _positions.cells_of(state.waiter.words)
        require(
            all(cell + 7 in discs for cell in discs if cell < 35), "a disc must rest on another, or in row 5"
        )

    def _cell_taken(self, empty: Bitboard, action: Array) -> Bitboard:
        column: Bitboard = union(empty.only(7 * row + action) for row in range(6))
        return column - self._grid.stepped(empty, _UP)  # the one with no empty cell under it

    def render(self, state: InALineState) -> Array:
        hole = Canvas(36, 36, "blue").circle((0, 0), 0.4, "paper")
        return _drawing.board(self.observe_as(state, 0), _drawing.discs(hole, "red", "yellow")).image()
