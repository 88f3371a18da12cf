"""Chess, with castling, en passant, under-promotion, and the draws. Player 0 is White.

Positions come in and go out as [FEN, and moves in UCI's notation](../guide/self-play.md#positions).

Observation: The board from the viewer's side, with the viewer's first rank in row 7 and the a-file in column
    0. By default 19 planes of bools: the viewer's pawns, knights, bishops, rooks, queens and king, and the
    opponent's (12); all true if the position has come up before (1) and for Black (1); the viewer's rights to
    castle on the queen's side and the king's, and the opponent's (4); and the square that a pawn has just
    passed over (1). With `view="history"`, [AlphaZero's 119 planes](../guide/self-play.md#history-planes).
Actions: `73 * (8 * file + rank) + move`, for the square that a piece leaves, with ranks counted from the
    mover's side. Moves 0 to 8 promote to a rook, a bishop or a knight, going straight, right or left. Then
    come 14 each along the file, the rank and the two diagonals, and 8 for a knight. A pawn that reaches the
    last rank by one of those becomes a queen. 4672 castles on the queen's side, and 4673 on the king's.
Reward: 1 for checkmate and -1 to the loser, or 0 each for a draw.
End: Checkmate, stalemate, a position's third occurrence, 50 moves each without a capture or a pawn's move,
    or too little material: one knight, or only bishops on one colour. No draw has to be claimed.
Picture: From White's side.
Reference: OpenSpiel 2.0.2's `chess`.
Differences: None in the rules, but OpenSpiel calls White player 1. Like OpenSpiel, it knows a position again
    by a hash, and counts a right to take en passant even if the pawn is pinned.
"""

from jaxenv.envs.games._chess._board import Board
from jaxenv.envs.games._chess._game import ChessGame


class Chess(ChessGame):
    """Chess on 8 by 8 squares."""

    _board = Board(8)
    _start = "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1"
    _pgx_cap = 512
