"""The games for two are OpenSpiel's, move by move."""

import numpy as np
import pytest

from tests.envs.games.original import (
    FOR_TWO,
    LANES,
    NAMES,
    VIEWS,
    assert_agree,
    at,
    game,
    putting_off_the_end,
    random_games,
    start,
    successors,
)
from tests.support import deep, tiered

OFTEN_DRAWN = ("TicTacToe-v0", "Othello-v0", "LeducPoker-v0")


@pytest.mark.parametrize("count", [250, deep(1000)])
@pytest.mark.parametrize("id", tiered(FOR_TWO, quick=OFTEN_DRAWN))
def test_random_games_have_the_legal_moves_turns_ends_and_returns_of_openspiel(id, count):
    games = (random_games(game(id), seed) for seed in range(count // LANES))
    ends = [end for played in games for end in assert_agree(NAMES[id], played, VIEWS[id])]
    assert len(ends) == count
    assert {np.sign(end.returns()[0]) for end in ends} >= ({-1, 0, 1} if id in OFTEN_DRAWN else {-1, 1})


def test_connect_four_is_drawn_on_a_full_board_unless_the_last_disc_wins():
    id = "ConnectFour-v0"
    ends = assert_agree(NAMES[id], random_games(game(id), 0, putting_off_the_end), VIEWS[id])
    assert {end.returns()[0] for end in ends if len(end.history()) == 42} == {0, -1}


def test_tic_tac_toe_has_255168_games():
    env = game("TicTacToe-v0")
    position, ways, results = at(start(env), [0]), np.ones(1), np.zeros(3)
    for _ in range(9):
        position, parents, _ = successors(env, position)
        boards = position.timestep.obs["observation"].reshape(len(parents), -1)
        _, firsts, kinds = np.unique(boards, axis=0, return_index=True, return_inverse=True)
        position, ways = at(position, firsts), np.bincount(kinds.ravel(), ways[parents])
        ended = position.timestep.terminated
        results += np.bincount(position.timestep.reward[ended, 0].astype(int) + 1, ways[ended], 3)
    assert position.timestep.terminated.all()
    assert results.tolist() == [77_904, 46_080, 131_184]  # lost, drawn and won by player 0
    assert results.sum() == 255_168


def test_othello_has_the_published_move_counts_to_depth_6():
    env = game("Othello-v0")
    position, counts = at(start(env), [0]), []
    for _ in range(6):
        position, parents, _ = successors(env, position)
        counts.append(len(parents))
    assert counts == [4, 12, 56, 244, 1396, 8200]
