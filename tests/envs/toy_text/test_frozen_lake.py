import collections

import gymnasium
import jax
import numpy as np
import pytest
from scipy import stats

import jaxenv
from jaxenv.envs.toy_text.frozen_lake import FrozenLakeState
from tests.envs.toy_text.oracle import OBLONG
from tests.support import key

DRAWS = 1000


@pytest.mark.parametrize(
    ("id", "params"),
    [
        ("FrozenLake-v1", {}),
        ("FrozenLake-v1", {"is_slippery": False}),
        ("FrozenLake8x8-v1", {"desc": OBLONG, "success_rate": 0.8, "reward_schedule": (10, -5, -1)}),
    ],
)
def test_every_move_has_gymnasiums_outcomes_at_their_rates(id, params):
    theirs = gymnasium.make(id, **params)
    cells = int(theirs.observation_space.n)
    env = jaxenv.make_vec(id, (cells, 4, DRAWS), **params)
    assert env.max_episode_steps == theirs.spec.max_episode_steps
    assert env.single_observation_space == jaxenv.spaces.Discrete(cells)
    positions, actions, _ = np.indices(env.batch_shape)
    step = jax.jit(lambda state, actions: env.step(key(1), env.reset_to(key(), state)[0], actions)[1])
    timestep = jax.device_get(step(FrozenLakeState(positions), actions))
    fields = timestep.info["prob"], timestep.final_obs, timestep.reward, timestep.terminated
    statistic = freedom = 0
    for cell, action in np.ndindex(cells, 4):
        expected = collections.Counter()
        for outcome in theirs.unwrapped.P[cell][action]:
            expected[round(outcome[0], 6), *outcome[1:]] += DRAWS * outcome[0]
        outcomes = zip(*(field[cell, action].tolist() for field in fields), strict=True)
        seen = collections.Counter((round(prob, 6), *rest) for prob, *rest in outcomes)
        assert seen.keys() == expected.keys()
        statistic += sum((seen[outcome] - count) ** 2 / count for outcome, count in expected.items())
        freedom += len(expected) - 1
    assert statistic <= (stats.chi2.isf(1e-3, freedom) if freedom else 0)


def test_starts_match_in_distribution():
    expected = gymnasium.make("FrozenLake-v1", desc=OBLONG).unwrapped.initial_state_distrib
    env = jaxenv.make_vec("FrozenLake-v1", 9000, desc=OBLONG)
    counts = np.bincount(jax.jit(env.reset)(key())[1].obs, minlength=15)
    assert stats.chisquare(counts[expected > 0], 9000 * expected[expected > 0]).pvalue > 1e-3


@pytest.mark.parametrize(
    "desc",
    [
        "SFFHS\nFHFFF\nSFFFG",
        "\ufeffSFFHS\r\nFHFFF\r\nSFFFG\r\n",
        "SFFHS\rFHFFF\rSFFFG",
        "\n    sffhs\n\n\tfhfff  \n    SfffG\n  ",
        "S F F H S\nF H F F F\nS F F F G",
        ["sffhs\r\n", "", " FHFFF", "SFFFG\n"],
        [list(row) for row in OBLONG],
        np.array(OBLONG),
        np.asarray(OBLONG, dtype="c"),
        b"\xef\xbb\xbfSFFHS\r\nFHFFF\r\nSFFFG",
    ],
    ids=range(10),
)
def test_a_map_as_people_type_it_reads_like_a_clean_one(desc):
    assert jaxenv.make("FrozenLake-v1", desc=desc).unwrapped.desc == tuple(OBLONG)


@pytest.mark.parametrize(
    ("params", "error", "message"),
    [
        ({"desc": "SF\n\nFFG"}, ValueError, "ragged: row 2 has 3 cells, but row 1 has 2"),
        ({"desc": "SF\nFX"}, ValueError, "'X' in row 2, column 2"),
        ({"desc": "SF FG"}, ValueError, "' ' in row 1, column 3; a map has one row a line"),
        ({"desc": "FF\nFG"}, ValueError, "no start"),
        ({"desc": " \n"}, ValueError, "is empty"),
        ({"desc": []}, ValueError, "is empty"),
        ({"desc": "S" * 1025}, ValueError, "the limit is 1024 a side"),
        ({"desc": [[0, 1]]}, TypeError, "made of letters"),
        ({"desc": 4}, TypeError, "a string or a list of rows"),
        ({"map_name": "5x5"}, ValueError, "one of '4x4', '8x8'"),
        ({"map_name": None}, ValueError, "needs a desc"),
        ({"reward_schedule": (1, 0)}, ValueError, "three numbers"),
    ],
)
def test_a_bad_map_is_named(params, error, message):
    with pytest.raises(error, match=message):
        jaxenv.make("FrozenLake-v1", **params)


@pytest.mark.parametrize(
    "maps",
    [
        ["SF\nFG", "SH\nFG"],
        [["SF", "FG"], ["SH", "FG"]],
        [["SF", "FG"]],
        np.array([[list("SF"), list("FG")]] * 2),
    ],
)
def test_a_list_of_maps_is_not_glued_into_one(maps):
    with pytest.raises(ValueError, match=r"FrozenLake\.desc takes one map"):
        jaxenv.make("FrozenLake-v1", desc=maps)
