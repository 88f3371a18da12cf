"""`match`, the Elo interval, and the opponent that searches."""

import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxenv
from jaxenv import MCTS, Match, match
from tests.support import compilations, deep, key

pytestmark = pytest.mark.unoptimised

GAME = jaxenv.make("TicTacToe-v0")


def lowest(key, obs):
    return obs["action_mask"].argmax(-1)


def preferring(weights):
    return lambda key, obs: jnp.where(obs["action_mask"], weights, -jnp.inf).argmax(-1)


def test_seats_alternate_and_the_results_are_the_first_players():
    # Whoever begins takes the cells 0, 2, 4 and 6, which hold a line.
    assert match(GAME, lowest, lowest, key(), 5) == (3, 0, 2)


@pytest.mark.slow
def test_random_openings_vary_the_games_and_a_better_player_leads_from_either_side():
    centre_first = preferring(jnp.float32([2, 1, 2, 1, 3, 1, 2, 1, 2]))
    won, lost = match(GAME, centre_first, None, key(), 400), match(GAME, None, centre_first, key(), 400)
    assert won.elo_interval[0] > 50 > -50 > lost.elo_interval[1]
    assert match(GAME, lowest, lowest, key(), 400, random_moves=3).draws > 0
    with pytest.raises(ValueError, match="neither player moved"):
        match(GAME, lowest, lowest, key(), 400, random_moves=9)


@pytest.mark.slow
def test_new_weights_are_played_without_compiling_again():
    results = [match(GAME, preferring(jnp.arange(9.0)), lowest, key(), 2)]
    weights = jnp.float32([0, 0, 0, 9, 8, 7, 0, 0, 0])
    with compilations() as seen:
        results.append(match(GAME, preferring(weights), lowest, key(), 2))
    weights = jnp.float32([0, 0, 0, 9, 0, 0, 0, 8, 7])
    results.append(match(GAME, preferring(weights), lowest, key(), 2))
    assert (results, seen) == ([(1, 0, 1), (1, 0, 1), (0, 0, 2)], [])


@pytest.mark.slow
def test_a_player_who_moves_twice_running_keeps_its_seat():
    def folding(key, obs):
        return jnp.where(obs["action_mask"][:, 0], 0, 1)

    def raising(key, obs):
        return jnp.where(obs["action_mask"][:, 2], 2, 1)

    poker = jaxenv.make("LeducPoker-v0")
    assert match(poker, raising, folding, key(), 50, random_moves=0) == (50, 0, 0)
    assert sum(match(poker, None, None, key(), 50)) == 50


@pytest.mark.slow
@pytest.mark.parametrize("player", [lambda key, obs: jnp.zeros(4, int), preferring(jnp.full(9, jnp.nan))])
def test_an_illegal_move_or_one_from_nan_is_no_result(player):
    with pytest.raises(ValueError, match="second made an illegal move, or chose one from NaN"):
        match(GAME, None, player, key(), 4)


@pytest.mark.parametrize(
    ("game", "player", "reason"),
    [
        ("TicTacToe-v0", None, "takes an environment"),
        (jaxenv.make("CartPole-v1"), None, "two take turns"),
        (jaxenv.make("Hanabi-v0"), None, "against each other"),
        (jaxenv.make_vec("TicTacToe-v0", 2), None, "one game, as make gives it"),
        (jaxenv.wrappers.AgainstOpponent(GAME), None, "outside AgainstOpponent"),
        (jaxenv.make("KuhnPoker-v0"), MCTS(2), "must not see"),
        (GAME, "random", "None, a policy or a searcher"),
        (GAME, MCTS, "None, a policy or a searcher"),
    ],
)
def test_what_cannot_be_played_is_refused(game, player, reason):
    with pytest.raises(TypeError, match=reason):
        match(game, player, None, key(), 2)


def test_elo_is_the_logistic_of_the_score():
    assert Match(70, 10, 20).elo == pytest.approx(400 * math.log10(3))
    assert Match(5, 0, 0).elo == Match(5, 0, 0).elo_interval[1] == -Match(0, 0, 5).elo == math.inf
    assert Match(0, 50, 0).elo_interval[0] < -10
    assert str(Match(60, 0, 40)) == "60 won, 0 drawn, 40 lost: Elo +70 (95% from +1 to +140)"


@pytest.mark.parametrize("games", [20, 200])
@pytest.mark.parametrize("chances", [(0.5, 0, 0.5), (0.3, 0.6, 0.1), (0.95, 0.02, 0.03), (0.04, 0.95, 0.01)])
def test_the_interval_holds_the_true_difference_about_95_times_in_100(chances, games):
    results = np.random.default_rng(0).multinomial(games, chances, 4000)
    low, high = np.transpose([Match(*counts).elo_interval for counts in results])
    truth = Match(*chances).elo
    assert (
        0.93 < np.mean((low <= truth) & (truth <= high)) <= (1 if games < 200 or max(chances) > 0.9 else 0.97)
    )


@pytest.mark.slow
def test_mcts_wins_where_it_can_and_else_blocks():
    game = GAME.unwrapped
    boards = [
        [[1, 1, 0], [-1, -1, 0], [0, 0, 0]],
        [[1, 1, 0], [-1, -1, 0], [0, 0, 1]],
        [[1, 0, 0], [0, -1, 0], [1, 0, 0]],
    ]
    states = jax.tree.map(lambda *leaves: jnp.stack(leaves), *map(game.from_board, boards))
    assert jax.jit(MCTS(300).search)(game, key(), states).tolist() == [2, 5, 3]
    for settings in ({"playouts": 0}, {"playouts": 10**6}, {"exploration": math.nan}):
        with pytest.raises(ValueError, match=f"MCTS.{next(iter(settings))}"):
            MCTS(**settings)


@pytest.mark.slow
@pytest.mark.earlier_generator
@pytest.mark.parametrize("id", ["TicTacToe-v0", deep("ConnectFour-v0")])
def test_more_playouts_are_stronger(id):
    assert match(jaxenv.make(id), MCTS(100), MCTS(10), key(), 60).elo_interval[0] > 50


@pytest.mark.deep
@pytest.mark.earlier_generator
def test_mcts_is_about_as_strong_as_openspiels_with_as_many_playouts():
    from benchmarks.self_play import against_openspiel

    searcher = jax.tree_util.register_static(type("Static", (MCTS,), {}))(200)
    assert 0.3 < against_openspiel(jaxenv.make("ConnectFour-v0").unwrapped, searcher, 100).score < 0.7
