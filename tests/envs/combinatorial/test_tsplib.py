"""TSPLIB's distances and files."""

import gzip
import itertools
import math
import pickle
import re
from typing import Any

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jaxenv
from jaxenv.envs.combinatorial.tsp import read_tsplib
from tests.envs.combinatorial.episodes import episodes, follow
from tests.envs.combinatorial.published import PUBLISHED
from tests.support import compilations, key

TRIANGLE = [(0, 0), (3, 4), (1.5, 0)]
ONE_WAY = [[9999, 1, 20], [300, 9999, 4], [5, 60, 9999]]


def make(**params):
    return jaxenv.make("TSP-v0", **params)


def with_coordinates(kind, points):
    rows = "".join(f"{number} {x} {y}\n" for number, (x, y) in enumerate(points, 1))
    head = f"NAME: test\nTYPE: TSP\nDIMENSION: {len(points)}\nEDGE_WEIGHT_TYPE: {kind}\n"
    return f"{head}NODE_COORD_SECTION\n{rows}EOF\n"


def with_matrix(form, size, numbers):
    head = f"TYPE: TSP\nDIMENSION: {size}\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: {form}\n"
    return f"{head}EDGE_WEIGHT_SECTION\n{' '.join(map(str, numbers))}\n"


CLEAN = with_coordinates("EUC_2D", TRIANGLE)


def in_order(key, obs):
    return obs["action_mask"].argmax(-1)


def test_a_start_is_never_measured_by_the_table_of_other_cities():
    start = make(coordinates=10 * np.array(TRIANGLE), distance="ATT").unwrapped.initial(key())
    for other in make(coordinates=TRIANGLE, distance="ATT"), make(distance_matrix=ONE_WAY):
        with pytest.raises(ValueError, match="not those of instance 0"):
            other.reset_to(key(), start)
    scores = jaxenv.evaluate(make(max_cities=3), in_order, key(), 1, starts=[start])
    assert_allclose(scores.returns, [[-(50 + math.hypot(15, 40) + 15)]], rtol=1e-6)


def test_instances_are_tasks():
    def lengths(env, **params):
        return -jaxenv.evaluate(env, in_order, key(), 1, starts=jaxenv.Task(params)).returns[:, 0]

    both = np.array([TRIANGLE, 10 * np.array(TRIANGLE)])
    assert lengths(make(coordinates=TRIANGLE, distance="EUC_2D"), coordinates=both).tolist() == [11, 108]
    matrices = np.array([ONE_WAY, np.transpose(ONE_WAY)])
    traced = jax.jit(lambda matrices: lengths(make(), distance_matrix=matrices))
    assert traced(matrices).tolist() == [1 + 4 + 5, 300 + 60 + 20]
    lanes = jaxenv.make_vec("TSP-v0", 2, per_lane={"coordinates": both})
    assert jaxenv.innermost_state(jax.jit(lanes.reset)(key())[0]).scale.tolist() == [4, 40]


@pytest.mark.parametrize("name", PUBLISHED)
def test_an_optimal_tour_has_the_published_length(name):
    kind, numbers, tour, length = PUBLISHED[name]
    text = (
        with_matrix(kind, 17, numbers) if name == "gr17" else with_coordinates(kind, numbers.reshape(-1, 2))
    )
    steps = follow(make(**read_tsplib(text)), tour - 1)
    assert steps.terminated.tolist() == [False] * (len(tour) - 1) + [True]
    assert -steps.reward.sum() == steps.info["tour_length"][-1] == length


def by_the_formula(kind, a, b):
    if kind == "GEO":  # by the haversine, which TSPLIB's formula equals
        (north, east), (other_north, other_east) = (
            [3.141592 * (int(angle) + (angle - int(angle)) / 0.6) / 180 for angle in city] for city in (a, b)
        )
        across = math.cos(north) * math.cos(other_north) * math.sin((east - other_east) / 2) ** 2
        return int(2 * 6378.388 * math.asin(math.sqrt(math.sin((north - other_north) / 2) ** 2 + across)) + 1)
    squared = (a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2
    if kind == "EUC_2D":
        return (math.isqrt(4 * squared) + 1) // 2
    return 1 + math.isqrt((squared - 1) // (10 if kind == "ATT" else 1))


@pytest.mark.parametrize("kind", ["EUC_2D", "CEIL_2D", "ATT", "GEO"])
def test_each_leg_is_exact_where_float32_would_round_otherwise(kind):
    rng = np.random.default_rng(0)
    points = rng.uniform(-89, 89, (300, 2)).round(2) if kind == "GEO" else rng.integers(4e6, size=(300, 2))
    points, tour = points.tolist(), rng.permutation(300)
    legs = [by_the_formula(kind, points[a], points[b]) for a, b in itertools.pairwise([*tour, tour[0]])]
    steps = follow(make(coordinates=points, distance=kind), tour)
    assert (-steps.reward).tolist() == [0, *legs[:-2], sum(legs[-2:])]


def test_a_matrix_goes_from_row_to_column_and_its_diagonal_is_ignored():
    env = make(distance_matrix=ONE_WAY, view="graph", max_cities=4)
    assert (-follow(env, [0, 1, 2, 0]).reward).tolist() == [0, 1, 4 + 5, 0]
    steps = follow(env, [2, 1, 0, 0])
    assert (-steps.reward).tolist() == [0, 60, 300 + 20, 0]
    graph = jax.tree.map(lambda leaf: leaf[0], steps.obs["observation"])
    assert_allclose(
        graph.edges["distance"][:6], np.array(ONE_WAY)[graph.senders[:6], graph.receivers[:6]] / 300, 1e-6
    )


def test_each_of_several_instances_has_its_own_table():
    matrices = [np.random.default_rng(size).integers(1, 99, (size, size)) for size in (5, 2, 4)]
    played = episodes(jaxenv.make_vec("TSP-v0", 4, distance_matrix=matrices), steps=30)
    assert {int(episode.start.instance) for episode in played} == {0, 1, 2}
    for episode in played:
        tour, matrix = episode.actions, matrices[episode.start.instance]
        assert -episode.timesteps.reward.sum() == matrix[tour, np.roll(tour, -1)].sum()


def test_with_params_keeps_the_table_in_step_and_compiles_nothing(tmp_path):
    env = make(coordinates=TRIANGLE, distance="EUC_2D", max_cities=4)
    assert follow(env, range(4)).reward.sum() == -(5 + 4 + 2)
    square = env.with_params(coordinates=[(0, 0), (0, 1.4), (1.4, 1.4), (1.4, 0)])
    with compilations() as compiled:
        steps = follow(square, range(4))
    assert (compiled, steps.reward.sum()) == ([], -4)
    assert (
        env.with_params(max_cities=None)
        == make(**read_tsplib(CLEAN))
        == make().with_params(**read_tsplib(CLEAN))
    )
    assert env.with_params(max_cities=6).with_params(max_cities=4) == env == pickle.loads(pickle.dumps(env))
    assert env.with_params(distance=None) == make(coordinates=TRIANGLE, max_cities=4)
    jaxenv.save(tmp_path / "env", env)
    assert jaxenv.load(tmp_path / "env", like=square) == env


def test_an_environment_saved_before_it_had_a_matrix_loads(tmp_path):
    class Earlier(jaxenv.Env):
        coordinates: Any = None
        min_cities: int = 7

    jaxenv.save(tmp_path / "env", Earlier())
    assert jaxenv.load(tmp_path / "env", like=make(min_cities=3).unwrapped) == make(min_cities=7).unwrapped


def test_a_matrix_can_be_traced_and_differentiated():
    def length(matrix):
        env = make(coordinates=TRIANGLE, distance_matrix=matrix)
        return -jax.lax.scan(lambda *both: env.step(key(), *both), env.reset(key())[0], np.arange(3))[
            1
        ].reward.sum()

    value, gradient = jax.jit(jax.value_and_grad(length))(np.float32(ONE_WAY))
    assert (value, gradient.tolist()) == (10, [[0, 1, 0], [0, 0, 1], [1, 0, 0]])


@pytest.mark.slow
def test_every_view_of_a_table_passes_check_env():
    jaxenv.check_env(make(distance_matrix=[ONE_WAY, [[0]]], view=("cities", "graph")))


@pytest.mark.parametrize(
    ("form", "numbers"),
    [
        ("FULL_MATRIX", "0 1 2 3 1 0 4 5 2 4 0 6 3 5 6 0"),
        ("UPPER_ROW", "1 2 3 4 5 6"),
        ("LOWER_ROW", "1 2 4 3 5 6"),
        ("UPPER_DIAG_ROW", "0 1 2 3 0 4 5 0 6 0"),
        ("LOWER_DIAG_ROW", "0 1 0 2 4 0 3 5 6 0"),
        ("UPPER_COL", "1 2 4 3 5 6"),
        ("LOWER_COL", "1 2 3 4 5 6"),
        ("UPPER_DIAG_COL", "0 1 0 2 4 0 3 5 6 0"),
        ("LOWER_DIAG_COL", "0 1 2 3 0 4 5 0 6 0"),
    ],
)
def test_every_format_of_a_matrix_is_read(form, numbers):
    shown = "DISPLAY_DATA_SECTION\n1 0 0\n2 1 0\n3 1 1\n4 0 1"
    problem = read_tsplib(with_matrix(form, 4, numbers.split()) + shown)
    assert_array_equal(problem["distance_matrix"], [[0, 1, 2, 3], [1, 0, 4, 5], [2, 4, 0, 6], [3, 5, 6, 0]])
    assert_array_equal(make(**problem).reset(key())[0].inner.coordinates, [(0, 0), (1, 0), (1, 1), (0, 1)])


@pytest.mark.parametrize(
    "contents",
    [
        ("\ufeff" + CLEAN.replace("\n", " \r\n\r\n\t")).encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.lower().replace(":", " : ").replace("section", "section :").encode(),
        CLEAN.replace("TYPE: TSP", "COMMENT: Grötschel: EOF\nCOMMENT:\nTYPE:TSP (a remark)").encode(
            "latin-1"
        ),
        CLEAN.replace("1 0 0\n2 3 4", "2 3.0e+00 4\n001 0 0").removesuffix("\nEOF\n").encode(),
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(contents, tmp_path):
    (path := tmp_path / "three.tsp").write_bytes(contents)
    for source in (path, str(path), contents):
        assert make(**read_tsplib(source)) == make(coordinates=TRIANGLE, distance="EUC_2D")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no EDGE_WEIGHT_TYPE"),
        ("1 0 0\n2 3 4", "must start with a keyword"),
        (gzip.compress(CLEAN.encode(), mtime=0), "must be unpacked"),
        (CLEAN.encode("utf-16"), "in ASCII or UTF-8"),
        (CLEAN.replace("TSP", "CVRP"), "has TYPE CVRP, which is not one of TSP, ATSP"),
        (CLEAN.replace("EUC_2D", "EUC_3D"), "has EDGE_WEIGHT_TYPE EUC_3D"),
        (CLEAN.replace("EOF", "FIXED_EDGES_SECTION\n1 2\n-1"), "FIXED_EDGES_SECTION, which is not supported"),
        (CLEAN.replace("NAME: test", "DIMENSION: 2"), "has DIMENSION twice"),
        (CLEAN.replace(": 3", ": three"), "has DIMENSION THREE"),
        (CLEAN.replace(": 3", ": 4"), "has 9 numbers in NODE_COORD_SECTION, but 4 cities"),
        (CLEAN.replace("2 3 4", "1 3 4"), "has no city 2"),
        (CLEAN.replace("1.5", "1,5"), "'1,5'"),
        (CLEAN.replace("NODE_COORD", "DISPLAY_DATA"), "has no NODE_COORD_SECTION"),
        (with_matrix("UPPER_ROW", 3, [1, 2]), "but 3 cities in UPPER_ROW need 3"),
        (with_matrix("FUNCTION", 2, [1]), "has EDGE_WEIGHT_FORMAT FUNCTION"),
        (with_matrix("UPPER_ROW", 8193, [1]), "from 1 to 8,192"),
    ],
)
def test_a_bad_file_is_refused_with_its_fault(text, message):
    with pytest.raises(ValueError, match=f"^read_tsplib: the text .*{re.escape(message)}"):
        read_tsplib(text)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: make(distance="ATT"), "needs coordinates of your own"),
        (lambda: make(coordinates=TRIANGLE).with_params(distance="ATT"), "in the same call"),
        (lambda: make(**read_tsplib(CLEAN)).with_params(distance="ATT"), "in the same call"),
        (lambda: make(coordinates=TRIANGLE, distance="EUC"), "must be one of 'EUC_2D'"),
        (lambda: make(distance=ONE_WAY), "distance must be a string"),
        (
            lambda: jax.jit(lambda points: make(coordinates=points, distance="GEO"))(np.eye(2)),
            "cannot be traced",
        ),
        (lambda: make(distance="ATT", distance_matrix=ONE_WAY), "got both"),
        (lambda: make(distance_matrix=[[0, 1]]), "square matrix"),
        (lambda: make(distance_matrix=[[0, 1], [1]]), "rows differ in length"),
        (lambda: make(distance_matrix=[ONE_WAY, [[0, -1], [1, 0]]]), "has -1 from city 0 to city 1"),
        (lambda: make(distance_matrix=[[0, 1], [np.nan, 0]]), "has nan from city 1 to city 0"),
        (lambda: make(distance_matrix=ONE_WAY, coordinates=TRIANGLE[:2], max_cities=3), "the same cities"),
        (lambda: make(distance_matrix=ONE_WAY, max_cities=2), "distance_matrix has 3 cities, but max_cities"),
        (lambda: make(distance_matrix=ONE_WAY, min_cities=2), "cannot go with distance_matrix"),
        (lambda: make(coordinates=np.zeros((8193, 2)), distance="ATT"), "one instance of 8,192 cities"),
        (lambda: make(distance_matrix=[ONE_WAY] * 5, max_cities=4096), "5 by 4,096 by 4,096 distances"),
        (lambda: read_tsplib(None), "takes a path or a file's text"),
    ],
)
def test_bad_distances_are_named(call, message):
    with pytest.raises((TypeError, ValueError), match=re.escape(message)):
        call()
