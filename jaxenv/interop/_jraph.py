"""Graph values as jraph's `GraphsTuple`, in which the graphs of a batch lie end to end."""

import math
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxenv._util import _compat, _sharding
from jaxenv._util._extras import require
from jaxenv._util._messages import describe, part_hint
from jaxenv._util._strictness import lenient
from jaxenv._util._trees import is_concrete
from jaxenv.spaces import Graph, GraphValue
from jaxenv.spaces._graph import require_graph_space
from jaxenv.spaces._padded import require_capacity


@lenient
def to_jraph(graph: GraphValue) -> Any:
    """A `GraphsTuple` of one graph, or of a batch in row-major order, and then one graph of padding.

    The padding is that of `jraph.pad_with_graphs`, so jraph's masks and `unpad_with_graphs` apply. It works
    under `jit`, where a graph that has overflowed gives what it holds: read its `overflow` first.
    """
    jraph = require("jraph", "graphs")
    if not isinstance(graph, GraphValue):
        hint = part_hint(graph, GraphValue)
        raise TypeError(f"to_jraph(graph) takes a value of a Graph space, got {describe(graph)}.{hint}")
    graph = jax.tree.map(_whole, graph)
    batch_axes, lanes = jnp.ndim(graph.num_nodes), math.prod(jnp.shape(graph.num_nodes))
    graph = jax.tree.map(lambda leaf: jnp.reshape(leaf, (lanes, *jnp.shape(leaf)[batch_axes:])), graph)
    max_nodes, max_edges = graph.node_mask.shape[1], graph.edge_mask.shape[1]
    require_capacity("the graph", graph.num_nodes, "nodes", "max_nodes", max_nodes)
    require_capacity("the graph", graph.num_edges, "edges", "max_edges", max_edges)
    n_node, n_edge = jnp.minimum(graph.num_nodes, max_nodes), jnp.minimum(graph.num_edges, max_edges)
    # The padding graph must have a node, even when every graph is full.
    all_nodes, all_edges, used_nodes = lanes * max_nodes + 1, lanes * max_edges, n_node.sum(dtype=jnp.int32)
    senders, receivers = (
        _end_to_end(jnp.minimum(end, n_node[:, None] - 1) + _starts(n_node), n_edge, all_edges, used_nodes)
        for end in (graph.senders, graph.receivers)
    )
    return jraph.GraphsTuple(
        nodes=_end_to_end(graph.nodes, n_node, all_nodes),
        edges=_end_to_end(graph.edges, n_edge, all_edges),
        senders=senders,
        receivers=receivers,
        globals=None,
        n_node=jnp.append(n_node, all_nodes - used_nodes),
        n_edge=jnp.append(n_edge, all_edges - n_edge.sum(dtype=jnp.int32)),
    )


@lenient
def from_jraph(space: Graph, graphs: Any, *, padded: bool = False) -> GraphValue:
    """The value of `space` in a `GraphsTuple`, which has one graph for each of the space's lanes.

    `padded` says that graphs of padding follow, as `to_jraph` and `jraph.pad_with_graphs` leave them.
    `globals` are not taken. A graph past a capacity is an error, or, under `jit`, sets `overflow`.
    """
    jraph, space = require("jraph", "graphs"), require_graph_space(space, "from_jraph(space, graphs)")
    if not isinstance(graphs, jraph.GraphsTuple):
        raise TypeError(f"from_jraph(space, graphs) takes a jraph.GraphsTuple, got {describe(graphs)}")
    lanes, real = math.prod(space.batch_shape), len(graphs.n_node)
    if padded and is_concrete(graphs.n_node):
        with jax.ensure_compile_time_eval():
            real -= int(jraph.get_number_of_padding_with_graphs_graphs(graphs))
    elif padded:
        real = min(real - 1, lanes)
    if real != lanes:
        raise ValueError(
            f"the GraphsTuple has {real:,} graphs{' and padding' * padded}, but the space holds {lanes:,}. "
            "Give space.expand(n) for n graphs, and padded=True if graphs of padding follow them."
        )
    n_node, n_edge = graphs.n_node[:lanes], graphs.n_edge[:lanes]

    def by_lane(rows: Any, counts: Any, capacity: int) -> Any:
        places = _starts(counts) + jnp.arange(capacity)

        def take(leaf: Any) -> Array:
            leaf = leaf if len(leaf) else jnp.zeros((1, *leaf.shape[1:]), leaf.dtype)
            taken = jnp.take(leaf, places, axis=0, mode="clip")
            return taken.reshape(*space.batch_shape, *taken.shape[1:])

        return jax.tree.map(take, rows)

    first_node = _starts(n_node).reshape(*space.batch_shape, 1)
    no_edges = jnp.zeros(0, jnp.int32)
    senders, receivers = (
        by_lane(no_edges if end is None else end, n_edge, space.max_edges) - first_node
        for end in (graphs.senders, graphs.receivers)
    )
    nodes, edges = (
        by_lane(graphs.nodes, n_node, space.max_nodes),
        by_lane(graphs.edges, n_edge, space.max_edges),
    )
    counts = (count.reshape(space.batch_shape) for count in (n_node, n_edge))
    return space.pad(nodes, edges, senders, receivers, *counts)


def _whole(leaf: Any) -> Any:
    """`leaf` on every device of an explicit mesh: rows that lie end to end do not divide by lane."""
    sharding = _sharding.typed(leaf, jnp.ndim(leaf))
    return leaf if sharding is None else _compat.reshard(leaf, sharding.update(spec=jax.P()))


def _starts(counts: Any) -> Array:
    """int32 (lanes, 1): where each lane's rows begin."""
    counts = jnp.asarray(counts, jnp.int32)
    return (jnp.cumsum(counts, dtype=jnp.int32) - counts)[:, None]


def _end_to_end(entries: Any, counts: Array, size: int, fill: Any = 0) -> Any:
    """The first `counts` entries of each lane, one after another, and then `fill` up to `size`."""

    def joined(leaf: Array) -> Array:
        within = jnp.arange(leaf.shape[1], dtype=jnp.int32)
        places = jnp.where(within < counts[:, None], _starts(counts) + within, size)
        return jnp.full((size, *leaf.shape[2:]), fill, leaf.dtype).at[places].set(leaf, mode="drop")

    return jax.tree.map(joined, entries)
