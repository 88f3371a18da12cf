"""The corners of Go: ko, suicide, repetition, the move cap, komi and other sizes."""

import jax
import numpy as np
import pyspiel
import pytest

import jaxenv
from jaxenv.envs.games._positions import cells_of
from tests.envs.games.original import after, assert_agree, at, game, go_view, random_games, start, step
from tests.support import ROOT, assert_same, deep

PASS = 81


def played(*moves, komi=7.5):
    """The last timestep of a game on 9 by 9, which must be OpenSpiel's."""
    original = pyspiel.load_game("go", {"board_size": 9, "komi": float(komi)}).new_initial_state()
    for move in moves:
        original.apply_action_with_legality_check(move)
    timestep = after(game("Go9x9-v0", komi=komi), *moves).timestep
    assert (timestep.terminated[0], timestep.reward[0].tolist()) == (
        original.is_terminal(),
        original.returns(),
    )
    assert original.is_terminal() or legal(timestep) == original.legal_actions()
    return timestep


def legal(timestep):
    return timestep.obs["action_mask"][0].nonzero()[0].tolist()


@pytest.mark.slow
def test_a_ko_cannot_be_taken_back_until_after_another_move():
    ko = (1, 2, 9, 12, 19, 20, 80, 10, 11)  # black takes white's stone at 10
    assert 10 not in legal(played(*ko))
    assert 10 in legal(played(*ko, 60, 61))
    assert 10 in legal(played(*ko, PASS))  # black may fill it


def test_a_stone_that_takes_two_may_be_taken_back_at_once():
    assert 1 in legal(played(9, 0, 10, 1, 80, 11, 79, 3, 2))


def test_suicide_is_illegal_for_a_stone_or_a_chain_unless_it_captures():
    assert 0 not in legal(played(1, 80, 9))
    assert 0 not in legal(played(2, 1, 10, 80, 9))
    assert 0 in legal(played(1, 2, 9, 10, 80))


def test_bringing_back_a_position_is_legal_and_a_draw():
    # White sends two stones, black takes them, and white takes one back.
    moves = (9, 1, 10, 11, 80, 3, PASS, 0, 2, 1)
    assert not played(*moves[:-1]).terminated[0]
    timestep = played(*moves)
    assert timestep.terminated[0]
    assert timestep.reward[0].tolist() == [0, 0]
    assert not timestep.info["illegal_move"][0]


@pytest.mark.parametrize(("komi", "to_black"), [(80.5, 1), (81, 0), (81.5, -1), (-3, 1)])
def test_komi_is_set_against_the_area(komi, to_black):
    assert played(40, PASS, PASS, komi=komi).reward[0].tolist() == [to_black, -to_black]


def test_points_that_reach_both_colours_or_neither_are_nobodys():
    assert played(PASS, PASS, komi=0).reward[0].tolist() == [0, 0]
    assert played(0, 40, PASS, PASS, komi=0).reward[0].tolist() == [0, 0]


def seldom_passing(env, state):
    return np.append(np.ones(env.size**2), 0.2)


def how_it_ended(original):
    moves, rules = original.history(), original.get_game()
    if moves[-2:] == [rules.num_distinct_actions() - 1] * 2:
        return "passes"
    return "cap" if len(moves) == rules.max_game_length() else "repetition"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("size", "komi", "endings"),
    [
        (3, 0.0, {"passes", "cap", "repetition"}),
        (9, 7.5, {"passes", "cap"}),
        deep(2, 1.0, {"passes", "cap", "repetition"}),
        (8, -2.0, {"passes", "cap"}),  # passing has a word to itself
        (19, 7.5, {"cap"}),
    ],
)
def test_games_with_few_passes_are_openspiels_however_they_end(size, komi, endings):
    games = random_games(game("Go9x9-v0", size=size, komi=komi), 1, seldom_passing)
    ends = assert_agree(f"go(board_size={size},komi={komi})", games, go_view)
    assert set(map(how_it_ended, ends)) >= endings


@pytest.mark.deep
@pytest.mark.earlier_generator
def test_100_games_on_the_full_board_are_openspiels():
    games = (random_games(game("Go19x19-v0"), seed) for seed in range(10))
    ends = [end for played in games for end in assert_agree("go", played, go_view)]
    assert (len(ends), {end.returns()[0] for end in ends} >= {-1, 1}) == (100, True)


@pytest.mark.parametrize("stones", range(2, 10))
def test_handicap_stones_are_where_openspiel_puts_them_and_white_begins(stones):
    original = pyspiel.load_game("go", {"handicap": stones}).new_initial_state()
    state = game("Go19x19-v0", handicap=stones).initial(None)
    assert sorted(cells_of(state.moves.words) | {361}) == original.legal_actions()
    assert (state.player, state.waiter.size()) == (original.current_player(), stones)


@pytest.mark.deep
@pytest.mark.parametrize("komi", [358.5, 359.5])
def test_white_gets_a_point_for_each_handicap_stone_as_in_openspiel(komi):
    original = pyspiel.load_game("go", {"handicap": 2, "komi": komi}).new_initial_state()
    for _ in range(2):
        original.apply_action(361)
    reward = after(game("Go19x19-v0", handicap=2, komi=komi), 361, 361).timestep.reward[0]
    assert reward.tolist() == original.returns() == ([1, -1] if komi < 359 else [-1, 1])


@pytest.mark.slow
def test_a_stored_state_with_borders_opens_with_its_chains_and_plays_on():
    """The file is of release a3a5f10: `state` after 90 `actions` of three games, and their `masks`."""
    env, path = game("Go9x9-v0"), ROOT / "tests/stored/go-with-borders.npz"
    stored = jax.device_get(jaxenv.load(path))
    replayed = at(start(env), np.arange(3))
    for actions in stored["actions"][:90]:
        replayed = step(env, replayed.state, actions)
    state = jaxenv.load(path, like=stored | {"state": replayed.state})["state"]
    assert_same(state._replace(chains=None), replayed.state._replace(chains=None))
    assert_same(stored["state"].chains, state.chains)
    for actions, mask in zip(stored["actions"][90:], stored["masks"][90:], strict=True):
        state, timestep, _ = step(env, state, actions)
        assert_same(timestep.obs["action_mask"], mask)


@pytest.mark.parametrize("params", [{"size": 1}, {"size": 20}, {"komi": np.nan}, {"handicap": 2, "size": 8}])
def test_a_size_or_komi_that_cannot_be_played_is_refused(params):
    with pytest.raises(ValueError, match=next(iter(params))):
        game("Go9x9-v0", **params)
