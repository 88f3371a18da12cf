"""Board and card games with OpenSpiel's rules and action numbers: ten for two players, and 2048 for one.

In a game for two, player 0 moves first. An observation is a dict of `observation`, as the player to move sees
it, `action_mask` and `current_player`. `env.unwrapped.observe_as(state, player)` gives `observation` as
either seat sees it, from the innermost state. A board has the shape (row, column, plane), with row 0 at the
top. Outside chess the viewer's pieces are plane 0, and the opponent's plane 1. `reward` has one entry for
each seat, and they add up to 0.

An illegal move ends the game and leaves the board as it was. The mover gets the game's worst payoff, and
`info["illegal_move"]` is true. A move outside the action space does the same, and is a
[fault](../guide/faults.md) too, so that game has no score.

A finished game can be stepped again with any action, as a tree search does: nothing changes, nothing is paid,
and `terminated` stays true. Its `action_mask` is all true, so that a softmax over the legal actions is never
NaN. Every game ends by its own rules, so none has a time limit.

A position can be [given as a board or in FEN](../guide/self-play.md#positions). In a state, a bitboard is a
NamedTuple whose `words` are a tuple of uint32, as in `state.mover._replace(words=(0b11,))`. Cell `i`, counted
by rows, is bit `i % 32` of word `i // 32`.
"""

IDS = {
    "TicTacToe-v0": "tic_tac_toe:TicTacToe",
    "ConnectFour-v0": "connect_four:ConnectFour",
    "Othello-v0": "othello:Othello",
    "Hex-v0": "hex:Hex",
    "Go9x9-v0": "go:Go",
    "Go19x19-v0": "go:Go",
    "Chess-v0": "chess:Chess",
    "GardnerChess-v0": "gardner_chess:GardnerChess",
    "KuhnPoker-v0": "kuhn_poker:KuhnPoker",
    "LeducPoker-v0": "leduc_poker:LeducPoker",
    "2048-v0": "game_2048:Game2048",
}
PRESETS = {"Go9x9-v0": {"size": 9}, "Go19x19-v0": {"size": 19}}
TRAITS = {"without_floats": list(IDS)}
GPU_BUDGET = {"step": (22, 0), "render": (7, 0), "update": (360, 0)}
GPU_BUDGET_OF = {
    "Go9x9-v0": {"step": (62, 1), "update": (570, 6)},
    "Go19x19-v0": {"step": (88, 1), "update": (760, 6)},
    "Chess-v0": {"step": (44, 0), "update": (480, 0)},
    "GardnerChess-v0": {"step": (40, 0), "update": (480, 0)},
}
