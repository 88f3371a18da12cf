"""Martin Gardner's chess on 5 by 5 squares, with one piece of each kind and five pawns. Player 0 is White.

There is no castling, no double step and so no en passant. It is small enough to learn on a CPU.

Observation: As in [chess](#chess), without the planes for castling and en passant: 14 by default, and 115
    with `view="history"`.
Actions: `49 * (5 * file + rank) + move`, as in chess, with 8 moves along each line.
Reward: 1 for checkmate and -1 to the loser, or 0 each for a draw.
End: As in chess, or a draw after 256 moves, counting both players'.
Picture: From White's side.
Reference: pgx 2.6's `gardner_chess`.
Differences: None in the rules. pgx draws which player is White.
"""

from jaxenv.envs.games._chess._board import Board
from jaxenv.envs.games._chess._game import ChessGame
from jaxenv.envs.games._chess._state import ChessState


class GardnerChess(ChessGame):
    """Chess on 5 by 5 squares."""

    _board = Board(5)
    _start = "rnbqk/ppppp/5/PPPPP/RNBQK w - - 0 1"
    _pgx_cap = 256

    def _ended_if_due(self, state: ChessState) -> ChessState:
        return state._replace(over=state.over | (state.move_count >= self._pgx_cap))
