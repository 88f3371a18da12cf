import functools
import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import jaxenv
from tests.envs.combinatorial.episodes import entry, episodes, follow
from tests.support import assert_same, compilations, key
from tests.test_benchmarks import printed_rows

RECTANGLE = [(0, 0), (4, 0), (4, 3), (0, 3)]
SCATTER = np.random.default_rng(0).normal(size=(7, 2))


def tour_length(cities, order):
    stops = np.asarray(cities, np.float64)[order]
    return np.hypot(*(stops - np.roll(stops, 1, axis=0)).T).sum()


def own(coordinates, **params):
    """One capacity for most tests, so that they share a program."""
    return jaxenv.make("TSP-v0", coordinates=coordinates, **{"max_cities": 8} | params)


def eight(actions):
    return [*actions, *[0] * (8 - len(actions))]


@functools.cache
def generated(legal=True):
    return episodes(jaxenv.make_vec("TSP-v0", 48, view=("cities", "graph")), legal=legal)


def test_the_return_is_minus_the_length_of_the_tour():
    assert len(generated()) > 250
    for episode in generated():
        cities, last = episode.obs["cities"].values["coordinates"][0], entry(episode.timesteps, -1)
        assert sorted(episode.actions) == list(range(episode.start.num_cities))
        length = tour_length(cities, episode.actions)
        assert_allclose([-episode.timesteps.reward.sum(), last.info["tour_length"]], length, rtol=1e-6)
        assert (last.terminated, last.truncated) == (True, False)
        assert (episode.timesteps.info["num_cities"] == len(episode.actions)).all()


def test_the_observation_and_the_mask_follow_the_tour():
    for episode in generated()[:20]:
        size, numbers = episode.start.num_cities, np.arange(20)
        for step in range(size):
            obs, so_far = entry(episode.obs, step), episode.actions[:step]
            features = obs["cities"].values
            assert obs["cities"].length == size
            assert_array_equal(obs["action_mask"], (numbers < size) & ~np.isin(numbers, so_far))
            for name, marked in {
                "visited": so_far,
                "is_first": so_far[:1],
                "is_current": so_far[-1:],
            }.items():
                assert_array_equal(features[name], np.isin(numbers, marked))
            assert_array_equal(features["coordinates"], episode.start.coordinates)
            assert not features["coordinates"][size:].any()


def test_the_graph_is_complete_and_holds_the_distances():
    for episode in generated()[:20]:
        obs = entry(episode.obs, 3)
        graph, size, cities = obs["graph"], obs["cities"].length, obs["cities"].values["coordinates"]
        ends = np.stack([graph.senders, graph.receivers], axis=-1)
        assert_same(graph.nodes, obs["cities"].values)
        assert (graph.num_nodes, graph.num_edges) == (size, size * (size - 1))
        assert sorted(ends[: graph.num_edges].tolist()) == np.argwhere(1 - np.eye(size)).tolist()
        assert not ends[graph.num_edges :].any()
        distances = np.hypot(*(cities[graph.senders] - cities[graph.receivers]).T)
        assert_allclose(graph.edges["distance"], distances, rtol=1e-6)


def test_sizes_and_cities_are_uniform_and_fresh():
    starts = [episode.start for episode in generated()]
    sizes, counts = np.unique([start.num_cities for start in starts], return_counts=True)
    assert sizes.tolist() == list(range(10, 21))
    assert stats.chisquare(counts).pvalue > 1e-3
    cities = np.concatenate([start.coordinates[: start.num_cities] for start in starts])
    assert len(np.unique(cities, axis=0)) == len(cities)
    assert stats.chisquare(np.histogram2d(*cities.T, bins=8, range=[(0, 1)] * 2)[0].ravel()).pvalue > 1e-3


def test_any_actions_make_a_whole_tour():
    assert sum(len(set(episode.actions)) < len(episode.actions) for episode in generated(legal=False)) > 200
    for episode in generated(legal=False):
        left, order = list(range(episode.start.num_cities)), []
        for action in episode.actions:
            order.append(left.pop(left.index(action) if action in left else 0))
        assert not left
        length = tour_length(episode.start.coordinates, order)
        assert_allclose(-episode.timesteps.reward.sum(), length, rtol=1e-6)


def test_each_step_costs_its_leg_and_steps_after_the_end_are_free():
    steps = follow(own(RECTANGLE), eight([1, 3, 0, 2, 1, 7]))
    assert_allclose(steps.reward, [0, -5, -3, -5 - 3, 0, 0, 0, 0], rtol=1e-6)
    assert steps.terminated.tolist() == [False] * 3 + [True] * 5
    assert_same(entry(steps.obs, 3), entry(steps.obs, 7))
    assert_array_equal(steps.obs["observation"].values["coordinates"][0, :4], np.divide(RECTANGLE, 4))


@pytest.mark.parametrize(
    "cities",
    [
        SCATTER,
        SCATTER.tolist(),
        SCATTER + 1e12,
        SCATTER * 1e-25,
        SCATTER * 1e25,
        (100 * SCATTER).astype(np.int8),
        jnp.asarray(SCATTER, jnp.float32),
        SCATTER[[0, 1, 0, 1, 2, 2]],
        [(3, 4)] * 3,
        [(5, 5)],
        [(0, 1), (0, -1)],
    ],
)
def test_own_cities_give_their_own_lengths(cities):
    order = np.random.default_rng(1).permutation(len(cities))
    steps = follow(own(cities), eight(order))
    assert_allclose(-steps.reward.sum(), tour_length(cities, order), rtol=1e-6)
    assert steps.terminated.argmax() == len(cities) - 1
    seen = steps.obs["observation"].values["coordinates"]
    assert 0 <= seen.min() <= seen.max() <= 1


def test_each_episode_draws_one_of_several_instances():
    instances = [RECTANGLE, 1e3 * SCATTER, [(1, 2)]]
    played = episodes(jaxenv.make_vec("TSP-v0", 8, coordinates=instances))
    drawn = [episode.timesteps.info["instance"][-1] for episode in played]
    assert stats.chisquare(np.bincount(drawn, minlength=3)).pvalue > 1e-3
    for episode, number in zip(played, drawn, strict=True):
        assert sorted(episode.actions) == list(range(len(instances[number])))
        length = tour_length(instances[number], episode.actions)
        assert_allclose(-episode.timesteps.reward.sum(), length, rtol=1e-6)
    assert own(np.stack([SCATTER, -SCATTER])) == own([SCATTER, -SCATTER])


def test_results_do_not_depend_on_the_capacity():
    actions = eight([3, 3, 6, 1, 0, 5, 1])
    envs = own(SCATTER, max_cities=None), own(SCATTER)
    tight, roomy = (follow(env, actions) for env in envs)
    assert [env.action_space.n for env in envs] == [7, 8]
    assert_same((tight.reward, tight.terminated, tight.info), (roomy.reward, roomy.terminated, roomy.info))
    assert_same(
        *(
            env.observation_space["observation"].decode(steps.obs["observation"])
            for env, steps in zip(envs, (tight, roomy), strict=True)
        )
    )


@pytest.mark.parametrize("size", [1, 2])
def test_the_smallest_capacities_work_in_every_view(size):
    env = jaxenv.make("TSP-v0", max_cities=size, min_cities=size, view=("cities", "graph"))
    steps = follow(env, [0] * size)
    obs = entry(steps.obs, -1)
    assert steps.terminated.tolist() == [False, True][-size:]
    assert obs["graph"].num_edges == size * (size - 1)
    assert_allclose(
        -steps.reward.sum(), tour_length(obs["cities"].values["coordinates"], range(size)), rtol=1e-6
    )


def test_other_cities_do_not_compile_anew():
    env = own(SCATTER)
    follow(env, range(8))
    other = env.with_params(coordinates=RECTANGLE)
    with compilations() as compiled:
        steps = follow(other, range(8))
    assert (compiled, steps.reward.sum()) == ([], -14)


def test_it_is_a_value_that_with_params_refits():
    env = jaxenv.make("TSP-v0", coordinates=RECTANGLE)
    same = pickle.loads(pickle.dumps(env)), jaxenv.make("TSP-v0", coordinates=np.array(RECTANGLE))
    assert {env, *same, own(RECTANGLE).with_params(max_cities=None)} == {env}
    assert env.with_params(max_cities=8) == own(RECTANGLE) != own(SCATTER)
    assert env.with_params(coordinates=SCATTER) == own(SCATTER, max_cities=None)
    assert env.with_params(coordinates=None) == jaxenv.make("TSP-v0")


def test_coordinates_can_be_traced_and_differentiated():
    def length(cities):
        env = own(SCATTER).with_params(coordinates=cities).with_params(view="cities")
        state = env.reset(key())[0]
        return -jax.lax.scan(lambda s, a: env.step(key(), s, a), state, jnp.arange(4))[1].reward.sum()

    value, gradient = jax.jit(jax.value_and_grad(length))(np.float32(RECTANGLE))
    assert value == 14
    assert_allclose(gradient, [(-1, -1), (1, -1), (1, 1), (-1, 1)], rtol=1e-6)


@pytest.mark.parametrize(
    ("params", "error", "words"),
    [
        ({"coordinates": [(0, 0), (1, np.nan)]}, ValueError, r"finite, but city 1 is at \[1.0, nan\]"),
        ({"coordinates": [RECTANGLE, [(np.inf, 0)]]}, ValueError, r"coordinates\[1\] must be finite"),
        ({"coordinates": [(0, 0), (1,)]}, ValueError, "rows differ in length"),
        ({"coordinates": np.zeros((2, 5))}, ValueError, r"shape \(n, 2\), got shape \(2, 5\)"),
        ({"coordinates": [1, 2]}, ValueError, r"got shape \(2,\)"),
        ({"coordinates": []}, ValueError, "one or more"),
        ({"coordinates": np.zeros((0, 2))}, ValueError, "one or more"),
        ({"coordinates": np.zeros((0, 3, 2))}, ValueError, "no instance"),
        ({"coordinates": [("1", "2")]}, TypeError, "pairs of numbers"),
        ({"coordinates": {"a": (1, 2)}}, TypeError, "got a dict"),
        ({"coordinates": [(-1e308, 0), (1e308, 0)]}, ValueError, "spans inf"),
        ({"coordinates": [(0, 0), (1e-40, 0)]}, ValueError, "spans 1e-40"),
        ({"coordinates": RECTANGLE, "max_cities": 3}, ValueError, "has 4 cities, but max_cities is 3"),
        ({"coordinates": RECTANGLE, "max_cities": 10**9}, ValueError, "at most 100,000"),
        ({"coordinates": RECTANGLE, "max_cities": 4.5}, TypeError, "max_cities must be an int"),
        ({"coordinates": np.zeros((100_001, 2))}, ValueError, "100,001 cities, but the most supported is"),
        ({"min_cities": 21}, ValueError, r"min_cities \(21\) must not exceed max_cities \(20\)"),
        ({"max_cities": 0}, ValueError, "at least 1"),
        ({"max_cities": 1025, "view": "graph"}, ValueError, "at most 1,024 cities, got 1,025"),
    ],
)
def test_bad_input_is_named(params, error, words):
    with pytest.raises(error, match=words):
        jaxenv.make("TSP-v0", **params)


@pytest.mark.slow
def test_every_view_of_own_cities_passes_check_env():
    jaxenv.check_env(own([RECTANGLE, SCATTER], view=("cities", "graph")))


@pytest.mark.deep
def test_the_benchmark_compares_with_jumanji():
    (row,) = printed_rows("tsp", "--cities", "5", "--lanes", "8", "--total-steps", "400")
    cities, lanes, ours, jumanji, ratio, *_ = map(float, row[1:])
    assert (cities, lanes) == (5, 8)
    assert ratio == pytest.approx(ours / jumanji, rel=0.02, abs=0.06)
