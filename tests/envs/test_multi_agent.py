"""What the multi-agent benchmarks take and refuse: ids, maps, numbers of agents and states."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import jaxenv
from tests.support import key

KITCHEN, WAREHOUSE, FIELD = "overcooked/cramped_room-v2", "rware-tiny-4ag-v2", "Foraging-8x8-2p-2f-coop-v3"
MAP = "WWPWW\n0A AW\nW W W\nWBWXW"


@pytest.mark.parametrize(
    ("id", "params"),
    [
        (
            "rware-3s-medium-5h-7ag-easy-v2",
            {"sensor_range": 3, "shelf_columns": 5, "column_height": 5, "request_queue_size": 14},
        ),
        (" RWARE-tiny-3ag-hard ", {"n_agents": 3, "request_queue_size": 1}),
        (
            "rware-2x7-4h-5ag-9req-twostage-v2",
            {"shelf_rows": 2, "request_queue_size": 9, "reward_type": "two_stage"},
        ),
        (
            "foraging-3s-6x9-4p-5f-coop-ind-pen",
            {"sight": 3, "field_size": (6, 9), "max_food_level": 1, "force_coop": True},
        ),
    ],
)
def test_an_id_that_follows_a_pattern_needs_no_listing(id, params):
    assert id not in jaxenv.list_envs()
    assert vars(jaxenv.make(id).unwrapped).items() >= params.items()
    assert jaxenv.lineage(jaxenv.make(id)) == [id.strip().lower().partition("-")[0]]


@pytest.mark.parametrize(
    ("id", "params", "message"),
    [
        ("rware-tiny-3ag-v1", {}, "Did you mean 'rware-tiny-3ag-v2'"),
        ("rware-huge-3ag-v2", {}, "a SIZE of tiny"),
        ("Foraging-8x8-2p-2f-pen-coop-v3", {}, r"\[-coop\]\[-ind\]\[-pen\]"),
        ("rware-tiny-0ag-v2", {}, "n_agents must be at least 1"),
        (WAREHOUSE, {"layout": "xx\n.g", "n_agents": 5}, "n_agents is 5, but the warehouse has only 4 cells"),
        (WAREHOUSE, {"layout": "xx.\n.?g"}, "'\\?' in row 2, column 2"),
        (WAREHOUSE, {"layout": "xxx\nxx."}, "has 0 goals"),
        (WAREHOUSE, {"layout": ["g" + "x" * 32]}, "limit is 128 rows of 32"),
        (WAREHOUSE, {"shelf_columns": 4}, "must be odd"),
        ("Foraging-3x3-9p-1f-v3", {}, "players is 9, but a field of 3 by 3"),
        ("Foraging-40x40-2p-1f-v3", {}, "field_size must be two ints from 3 to 32"),
        (FIELD, {"min_food_level": 3}, "min_food_level must be at most 2"),
        ("Hanabi-v0", {"players": 6}, "players must be at most 5"),
        ("Hanabi-v0", {"players": 1}, "players must be at least 2"),
        ("Hanabi-v0", {"players": 3, "colors": 1}, "players is 3, but 10 cards are too few"),
        ("smax/0m_vs_3z-v0", {}, "has 0 allies"),
        ("smax/3m-v0", {"scenario": "3m_vs_65zg"}, "has 65 enemies"),
        ("smax/3m-v0", {"scenario": "MMM"}, "must be like '2s3z'"),
        (KITCHEN, {"layout": "cramped"}, "Did you mean 'cramped_room'"),
        (KITCHEN, {"layout": MAP.replace("W W W", "W # W")}, "'#' in row 3, column 3"),
        (KITCHEN, {"layout": MAP.replace("BWX", "B X")}, "floor on its edge, in row 4, column 3"),
        (KITCHEN, {"layout": MAP.replace("0A", "AA")}, "floor on its edge, in row 2, column 1"),
        (KITCHEN, {"layout": MAP.replace("WWP", "PWW")}, r"reach the pot \(P\) in row 1, column 1"),
        (KITCHEN, {"layout": MAP.replace("AW", "A ")}, "space at either end of a row is no cell"),
        (KITCHEN, {"layout": MAP + "W"}, "row 4 has 6 cells"),
        (KITCHEN, {"layout": MAP.replace("A", " ")}, "has 0 cooks"),
        (KITCHEN, {"layout": MAP.replace("P", "W")}, "has no pot"),
        (KITCHEN, {"layout": MAP.replace("AW", "A1")}, "no R or L"),
        (KITCHEN, {"recipes": [[0, 0, 1]]}, "ingredient 1, but the layout has no pile"),
        (KITCHEN, {"recipes": [0, 0, 0]}, "lists of three ingredients"),
        (KITCHEN, {"op_ingredient_permutations": [0, 1]}, "different ingredients from 0 to 0"),
    ],
)
def test_what_is_impossible_is_refused_by_name(id, params, message):
    with pytest.raises(ValueError, match=message):
        jaxenv.make(id, **params)


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + MAP.replace("\n", "\r\n") + "\r\n\r\n",
        "\n    " + MAP.lower().replace("\n", "  \n    "),
        MAP.split("\n"),
        MAP.encode(),
    ],
)
def test_a_kitchen_as_people_save_it_is_the_clean_one(saved):
    assert jaxenv.make(KITCHEN, layout=saved) == jaxenv.make(KITCHEN, layout=MAP)
    assert jaxenv.make(KITCHEN, layout=saved).observation_space.shape == (2, 4, 5, 30)


@pytest.mark.unoptimised
@pytest.mark.slow
@pytest.mark.parametrize(
    ("id", "changes", "message"),
    [
        ("smax/2s3z-v0", {"health": np.full(10, 155.0)}, "health must be from 0 to 150.0, got 155"),
        (KITCHEN, {"x": [1, 1]}, "different cells"),
        (KITCHEN, {"y": [0, 1]}, "on the floor"),
        ("Hanabi-v0", {"hands": np.zeros((2, 5), int)}, "more copies"),
        (WAREHOUSE, {"x": [0] * 4, "y": range(4), "carries": [True] * 4}, "must have a shelf"),
        (FIELD, {"food_row": [2, 3], "food_column": [2, 3]}, "three steps apart"),
    ],
)
def test_an_impossible_state_is_refused(id, changes, message):
    env = jaxenv.make(id)
    state = jax.jit(env.unwrapped.initial)(key())
    with pytest.raises(ValueError, match=message):
        env.reset_to(key(), state._replace(**{name: np.array(value) for name, value in changes.items()}))


@pytest.mark.unoptimised
@pytest.mark.slow
def test_global_states_show_what_the_agents_cannot_see():
    kitchen = jaxenv.make("overcooked/fun_coordination-v2", agent_view_size=1).unwrapped
    state = jax.jit(kitchen.initial)(key())
    whole = kitchen.observe_globally(state).reshape(5, 9, -1)
    assert kitchen.global_state_space.contains(whole.ravel())
    assert_array_equal(np.argwhere(whole[..., 0] | whole[..., 11]), [[2, 1], [2, 7]])
    assert_array_equal(whole[..., -5:-1] @ (4 << 2 * np.arange(4)), np.full((5, 9), state.recipe))

    field = jaxenv.make(FIELD, sight=0).unwrapped
    state = jax.jit(field.initial)(key())
    state = state._replace(food_level=state.food_level.at[0].set(0))
    expected = [-1, -1, 0, *np.transpose(state[3:6])[1], *np.transpose(state[:3]).ravel()]
    assert_array_equal(field.observe_globally(state), expected)
