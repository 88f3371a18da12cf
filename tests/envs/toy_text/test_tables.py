"""The tables of every finite toy-text task, and what users compute from them."""

from typing import NamedTuple

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jaxenv
from jaxenv.envs._finite import FiniteEnv
from jaxenv.envs.toy_text.blackjack import BlackjackState
from jaxenv.envs.toy_text.cliff_walking import CliffWalkingState
from jaxenv.envs.toy_text.frozen_lake import FrozenLake, FrozenLakeState
from jaxenv.envs.toy_text.taxi import TaxiState
from tests.envs.toy_text.oracle import OBLONG, assert_drawn_from, gymnasiums_tables, name_of, tables_of
from tests.support import key, types_of

ROUNDING = 2**-22
WILD_TAXI = {"is_rainy": True, "rainy_probability": 0.6, "fickle_passenger": True, "fickle_probability": 0.4}
# Either side of the size up to which a map is kept in bits.
LAKE_OF_128 = ["SFFHFFFFFFGFFFHF", "FFHFFFFHFFFFFFFG", "HFFFFSFFFFFHFFFH", "FFFFFFHFFGFFFFFF"] * 2
LAKE_OF_144 = [*LAKE_OF_128, "FFFFFFFFFFFFFFHG"]


@pytest.mark.parametrize(
    ("id", "params"),
    [
        ("FrozenLake-v1", {}),
        ("FrozenLake8x8-v1", {}),
        ("FrozenLake-v1", {"map_name": "8x8", "success_rate": 0.8}),
        ("FrozenLake-v1", {"is_slippery": False, "desc": LAKE_OF_128}),
        ("FrozenLake-v1", {"desc": LAKE_OF_144, "reward_schedule": (10, -5, -1)}),
        ("CliffWalking-v1", {}),
        ("CliffWalking-v1", {"is_slippery": True}),
        ("CliffWalkingSlippery-v1", {}),
        ("Taxi-v4", {}),
        ("Taxi-v4", {"is_rainy": True}),
        ("Taxi-v4", {"is_rainy": True, "rainy_probability": 0.35}),
    ],
    ids=name_of,
)
def test_tables_equal_gymnasiums_entry_by_entry(id, params):
    ours, (probability, *results) = tables_of(id, **params), gymnasiums_tables(id, **params)
    assert [field.dtype for field in ours] == [np.float32, np.int32, np.float32, bool, np.float32]
    assert_allclose(ours.probability, probability, rtol=ROUNDING)
    for field, expected in zip(ours[1:4], results, strict=True):
        assert_array_equal(field[probability > 0], expected[probability > 0])
    assert_allclose(ours.initial, gymnasium.make(id, **params).unwrapped.initial_state_distrib, rtol=ROUNDING)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("id", "params", "kind", "sizes"),
    [
        ("FrozenLake-v1", {"desc": OBLONG, "success_rate": 0.5}, FrozenLakeState, (15,)),
        ("CliffWalkingSlippery-v1", {}, CliffWalkingState, (48,)),
        ("Taxi-v4", WILD_TAXI, TaxiState, (2, 25, 5, 4)),
        ("Blackjack-v1", {}, BlackjackState, (2, 32, 11, 2)),
    ],
    ids=["lake", "cliff", "taxi", "blackjack"],
)
def test_resets_and_steps_have_the_tables_outcomes_at_their_rates(id, params, kind, sizes):
    tables, draws = tables_of(id, **params), 120
    env = jaxenv.make(id, **params)
    lanes = jaxenv.wrappers.Batch(env, (*tables.probability.shape[:2], draws))
    rows, actions, _ = np.indices(lanes.batch_shape, np.int32)

    @jax.jit
    def run(states, actions):
        before = lanes.reset_to(key(), states)[0]
        after, timestep = lanes.step(key(1), before, actions)
        indices = map(env.unwrapped.state_index, (lanes.reset(key(2))[0], before, after))
        return *indices, timestep.reward, timestep.terminated

    starts, indices, *seen = jax.device_get(run(kind(*np.unravel_index(rows, sizes)), actions))
    assert_array_equal(indices, rows)
    assert_drawn_from(np.bincount(starts.ravel(), minlength=len(rows)), tables.initial * starts.size)

    def first_outcome_like(results):
        alike = tables.probability[:, :, None] > 0
        for result, field in zip(results, tables[1:4], strict=True):
            alike = alike & (result[..., None] == field[:, :, None])
        return np.where(alike.any(-1), alike.argmax(-1), -1)[..., None] == np.arange(alike.shape[-1])

    counts = first_outcome_like(seen).sum(2)
    assert (counts.sum(-1) == draws).all()
    assert_drawn_from(
        counts, draws * (tables.probability[..., None] * first_outcome_like(tables[1:4])).sum(2)
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("id", "params"),
    [
        ("FrozenLake-v1", {}),
        ("CliffWalkingSlippery-v1", {}),
        ("Taxi-v4", WILD_TAXI),
        ("Blackjack-v1", {"natural": True, "sab": False}),
    ],
    ids=name_of,
)
def test_the_policy_from_value_iteration_earns_its_computed_value(id, params):
    env, count = jaxenv.make(id, **params), 20_000
    tables, horizon = env.unwrapped.tables(), env.max_episode_steps or 500
    lanes = jaxenv.wrappers.Batch(env, count)

    def backup(values, _):
        action_values = tables.action_values(values)
        return action_values.max(-1), action_values.argmax(-1)

    def step(carry, inputs):
        state, total, over = carry
        state, timestep = lanes.step(inputs[0], state, inputs[1][env.unwrapped.state_index(state)])
        return (state, total + ~over * timestep.reward, over | timestep.done), None

    @jax.jit
    def run():
        values, plan = jax.lax.scan(backup, jnp.zeros(len(tables.initial)), length=horizon, reverse=True)
        start = lanes.reset(key())[0], jnp.zeros(count), jnp.zeros(count, bool)
        return tables.initial @ values, *jax.lax.scan(step, start, (jax.random.split(key(1), horizon), plan))[
            0
        ]

    value, _, returns, over = jax.device_get(run())
    assert over.all()
    assert abs(returns.mean() - value) < 4 * returns.std() / count**0.5


def test_the_dense_forms_are_the_textbooks_and_leave_out_what_follows_the_end():
    probability, next_state, reward, terminated = gymnasiums_tables("CliffWalkingSlippery-v1")
    matrix = ((probability * ~terminated)[..., None] * np.eye(48)[next_state]).sum(2)
    tables, values = tables_of("CliffWalkingSlippery-v1"), np.linspace(1, 50, 48)
    forms = jax.jit(lambda t: (t.expected_reward(), t.transition_matrix(), t.action_values(values, 0.9)))
    mean_reward = (probability * reward).sum(-1)
    for ours, expected in zip(
        forms(tables), (mean_reward, matrix, mean_reward + 0.9 * matrix @ values), strict=True
    ):
        assert_allclose(ours, expected, rtol=1e-6, atol=1e-5)


def test_tables_follow_traced_parameters_under_jit_vmap_and_grad():
    lake = jaxenv.make("FrozenLake-v1", desc=["SG"]).unwrapped

    def value_of_two_steps(rate, prize):
        tables = lake.with_params(success_rate=rate, reward_schedule=(prize, 0, 0)).tables()
        return tables.action_values(tables.expected_reward()[:, 2])[0, 2]

    rates = np.array([0.1, 0.5, 1], np.float32)
    slopes = jax.vmap(jax.value_and_grad(value_of_two_steps, (0, 1)), (0, None))
    values, (by_rate, by_prize) = jax.jit(slopes)(rates, 3.0)
    # Going right reaches the goal at the success rate, and else stays.
    assert_allclose(values, 3 * rates * (2 - rates), rtol=1e-6)
    assert_allclose(by_rate, 6 * (1 - rates), atol=1e-6)
    assert_allclose(by_prize, rates * (2 - rates), rtol=1e-6)


@pytest.mark.parametrize(
    ("id", "params"),
    [("FrozenLake-v1", {}), ("CliffWalking-v1", {}), ("Taxi-v4", WILD_TAXI), ("Blackjack-v1", {})],
    ids=name_of,
)
def test_tables_have_the_same_types_with_x64(id, params):
    env = jaxenv.make(id, **params).unwrapped
    usual = jax.eval_shape(env.tables)
    with jax.enable_x64(True):
        assert types_of(jax.eval_shape(env.tables)) == types_of(usual)


def test_the_largest_lake_has_sparse_tables_and_refuses_dense_ones():
    lake = jaxenv.make("FrozenLake-v1", desc=["S" + "F" * 1023] + ["F" * 1024] * 1023).unwrapped
    tables = jax.eval_shape(lake.tables)
    assert tables.next_state.shape == (2**20, 4, 3)
    with pytest.raises(MemoryError, match=r"1,048,576 states needs 16.0 TiB.*action_values"):
        jax.eval_shape(jaxenv.Tables.transition_matrix, tables)


def test_a_wrong_argument_is_named():
    lake, tables = FrozenLake(), tables_of("FrozenLake-v1")
    for wrong in (3, CliffWalkingState(3)):
        with pytest.raises(TypeError, match="state_index takes a FrozenLakeState"):
            lake.state_index(wrong)
    with pytest.raises(ValueError, match=r"one entry for each state, shape \(16,\), got \(16, 4\)"):
        tables.action_values(np.zeros((16, 4)))
    with pytest.raises(ValueError, match=r"inside jax\.vmap"):
        jax.tree.map(lambda field: field[None], tables).transition_matrix()


def test_a_subclass_with_other_rules_does_not_get_its_parents_tables():
    class Windy(FrozenLake):
        def transition(self, key, state, action):
            return super().transition(key, state, jnp.int32(0))

    with pytest.raises(TypeError, match="Windy overrides transition"):
        Windy().tables()


class StairsState(NamedTuple):
    stair: jax.Array


class Stairs(FiniteEnv):
    """Climbing earns the stair's number, and the third ends the episode."""

    observation_space = jaxenv.spaces.Discrete(3)
    action_space = jaxenv.spaces.Discrete(2)
    _sizes = StairsState(3)

    def initial(self, key):
        return StairsState(1)

    def transition(self, key, state, action):
        stair = jnp.minimum(state.stair + action, 2)
        return StairsState(stair), jaxenv.Outcome(action * stair, stair == 2)

    def observe(self, state):
        return state.stair


def test_a_task_without_chance_needs_only_its_sizes():
    tables = Stairs().tables()
    assert tables.probability.tolist() == [[[1], [1]]] * 3
    assert tables.next_state.tolist() == [[[0], [1]], [[1], [2]], [[2], [2]]]
    assert tables.reward.tolist() == [[[0], [1]], [[0], [2]], [[0], [2]]]
    assert tables.terminated.tolist() == [[[0], [0]], [[0], [1]], [[1], [1]]]
    assert tables.initial.tolist() == [0, 1, 0]


def test_chance_that_a_task_does_not_list_is_an_error():
    class Shaky(Stairs):
        def transition(self, key, state, action):
            return super().transition(key, state, action * jaxenv.random.bernoulli(key))

    with pytest.raises(TypeError, match="a random draw takes a key"):
        Shaky().tables()
