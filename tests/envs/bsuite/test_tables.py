"""The exact tables of the finite tasks."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.envs.bsuite.support import make, original, play


@jax.jit
def best_return(tables, discount=1.0):
    def improve(_, values):
        return tables.action_values(values, discount).max(1)

    return tables.initial @ jax.lax.fori_loop(0, 100, improve, jnp.zeros_like(tables.initial))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "params", "expected"),
    [
        ("Catch", {}, 1),
        ("Catch", {"rows": 2, "columns": 5}, (3 - 2) / 5),  # one move reaches three columns
        ("DeepSea", {}, 0.99),
        # Free moves, all but the last of which must succeed.
        ("DeepSea", {"deterministic": False, "unscaled_move_cost": 0}, 0.9**9),
        ("SimpleBandit", {}, 1),
        ("DiscountingChain", {"mapping_seed": 4}, 1.1),
    ],
    ids=str,
)
def test_value_iteration_gives_the_known_best_return(name, params, expected):
    assert_allclose(best_return(make(name, **params).tables()), expected, rtol=1e-6)


def test_a_short_horizon_passes_up_a_late_bonus():
    tables = make("DiscountingChain", mapping_seed=4).tables()
    assert_allclose(best_return(tables, 0.99), 1, rtol=1e-6)
    assert_allclose(best_return(tables, 0.9999), 1.1 * 0.9999**99, rtol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "params", "row"),
    [
        ("Catch", {}, lambda state: (state.ball_row * 5 + state.ball_column) * 5 + state.paddle_column),
        ("DeepSea", {}, lambda state: state.row * 10 + state.column),
        ("SimpleBandit", {}, lambda state: 0 * state.last_arm),
        ("DiscountingChain", {"mapping_seed": 4}, lambda state: np.maximum(5 * state.steps + state.chain, 0)),
    ],
    ids=["Catch", "DeepSea", "SimpleBandit", "DiscountingChain"],
)
def test_steps_agree_with_the_tables_in_the_documented_rows(name, params, row):
    env = make(name, **params)
    played, tables = play(env, 202, 32), jax.device_get(env.tables())
    rows = row(played.state)
    assert_array_equal(jax.jit(env.state_index)(played.state), rows)
    probability, next_state, reward, terminated = (table[rows, played.action, 0] for table in tables[:4])
    assert (probability == 1).all()
    assert_allclose(reward, played.reward, rtol=2e-7)
    assert_array_equal(terminated, played.terminated)
    assert_array_equal(np.where(terminated[:-1], rows[1:], next_state[:-1]), rows[1:])
    starts = np.unique(rows[1:][terminated[:-1]])
    assert_allclose(tables.initial[starts], 1 / len(starts), rtol=1e-6)


def test_a_windy_deep_seas_tables_hold_bsuites_chances_and_mean_rewards():
    params = {"deterministic": False, "unscaled_move_cost": 0.5}
    tables, right = jax.device_get(make("DeepSea", **params).tables()), original("DeepSea")._action_mapping
    for row, column in zip(*np.tril_indices(10), strict=True):
        cell, below, action = 10 * row + column, 10 * (row + 1), right[row, column]
        assert_allclose(tables.probability[cell], [[0.9, 0.1]] * 2, rtol=1e-6)
        assert tables.next_state[cell, action].tolist() == [below + min(column + 1, 9), below + column]
        assert (tables.next_state[cell, 1 - action] == below + max(column - 1, 0)).all()
        assert_allclose(tables.reward[cell, action], (column == 9) - 0.05, rtol=1e-6)
        assert (tables.reward[cell, 1 - action] == 0).all()
