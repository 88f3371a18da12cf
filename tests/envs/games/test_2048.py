"""2048 is OpenSpiel's, and its tiles appear as often as there."""

import itertools

import numpy as np
import pyspiel
import pytest
from numpy.testing import assert_array_equal
from scipy import stats

from tests.envs.games.original import LANES, at, game, putting_off_the_end, random_games, start, step
from tests.support import deep

UP, LEFT = 0, 3


def values(timestep):
    planes = timestep.obs["observation"]
    assert (planes.sum(axis=-1) == 1).all()
    return 2 ** planes.argmax(axis=-1) & ~1


def with_boards(env, boards):
    """The states that have these tiles' exponents, of shape (lanes, 4, 4)."""
    rows = np.ascontiguousarray(boards, np.uint8).view("<u4")[..., 0]
    return at(start(env).state, np.zeros(len(rows), int))._replace(rows=tuple(rows.T))


def spawn_as_in(board, original):
    """Makes OpenSpiel's chance moves bring the tiles that `board` has more."""
    (cells,) = (board != original.observation_tensor(0)).nonzero()
    for cell in cells.tolist():
        assert original.is_chance_node()
        assert board[cell] in (2, 4)
        original.apply_action_with_legality_check(2 * cell + (board[cell] == 4))
    assert not original.is_chance_node()


def legal_actions(original):
    """OpenSpiel's, and the merges that it overlooks while a tile is marked as made by the last move."""
    listed = original.legal_actions()
    if original.rewards()[0] == 0:
        return listed
    return [action for action in range(4) if action in listed or original.child(action).rewards()[0] > 0]


def replayed(max_tile, *play):
    _, timesteps, _, actions = random_games(game("2048-v0", max_tile=max_tile), *play)
    rules = pyspiel.load_game("2048", {"max_tile": max_tile})
    boards, masks = values(timesteps).reshape(-1, LANES, 16), timesteps.obs["action_mask"]
    for lane in range(LANES):
        original = rules.new_initial_state()
        for time, action in enumerate(actions[:, lane].tolist()):
            spawn_as_in(boards[time, lane], original)
            assert timesteps.terminated[time, lane] == original.is_terminal()
            assert timesteps.reward[time, lane] == original.rewards()[0]
            if original.is_terminal():
                break
            assert masks[time, lane].nonzero()[0].tolist() == legal_actions(original)
            original.apply_action(action)
        assert timesteps.reward[:, lane].sum() == original.returns()[0]
        yield original


@pytest.mark.slow
@pytest.mark.parametrize("count", [250, deep(1000)])
def test_random_games_have_the_boards_moves_ends_and_scores_of_openspiel(count):
    ends = [end for seed in range(count // LANES) for end in replayed(2048, seed)]
    assert sum(end.is_terminal() for end in ends) == count


@pytest.mark.slow
def test_it_ends_at_max_tile_or_at_the_move_cap_as_openspiel_does():
    endings = {
        (8 in end.observation_tensor(0), end.move_number()) for end in replayed(8, 0, putting_off_the_end)
    }
    assert (False, 32) in endings  # OpenSpiel counts the new tiles as moves
    assert any(made_it for made_it, _ in endings)


def test_a_tile_just_made_can_be_merged_into_at_once_unlike_in_openspiel():
    original = pyspiel.load_game("2048").new_initial_state()
    for action in (0, 2, LEFT, 2 * 4 + 1):  # two 2s in the top row merge, and a 4 appears under them
        original.apply_action_with_legality_check(action)
    assert original.observation_tensor(0) == [4, 0, 0, 0] * 2 + [0] * 8
    assert UP not in original.legal_actions()

    env = game("2048-v0")
    states = with_boards(env, [[[1, 1, 0, 0]] + [[0] * 4] * 3] * 1000)
    timestep = step(env, states, [LEFT] * 1000).timestep
    is_alike = values(timestep)[:, 1, 0] == 4
    assert is_alike.any()
    assert timestep.obs["action_mask"][is_alike, UP].all()


def slid_left(line):
    tiles, score = [], 0
    for tile, run in itertools.groupby(tile for tile in line if tile):
        pairs, odd = divmod(len(list(run)), 2)
        tiles += [2 * tile] * pairs + [tile] * odd
        score += 2 * tile * pairs
    return tiles + [0] * (4 - len(tiles)), score


@pytest.mark.parametrize("max_tile", [2048, pytest.param(2**17, marks=pytest.mark.slow)])
def test_every_pattern_of_a_line_slides_and_scores_in_each_direction_up_to_the_largest_tiles(max_tile):
    env, top = game("2048-v0", max_tile=max_tile), max_tile.bit_length() - 1
    lines = list(itertools.product((0, 1, top - 2, top - 1), repeat=4))
    wins = [top - 1, top - 1, 0, 0]  # so that no tile appears
    boards = np.array([np.roll([line, line[::-1], wins, [0] * 4], n, axis=0) for n, line in enumerate(lines)])
    slid = [[slid_left(line) for line in board] for board in (2**boards & ~1).tolist()]
    for turns in range(4):
        states = with_boards(env, np.rot90(boards, turns, (1, 2)))
        timestep = step(env, states, [LEFT - turns] * len(boards)).timestep
        expected = [[tiles for tiles, _ in board] for board in slid]
        assert_array_equal(values(timestep), np.rot90(expected, turns, (1, 2)))
        assert timestep.reward.tolist() == [sum(score for _, score in board) for board in slid]
        assert timestep.terminated.all()


def assert_spawns_are_fair(tiles):
    """`tiles` has a row for each game and a column for each cell that was empty."""
    counts = np.stack([(tiles == 2).sum(axis=0), (tiles == 4).sum(axis=0)])
    expected = np.outer([0.9, 0.1], np.full(tiles.shape[1], counts.sum() / tiles.shape[1]))
    assert stats.chisquare(counts.ravel(), expected.ravel()).pvalue > 1e-3


def test_a_game_starts_with_two_independent_tiles():
    boards = np.concatenate([values(start(game("2048-v0"), seed).timestep) for seed in range(120)]).reshape(
        -1, 16
    )
    assert_spawns_are_fair(boards)
    pairs = np.unique(boards > 0, axis=0, return_counts=True)[1]
    assert len(pairs) == 16 * 15 // 2
    assert stats.chisquare(pairs).pvalue > 1e-3
    fours = np.bincount((boards == 4).sum(axis=1))
    assert stats.chisquare(fours, len(boards) * np.array([0.81, 0.18, 0.01])).pvalue > 1e-3


def test_a_move_brings_a_tile_in_any_empty_cell_alike():
    env, board = game("2048-v0"), [[0, 5, 6, 7], [0, 0, 0, 0], [5, 6, 7, 8], [0, 0, 0, 5]]
    boards = values(step(env, with_boards(env, [board] * 10_000), [LEFT] * 10_000).timestep)
    new = boards[:, boards[0] < 32]
    assert new.shape[1] == 8
    assert ((new > 0).sum(axis=1) == 1).all()
    assert_spawns_are_fair(new)


@pytest.mark.parametrize("max_tile", [4, 1000, 2**18])
def test_a_max_tile_that_no_merge_makes_or_that_can_appear_is_refused(max_tile):
    with pytest.raises(ValueError, match="max_tile"):
        game("2048-v0", max_tile=max_tile)
