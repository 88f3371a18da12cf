import functools
import pickle

import jax
import jax.extend
import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import jaxenv
from tests.envs.combinatorial.episodes import entry, episodes, follow
from tests.support import accelerator_forms, assert_same, compilations, key

TRIANGLE = [(0, 1, 2), (1, 2, -4), (2, 0, 1)]
MOVES = [0, 2, 5, 1, 2, 3, 4, 0, 6, 7]


def with_edges(graph, *edges):
    graph.add_edges_from(edges)
    return graph


def own(graph, **params):
    """One capacity for most tests, so that they share a program."""
    return jaxenv.make("MaxCut-v0", graph=graph, **{"max_nodes": 10, "max_edges": 16} | params)


def cuts(graph, actions):
    """networkx's weight of the cut after each action."""
    labels, moved, weights = list(graph), set(), []
    for action in actions:
        moved ^= set(labels[action : action + 1])
        weights.append(nx.cut_size(graph, moved, set(labels) - moved, weight="weight"))
    return np.array(weights)


def observed_graph(value):
    graph = nx.empty_graph(int(value.num_nodes))
    ends = (
        part[: value.num_edges].tolist() for part in (value.senders, value.receivers, value.edges["weight"])
    )
    graph.add_weighted_edges_from(zip(*ends, strict=True))
    return graph


@functools.cache
def generated(legal=True):
    return episodes(jaxenv.make_vec("MaxCut-v0", 32, view=("graph", "nodes"), weights="signed"), legal=legal)


@pytest.mark.slow
@pytest.mark.parametrize("legal", [True, False])
def test_the_return_is_the_weight_of_the_cut(legal):
    assert len(generated(legal)) > 100
    assert legal == all(e.obs["action_mask"][0, e.actions].all() for e in generated(legal))
    for episode in generated(legal):
        expected = cuts(observed_graph(entry(episode.obs["graph"], 0)), episode.actions)
        assert_array_equal(episode.timesteps.reward.cumsum(), expected)
        assert_array_equal(episode.timesteps.info["cut_weight"], expected)


def test_an_episode_ends_at_the_stop_or_the_time_limit():
    for episode in generated():
        assert_array_equal(episode.timesteps.terminated, episode.actions == 20)
        assert_array_equal(episode.timesteps.truncated, np.arange(len(episode.actions)) == 39)
    assert any(episode.timesteps.truncated[-1] for episode in generated())


def test_the_views_and_the_mask_follow_the_moves():
    for episode in generated(legal=False)[:20]:
        obs, size, before = entry(episode.obs, -1), episode.start.num_nodes, episode.actions[:-1].tolist()
        value, sides = obs["graph"], np.bincount(before, minlength=21)[:20] % 2 * (np.arange(20) < size)
        assert np.flatnonzero(obs["action_mask"]).tolist() == [*range(size), 20]
        assert (value.num_nodes, obs["nodes"].length, episode.timesteps.info["num_nodes"][-1]) == (size,) * 3
        assert_array_equal([value.nodes["side"], obs["nodes"].values["side"]], [sides, sides])
        assert_array_equal(value.edges["is_cut"], sides[value.senders] != sides[value.receivers])
        assert_array_equal(value.senders.reshape(-1, 2), value.receivers.reshape(-1, 2)[:, ::-1])
        assert_array_equal(value.edges["weight"][::2], value.edges["weight"][1::2])
        assert not np.stack([value.senders, value.receivers, value.edges["weight"]])[
            :, value.num_edges :
        ].any()
        graph, moved = observed_graph(value), np.flatnonzero(sides).tolist()
        weigh = functools.partial(nx.cut_size, graph, weight="weight")
        gains = [weigh({*moved} ^ {node}) - weigh(moved) for node in range(size)]
        assert obs["nodes"].values["gain"].tolist() == gains + [0] * (20 - size)


def test_an_accelerator_finds_the_gains_of_hubs_lone_nodes_parallel_edges_and_tiny_weights():
    star = [(3, node, 0.1 * node - 0.25) for node in (0, 1, 2, 4, 5)]
    edges = [*star, (1, 3, 1.0), (0, 1, -0.3), (8, 9, 1e-25), (9, 7, 3e-25)]
    env, graph, moved = own(edges, view="nodes").unwrapped, nx.MultiGraph(), {1, 4, 9}
    graph.add_weighted_edges_from(edges)
    graph.add_node(6)
    state = env.initial(key())._replace(sides=np.isin(range(10), list(moved)))
    with accelerator_forms():
        found = jax.jit(env.observe)(state)["observation"].values["gain"]
    wanted = [
        sum(-w if (u in moved) != (v in moved) else w for u, v, w in graph.edges(node, "weight"))
        for node in range(10)
    ]
    assert_allclose(found, wanted, rtol=1e-6)


def test_random_graphs_are_simple_fresh_and_of_every_size():
    values = [entry(episode.obs["graph"], 0) for episode in generated()]
    graphs = list(map(observed_graph, values))
    sizes, counts = np.unique(list(map(len, graphs)), return_counts=True)
    assert sizes.tolist() == list(range(10, 21))
    assert stats.chisquare(counts).pvalue > 1e-3
    for graph, value in zip(graphs, values, strict=True):
        assert (graph.number_of_edges(), value.num_edges) == (2 * len(graph), 4 * len(graph))
        assert nx.number_of_selfloops(graph) == 0
    assert len({frozenset(graph.edges) for graph in graphs}) == len(graphs)
    signs, counts = np.unique([w for g in graphs for *_, w in g.edges(data="weight")], return_counts=True)
    assert signs.tolist() == [-1, 1]
    assert stats.chisquare(counts).pvalue > 1e-3


def test_graphs_too_small_for_their_degree_are_complete_and_weights_can_be_uniform():
    env = jaxenv.make_vec("MaxCut-v0", 200, min_nodes=1, max_nodes=7, mean_degree=9, weights="uniform")
    values = jax.device_get(jax.jit(env.reset)(key())[1].obs["observation"])
    graphs = [observed_graph(entry(values, lane)) for lane in range(200)]
    assert set(map(len, graphs)) == set(range(1, 8))
    assert all(sorted(graph.edges) == list(nx.complete_graph(len(graph)).edges) for graph in graphs)
    assert stats.kstest([w for g in graphs for *_, w in g.edges(data="weight")], "uniform").pvalue > 1e-3


@pytest.mark.parametrize(("nodes", "degree"), [(1, 4), (3, 0)])
def test_a_random_graph_can_have_no_edges(nodes, degree):
    steps = follow(jaxenv.make("MaxCut-v0", max_nodes=nodes, mean_degree=degree), [0, nodes])
    assert (steps.reward.tolist(), steps.terminated.tolist()) == ([0, 0], [False, True])
    assert not steps.obs["observation"].num_edges.any()


@pytest.mark.parametrize(
    "graph",
    [
        nx.petersen_graph(),
        nx.grid_2d_graph(3, 3),
        with_edges(nx.empty_graph([5, "z", 0, "lone"]), (0, 5, {"weight": -2.5}), ("z", 0), (5, 5)),
        with_edges(nx.MultiGraph(), (0, 1), (1, 0, {"weight": 3}), (1, 2), (2, 2, {"weight": 9})),
        with_edges(nx.DiGraph(), (0, 1, {"weight": 2}), (1, 0, {"weight": 5}), (2, 1)),
        with_edges(nx.MultiDiGraph(), (0, 1), (0, 1), (1, 0, {"weight": np.float32(0.25)})),
        with_edges(nx.Graph(), (0, 1, {"weight": 2.0**90})),
        with_edges(nx.Graph(), (0, 1, {"weight": 0})),
        nx.empty_graph(1),
        nx.empty_graph(4),
    ],
)
def test_own_graphs_give_the_cuts_of_networkx(graph):
    steps = follow(own(graph), MOVES)
    assert_array_equal(steps.reward.cumsum(), cuts(graph, MOVES))
    assert_array_equal(steps.info["cut_weight"], cuts(graph, MOVES))
    assert steps.info["num_nodes"][0] == len(graph)
    has_weight = any(u != v and weight for u, v, weight in graph.edges(data="weight", default=1))
    assert np.abs(steps.obs["observation"].edges["weight"]).max() == has_weight


@pytest.mark.parametrize(
    "edges",
    [
        TRIANGLE,
        list(map(list, TRIANGLE)),
        np.array(TRIANGLE, float),
        iter(TRIANGLE),
        [(0, 1, {"weight": 2}), (1, 2, -4), (1, 1, 8), (2, 0)],
        [("c", "a", 2), ("a", "b", -4), ("b", "c")],
        [((0, 0), (0, 1), 2), ((0, 1), (1, 1), -4), ((1, 1), (0, 0), {})],
    ],
)
def test_a_list_of_edges_is_read_in_any_usual_form(edges):
    steps = follow(own(edges), MOVES)
    assert steps.reward[:5].tolist() == [3, -5, 0, 2, -3]
    assert steps.obs["observation"].edges["weight"][0, :7].tolist() == [0.5, 0.5, -1, -1, 0.25, 0.25, 0]


def test_numbers_in_a_list_of_edges_stand_for_themselves():
    assert own([(5, 2)]) != own([("a", "b")]) == own([(0, 1)])
    steps = follow(own([(5, 2)]), MOVES)
    assert (steps.reward[:3].tolist(), steps.info["num_nodes"][0]) == ([0, 1, -1], 6)
    assert own(nx.path_graph(4).edges) == own(nx.path_graph(4))


@pytest.mark.slow
def test_each_episode_draws_one_of_several_graphs():
    rough = nx.gnm_random_graph(12, 30, seed=0)
    nx.set_edge_attributes(rough, dict(zip(rough.edges, np.linspace(-7, 90, 30), strict=True)), "weight")
    graphs = [
        with_edges(nx.Graph(), *[(u, v, {"weight": w}) for u, v, w in TRIANGLE]),
        rough,
        nx.empty_graph(2),
    ]
    played = episodes(jaxenv.make_vec("MaxCut-v0", 8, graph=[TRIANGLE, *graphs[1:]]))
    drawn = [episode.timesteps.info["instance"][-1] for episode in played]
    assert stats.chisquare(np.bincount(drawn, minlength=3)).pvalue > 1e-3
    for episode, number in zip(played, drawn, strict=True):
        rounding = np.finfo(np.float32).eps * graphs[number].size("weight") * len(episode.actions)
        expected = cuts(graphs[number], episode.actions)
        assert_allclose(episode.timesteps.reward.cumsum(), expected, rtol=0, atol=abs(rounding))


def test_results_do_not_depend_on_the_capacity():
    envs = own(TRIANGLE, max_nodes=None, max_edges=None), own(TRIANGLE)
    tight, roomy = (follow(env, [0, 1, 2, 1, 0, 0, 1, 2, 2, env.action_space.n - 1]) for env in envs)
    spaces = [env.observation_space["observation"] for env in envs]
    assert [(space.max_nodes, space.max_edges) for space in spaces] == [(3, 6), (10, 32)]
    assert_same((tight.reward, tight.terminated, tight.info), (roomy.reward, roomy.terminated, roomy.info))
    assert_same(spaces[0].decode(tight.obs["observation"]), spaces[1].decode(roomy.obs["observation"]))


def test_another_graph_does_not_compile_anew():
    env = own(TRIANGLE)
    follow(env, MOVES)
    other = env.with_params(graph=nx.petersen_graph())
    with compilations() as compiled:
        steps = follow(other, MOVES)
    assert (compiled, steps.reward[0]) == ([], 3)


def test_it_is_a_value_that_with_params_refits():
    env = jaxenv.make("MaxCut-v0", graph=TRIANGLE)
    shrunk = own(TRIANGLE).with_params(max_nodes=None, max_edges=None)
    assert {env, pickle.loads(pickle.dumps(env)), shrunk} == {env}
    assert env.with_params(max_nodes=10, max_edges=16) == own(TRIANGLE) != own([(0, 1)])
    assert env.with_params(graph=nx.path_graph(30)).max_episode_steps == 60
    assert env.with_params(graph=None) == jaxenv.make("MaxCut-v0")
    assert jax.jit(lambda env: env.with_params(view="nodes"))(env) == env.with_params(view="nodes")


def test_no_array_of_a_step_grows_faster_than_nodes_and_edges():
    subjaxprs = getattr(jax.extend.core, "subjaxprs", None) or jax.core.subjaxprs  # where jax 0.7.2 has it

    def largest(jaxpr):
        inner = [largest(each) for each in subjaxprs(jaxpr)]
        return max([0, *inner, *(out.aval.size for equation in jaxpr.eqns for out in equation.outvars)])

    env = jaxenv.make_vec("MaxCut-v0", 1, max_nodes=200, view=("graph", "nodes"))
    state = jax.eval_shape(env.reset, key())[0]
    assert largest(jax.make_jaxpr(env.step)(key(), state, np.zeros(1, np.int32)).jaxpr) == 2 * 400


@pytest.mark.parametrize(
    ("params", "error", "words"),
    [
        ({"graph": TRIANGLE, "max_nodes": 2}, ValueError, "has 3 nodes, but max_nodes is 2"),
        ({"graph": TRIANGLE, "max_edges": 2}, ValueError, "has 3 edges, but max_edges is 2"),
        ({"max_edges": 39}, ValueError, "has 40 edges, but max_edges is 39"),
        ({"max_nodes": 2000, "mean_degree": 2000}, ValueError, "1,999,000 edges, but the most supported is"),
        ({"graph": nx.empty_graph(2**15 + 1)}, ValueError, "32,769 nodes, but the most supported is 32,768"),
        ({"graph": []}, ValueError, "no nodes"),
        ({"graph": [TRIANGLE, nx.Graph()]}, ValueError, r"graph\[1\] has no nodes"),
        ({"graph": [(0, 1, np.nan)]}, ValueError, r"weight of \(0, 1\) must be finite"),
        ({"graph": [(0, 1, 1e39)]}, ValueError, "at most 1e\\+30"),
        ({"graph": [(0, 1, 1e-50)]}, ValueError, "largest is 1e-50"),
        (
            {"graph": with_edges(nx.Graph(), ("a", "b", {"weight": "3"}))},
            TypeError,
            "must be a number, got '3'",
        ),
        ({"graph": [(0, -1)]}, ValueError, "has the node -1"),
        ({"graph": [(0, 0.5)]}, ValueError, "has the node 0.5"),
        ({"graph": [(0, 10**12)]}, ValueError, "from 0 to 32,767"),
        ({"graph": [(0, [1])]}, TypeError, r"has the node \[1\]"),
        ({"graph": [0, 1]}, ValueError, "has the edge 0"),
        ({"graph": np.eye(4)}, ValueError, "looks like an adjacency matrix"),
        ({"graph": 1 - np.eye(3)}, ValueError, "looks like an adjacency matrix"),
        ({"graph": [(0, 1, 2, 3)]}, ValueError, r"has the edge \[0, 1, 2, 3\]"),
        ({"graph": [(0, 1)], "weights": "signed"}, ValueError, "weights is for random instances"),
        ({"graph": {0: [1]}}, TypeError, "a list of edges .* got a dict"),
        ({"graph": "petersen"}, TypeError, "a networkx graph"),
        ({"graph": nx.Graph}, TypeError, "got the class Graph"),
        ({"min_nodes": 21}, ValueError, r"min_nodes \(21\) must not exceed max_nodes \(20\)"),
        ({"mean_degree": np.inf}, ValueError, "mean_degree must be at most"),
        ({"weights": "normal"}, ValueError, "one of 'unit', 'uniform', 'signed'"),
    ],
)
def test_bad_input_is_named(params, error, words):
    with pytest.raises(error, match=words):
        jaxenv.make("MaxCut-v0", **params)


def test_traced_edges_are_refused():
    with pytest.raises(TypeError, match="cannot be traced"):
        jax.eval_shape(own, np.array(TRIANGLE))


@pytest.mark.slow
def test_every_view_of_own_graphs_passes_check_env():
    jaxenv.check_env(own([TRIANGLE, nx.petersen_graph()], view=("graph", "nodes")))


@pytest.mark.parametrize(
    "lines",
    [
        ["4 3", "1 2 1", "2 3 -1", "3 4 1"],
        ["800 19176", "1 560 1", "1 503 1"],
        ["4 5", "1 2", "2 3", "3 4", "4 1", "1 3"],
    ],
)
def test_a_gset_header_is_not_read_as_an_edge(lines):
    rows = [tuple(map(int, line.split())) for line in lines]
    for graph in (rows, [rows, rows]):
        with pytest.raises(ValueError, match="header of a Gset file"):
            jaxenv.make("MaxCut-v0", graph=graph)
    assert jaxenv.make("MaxCut-v0", graph=rows[1:]).unwrapped.graph.num_edges == len(rows) - 1


@pytest.mark.parametrize(
    "edges",
    [[(3, 2), (0, 1), (1, 2)], [(2, 3), (0, 1), (1, 2), (0, 2)], [(0, 1), (1, 2, 5)], [(4, 3, 1), (1, 2, 1)]],
)
def test_an_edge_that_is_a_little_like_a_header_is_an_edge(edges):
    assert jaxenv.make("MaxCut-v0", graph=edges).unwrapped.graph.num_edges == len(edges)
