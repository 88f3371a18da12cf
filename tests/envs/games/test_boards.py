"""Positions that are given as boards."""

import itertools

import jax
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.envs.games.original import at, game, start, step, successors
from tests.support import assert_same, key, tiered

BOARD_GAMES = ["TicTacToe-v0", "ConnectFour-v0", "Othello-v0", "Hex-v0", "Go9x9-v0", "2048-v0"]


def board_of(env, picture):
    """`picture` has the bottom rows, between spaces, from the left."""
    board = np.zeros(env._grid, int)
    for row, text in enumerate(picture.split(), -len(picture.split())):
        board[row, : len(text)] = ["o.x".index(cell) - 1 for cell in text]
    return board


@pytest.mark.parametrize("id", tiered(BOARD_GAMES, quick=BOARD_GAMES[:1]))
def test_a_game_goes_on_from_its_board_as_from_its_moves(id):
    env, rng = game(id), np.random.default_rng(0)
    position = at(start(env), np.arange(3))
    while not position.timestep.terminated.all():
        given = []
        for state in (at(position.state, lane) for lane in range(3)):
            seat = [state.player] if id in ("Othello-v0", "Go9x9-v0") else []
            given.append(jax.device_get(env.from_board(board := env.to_board(state), *seat)))
            env.validate_state(given[-1])
            assert_array_equal(env.to_board(given[-1]), board)
        given, mask = (
            jax.tree.map(lambda *leaves: np.stack(leaves), *given),
            position.timestep.obs["action_mask"],
        )
        if id == "Go9x9-v0":  # a board does not tell of passes
            given = given._replace(passed=position.state.passed, over=position.state.over)
            given = given._replace(move_count=position.state.move_count, seen=position.state.seen)
        assert_array_equal(given.over, position.state.over)
        actions = (rng.uniform(1, 2, mask.shape) * mask).argmax(1)
        position, again = (step(env, state, actions, 1) for state in (position.state, given))
        assert_same(again.timestep.reward, position.timestep.reward)
        assert_same(again.timestep.obs, position.timestep.obs)


@pytest.mark.slow
def test_exactly_the_5478_boards_of_tic_tac_toe_are_accepted():
    env = game("TicTacToe-v0")
    position, reached = at(start(env), [0]), {(0,) * 9}
    for _ in range(9):
        position = successors(env, position)[0]
        boards = (position.views[:, 0] @ np.array([1, -1])).reshape(-1, 9)
        boards, firsts = np.unique(boards, axis=0, return_index=True)
        position, reached = at(position, firsts), reached | set(map(tuple, boards.tolist()))

    def is_accepted(cells):
        try:
            env._set_up(*({at for at, cell in enumerate(cells) if cell == sign} for sign in (1, -1)), None)
        except ValueError:
            return False
        return True

    assert set(filter(is_accepted, itertools.product((0, 1, -1), repeat=9))) == reached
    assert len(reached) == 5478


@pytest.mark.parametrize(
    ("id", "picture", "reason"),
    [
        ("TicTacToe-v0", "xx", "as many pieces as player 1 or one more, not 2 to 0"),
        ("TicTacToe-v0", "xxx ooo", "player 1 has moved although player 0 had a line"),
        ("ConnectFour-v0", "x .", "must rest on another"),
        ("ConnectFour-v0", "x o", "dropped in turns"),
        ("ConnectFour-v0", "xooo xxxx..o", "no line before the last"),
        ("Hex-v0", "xo " * 11, "won before its last move"),
        ("Hex-v0", "xx.o.o " * 11, "won before its last move"),
        ("Othello-v0", "xo", "four cells in the middle"),
        ("Othello-v0", "...xo ...ox . . x", "connected"),
        ("Go9x9-v0", "o xo", "chain at row 8, column 0 has no liberty"),
    ],
)
def test_an_impossible_board_is_refused_with_the_reason(id, picture, reason):
    with pytest.raises(ValueError, match=f"no game of .* has this board: .*{reason}"):
        game(id).from_board(board_of(game(id), picture))


@pytest.mark.parametrize(
    ("id", "arguments", "error", "reason"),
    [
        ("TicTacToe-v0", [np.zeros(9)], ValueError, r"shape \(3, 3\), got \(9,\)"),
        ("TicTacToe-v0", [[[0, 0, 0], [0, 0]]], ValueError, "rows must all have 3 cells"),
        ("TicTacToe-v0", [2 * np.eye(3)], ValueError, "2.0 at row 0, column 0; a cell is 1 for player 0, -1"),
        ("TicTacToe-v0", [np.full((3, 3), np.nan)], ValueError, "nan at row 0"),
        ("TicTacToe-v0", [["x..", "...", "..."]], TypeError, "array of numbers"),
        ("TicTacToe-v0", [np.zeros((3, 3)), 1], ValueError, "player 0 is to move"),
        ("Go9x9-v0", [np.zeros((9, 9)), -1], ValueError, "player must be at least 0 and at most 1"),
        ("2048-v0", [3 * np.eye(4)], ValueError, "power of 2"),
        ("2048-v0", [np.zeros((4, 4))], ValueError, "must have a tile"),
    ],
)
def test_a_malformed_board_is_refused_with_the_reason(id, arguments, error, reason):
    with pytest.raises(error, match=reason):
        game(id).from_board(*arguments)


@pytest.mark.slow
def test_bringing_back_a_board_that_was_set_up_is_a_draw():
    env = game("Go9x9-v0")
    state = at(jax.device_get(env.from_board(np.flipud(board_of(env, "xxo .o.o")), 1)), None)
    for move in (0, 2, 1):  # White sends two stones, Black takes them, and White takes one back
        assert not state.over[0]
        state, timestep, _ = step(env, state, [move])
    assert (timestep.terminated[0], timestep.info["illegal_move"][0]) == (True, False)
    assert not timestep.reward.any()


def test_the_history_begins_with_the_board_that_was_set_up():
    env = game("Go9x9-v0", view="history", handicap=2)
    planes = jax.jit(lambda key: env.reset(key)[1].obs["observation"])(key())
    assert np.argwhere(planes[..., :16]).tolist() == [[2, 2, 1], [6, 6, 1]]
    assert planes[..., 16].all()
