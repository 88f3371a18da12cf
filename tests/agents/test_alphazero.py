"""AlphaZero: its targets, what it learns, and what it refuses."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import jaxenv
from jaxenv import wrappers
from jaxenv.agents import PPO, AlphaZero
from tests.support import deep, key, sharding_of

GAME = jaxenv.make("TicTacToe-v0")
TINY = {"total_steps": 128, "num_envs": 8, "num_steps": 8, "num_simulations": 2, "num_minibatches": 2}


def test_a_values_target_is_the_movers_and_stops_where_the_game_is_cut_off_or_explores():
    def column(*values):
        return jnp.array(values)[:, None]

    no, yes = False, True
    steps = jaxenv.Trajectory(
        obs={"current_player": column(0, 1, 1, 0, 1, 0, 1)},
        final_obs={"current_player": column(1, 1, 0, 1, 0, 1, 0)},
        reward=jnp.zeros((7, 1, 2)).at[2, 0].set(jnp.array([-1, 1])),
        terminated=column(no, no, yes, no, no, no, no),
        truncated=column(no, no, no, no, yes, no, no),
        extras={"value": column(0.1, 0.2, 0.4, 0.5, 0.6, 0.7, 0.8), "explored": column(*[no] * 5, yes, no)},
        action=None,
        info={},
    )
    targets = AlphaZero(GAME, num_steps=7, value_lambda=0.5)._value_targets(steps)
    assert_allclose(targets[:, 0], [-0.175, 0.45, 0.7, -0.05, 0.6, 0.7, 0.8], 1e-5)


@pytest.mark.slow
@pytest.mark.earlier_generator
@pytest.mark.parametrize(("seed", "share"), [(0, 0.3), deep(1, 1), deep(2, 1)])
def test_it_never_loses_at_tic_tac_toe(seed, share):
    from benchmarks.self_play import against_every_line

    steps = int(share * AlphaZero.tuned(GAME).total_steps)
    agent = AlphaZero.tuned(GAME, total_steps=steps)
    state, metrics = agent.train(key(seed))
    assert against_every_line(GAME.unwrapped, agent.searcher(state)).losses == 0
    assert metrics["episode_return"][-5:].mean() > 0.8
    broken = agent.searcher(state._replace(params=jax.tree.map(lambda x: x * jnp.nan, state.params)))
    with pytest.raises(ValueError, match="first made an illegal move, or chose one from NaN"):
        jaxenv.match(GAME, broken, None, key(), 2)
    with pytest.raises(ValueError, match="was trained in TicTacToe"):
        jaxenv.match(jaxenv.make("Hex-v0"), agent.searcher(state), None, key(), 2)


@pytest.mark.deep
@pytest.mark.earlier_generator
def test_it_takes_three_points_in_four_from_openspiels_mcts_at_connect_four():
    from benchmarks.self_play import against_openspiel

    agent = AlphaZero.tuned("ConnectFour-v0")
    assert against_openspiel(agent.env.unwrapped, agent.searcher(agent.train(key())[0]), 200).score >= 0.75


@pytest.mark.slow
@pytest.mark.parametrize(
    ("id", "params"),
    [
        ("GardnerChess-v0", {"view": "history"}),
        *(deep(id, {}) for id in ("Othello-v0", "Hex-v0", "Go9x9-v0", "Go19x19-v0", "Chess-v0")),
    ],
)
def test_it_can_be_traced_for_every_board_game(id, params):
    agent = AlphaZero(jaxenv.make(id, **params), **TINY)
    assert jax.eval_shape(lambda: agent.train(key(), eval_every=64))[1]["eval_return"].shape == (2,)


@pytest.mark.deep
def test_eight_devices_learn_what_one_does():
    one, eight = (AlphaZero(GAME, **TINY, sharding=each).train(key())[1] for each in (None, sharding_of(8)))
    assert_allclose(one["policy_loss"], eight["policy_loss"], 1e-4)
    assert np.isfinite(one["policy_loss"]).all()


@pytest.mark.parametrize(
    ("env", "reason"),
    [
        (jaxenv.make("CartPole-v1"), "two take turns"),
        (jaxenv.make("LeducPoker-v0"), "must not see"),
        (wrappers.AgainstOpponent(GAME), "outside AgainstOpponent"),
        (wrappers.FlattenObservation(GAME), "would pass over FlattenObservation"),
    ],
)
def test_what_it_cannot_search_is_refused(env, reason):
    with pytest.raises(TypeError, match=reason):
        AlphaZero(env).init(key())


def test_bad_settings_are_refused_and_other_learners_point_to_it():
    for name, value in {"num_simulations": 0, "epsilon": 2.0, "value_lambda": -1.0, "num_blocks": -1}.items():
        with pytest.raises(ValueError, match=f"AlphaZero.{name}"):
            AlphaZero(GAME, **{name: value})
    for player in (AlphaZero(GAME), AlphaZero(GAME).policy):
        with pytest.raises(TypeError, match=r"pass agent.policy\(state\)"):
            jaxenv.match(GAME, player, None, key(), 2)
    with pytest.raises(TypeError, match="as AlphaZero does"):
        PPO(GAME).init(key())
