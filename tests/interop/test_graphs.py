"""Graph values against the installed jraph and networkx."""

import sys

import jax
import jax.numpy as jnp
import jraph
import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose

import jaxenv
from jaxenv.interop import from_jraph, from_networkx, to_jraph, to_networkx
from jaxenv.spaces import Box, Dict, Discrete, Graph, NamedDiscrete, Text
from tests.spaces.drawn import garbage, repadded
from tests.support import assert_same, key, mesh_of

SPACE = Graph(Dict(size=Box(1, 2, (2,)), kind=Discrete(3)), Box(1, 2, ()), 3, 4)
BATCH = SPACE.expand((4, 6))


@pytest.fixture(scope="module")
def graphs():
    graphs = jax.device_get(jax.jit(BATCH.sample)(key()))
    assert {0, 3} <= set(graphs.num_nodes.flat)
    return graphs


def each_by_hand(graphs):
    """A GraphsTuple without padding for each graph of a batch."""
    for at in np.ndindex(graphs.num_nodes.shape):
        nodes, edges, senders, receivers, n, m = jax.tree.map(lambda leaf, at=at: leaf[at], graphs)
        nodes = jax.tree.map(lambda leaf, n=n: leaf[:n], nodes)
        edges = jax.tree.map(lambda leaf, m=m: leaf[:m], edges)
        yield jraph.GraphsTuple(nodes, edges, receivers[:m], senders[:m], None, n[None], m[None])


def test_a_batch_is_what_jraph_makes_by_batching_and_padding(graphs):
    expected = jraph.pad_with_graphs(jraph.batch_np(list(each_by_hand(graphs))), 24 * 3 + 1, 24 * 4, 25)
    convert = jax.jit(to_jraph)
    for given in (graphs, repadded(graphs, garbage)):
        assert_same(convert(given), jax.tree.map(jnp.asarray, expected))


def test_a_batch_that_is_spread_over_an_explicit_mesh_converts_alike(graphs):
    spread = jax.device_put(
        graphs, jax.NamedSharding(mesh_of(2, jax.sharding.AxisType.Explicit), jax.P("lanes"))
    )
    assert_same(jax.jit(to_jraph)(spread), jax.jit(to_jraph)(graphs))


def test_it_comes_back_from_jraph_with_or_without_padding(graphs):
    batched = jraph.batch_np(list(each_by_hand(graphs)))
    assert_same(jax.jit(lambda given: from_jraph(BATCH, given))(batched), graphs)
    assert_same(from_jraph(BATCH, jraph.pad_with_graphs(batched, 99, 99, 30), padded=True), graphs)
    assert_same(jax.jit(lambda given: from_jraph(BATCH, to_jraph(given), padded=True))(graphs), graphs)


def test_a_full_graph_still_has_a_padding_node_and_an_empty_one_comes_back():
    space = Graph(Discrete(2), None, 1, 1)
    full = space.encode({"nodes": [1], "senders": [0], "receivers": [0]})
    assert jraph.get_node_padding_mask(jax.jit(to_jraph)(full)).tolist() == [True, False]
    empty = jraph.GraphsTuple(
        np.zeros(0, np.int32), None, None, None, None, np.zeros(1, int), np.zeros(1, int)
    )
    assert_same(jax.jit(lambda given: from_jraph(space, given))(empty), space.zeros())


def test_too_much_for_the_space_is_an_error_or_under_jit_a_flag(graphs):
    batched, small = (
        jraph.batch_np(list(each_by_hand(graphs))),
        Graph(SPACE.node_space, SPACE.edge_space, 2, 4),
    )
    with pytest.raises(ValueError, match="has 3 nodes, but max_nodes is 2"):
        from_jraph(small.expand(24), batched)
    cut = jax.jit(lambda given: from_jraph(small.expand(24), given))(batched)
    assert cut.overflow.tolist() == (graphs.num_nodes > 2).ravel().tolist()
    with pytest.raises(ValueError, match="has 3 nodes, but max_nodes is 2"):
        to_jraph(cut)
    with pytest.raises(ValueError, match="has 24 graphs, but the space holds 1"):
        from_jraph(SPACE, batched)
    with pytest.raises(ValueError, match="has 24 graphs and padding, but the space holds 23"):
        from_jraph(SPACE.expand(23), jraph.pad_with_graphs(batched, 99, 99, 25), padded=True)


@pytest.mark.slow
def test_a_jraph_network_consumes_a_batch_of_observations_under_jit():
    env = jaxenv.make_vec("PassOrdering-v0", 5)
    space, weights = env.single_observation_space, np.random.default_rng(0)
    nodes_in, edges_in = space.node_space.flat_size, space.edge_space.flat_size
    edge_weights = weights.normal(size=(edges_in + 2 * nodes_in + 1, 4)).astype(np.float32)
    node_weights = weights.normal(size=(nodes_in + 2 * 4 + 1, 3)).astype(np.float32)
    network = jraph.GraphNetwork(
        jraph.concatenated_args(lambda x: jnp.tanh(x @ edge_weights)),
        jraph.concatenated_args(lambda x: jnp.tanh(x @ node_weights)),
        lambda nodes, edges, _: jnp.concatenate([nodes, edges], axis=-1),
    )

    def summaries(graphs):
        nodes, edges = space.node_space.flatten(graphs.nodes), space.edge_space.flatten(graphs.edges)
        return network(
            graphs._replace(nodes=nodes, edges=edges, globals=jnp.ones((len(graphs.n_node), 1)))
        ).globals

    @jax.jit
    def observe_and_summarise(key):
        obs = env.reset(key)[1].obs
        return obs, summaries(to_jraph(obs))

    obs, found = jax.device_get(observe_and_summarise(key()))
    assert len(set(obs.num_nodes)) > 1
    unpadded = jraph.batch_np(list(each_by_hand(obs)))
    assert_allclose(found[:-1], jax.jit(summaries)(unpadded), rtol=1e-5, atol=1e-4)


def edges_of(lists):
    return sorted(zip(lists["senders"], lists["receivers"], lists["edges"], strict=True))


def test_a_batch_goes_to_networkx_and_back(graphs):
    converted = to_networkx(SPACE, graphs)
    assert [[len(graph) for graph in row] for row in converted] == graphs.num_nodes.tolist()
    assert [[graph.number_of_edges() for graph in row] for row in converted] == graphs.num_edges.tolist()
    assert_allclose(
        [[graph.size("weight") for graph in row] for row in converted], graphs.edges.sum(-1), 1e-6
    )
    back = from_networkx(SPACE, converted)
    assert_same(back.nodes, graphs.nodes)
    assert list(map(edges_of, SPACE.decode(back)[0])) == list(map(edges_of, SPACE.decode(graphs)[0]))


def test_an_undirected_graph_with_labels_becomes_its_adjacency_matrix():
    club = nx.relabel_nodes(nx.karate_club_graph(), lambda node: f"member {33 - node}")
    club.add_edge("member 3", "member 3")
    space = Graph(NamedDiscrete(["Mr. Hi", "Officer"]), Box(0, 9, ()), 40, 200)
    value = jax.device_get(from_networkx(space, club, node_attribute="club"))
    matrix = np.zeros((34, 34))
    np.add.at(matrix, (value.senders, value.receivers), value.edges)
    assert (matrix == nx.to_numpy_array(club)).all()
    assert space.decode(value)["nodes"] == [name for _, name in club.nodes("club")]


def test_any_name_can_be_an_attribute():
    space = Graph(Text(4), Dict(key=Text(2)), 2, 2)
    lists = {
        "nodes": ["é", "b"],
        "edges": [{"key": "x"}, {"key": "x"}],
        "senders": [0, 0],
        "receivers": [1, 1],
    }
    graph = to_networkx(space, space.encode(lists), node_attribute="label")
    assert list(graph.nodes("label")) == [(0, "é"), (1, "b")]
    assert list(graph.edges(data=True)) == [(0, 1, {"key": "x"})] * 2


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (
            lambda: from_networkx(SPACE, nx.path_graph(2)),
            ValueError,
            "node 0 of graph has no attribute 'kind'",
        ),
        (lambda: from_networkx(SPACE, [{}]), TypeError, r"graph\[0\] must be a networkx graph"),
        (lambda: from_networkx(nx.Graph(), SPACE), TypeError, "takes a spaces.Graph first"),
        (lambda: to_jraph({"web": SPACE.zeros()}), TypeError, r"got a dict. Pass its part \['web'\]"),
        (
            lambda: to_networkx(Dict(web=SPACE), {}),
            TypeError,
            r"got the space Dict.* Pass its part \['web'\]",
        ),
        (
            lambda: from_networkx(Graph(Discrete(1), Box(2, 3, ()), 2, 2), nx.path_graph(2)),
            ValueError,
            r"'weight' of edge \(0, 1\) of graph is outside",
        ),
        (lambda: from_jraph(SPACE, SPACE.zeros()), TypeError, "takes a jraph.GraphsTuple"),
    ],
)
def test_bad_arguments_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_a_networkx_graph_past_a_capacity_is_refused_with_both_sizes():
    assert from_networkx(Graph(Discrete(1), Discrete(1), 3, 6), nx.cycle_graph(3)).num_edges == 6
    with pytest.raises(ValueError, match="both ways, has 6 edges, but max_edges is 5"):
        from_networkx(Graph(Discrete(1), None, 3, 5), nx.cycle_graph(3))


def test_a_missing_library_gives_the_install_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "jraph", None)
    with pytest.raises(ModuleNotFoundError, match=r'pip install "jaxenv\[graphs\]"'):
        to_jraph(SPACE.zeros())
