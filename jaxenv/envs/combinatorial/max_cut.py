"""Split a graph's nodes into two sides, so that the edges between the sides weigh as much as possible. A
random graph has from `min_nodes` to `max_nodes` nodes, uniformly, and the number of edges that comes nearest
to `mean_degree`, chosen among all pairs alike: the Erdős-Rényi model G(n, m). For your own, give `graph`: a
networkx graph, a list of edges `(u, v)` or `(u, v, weight)`, or a list of such graphs. A networkx graph's
nodes are numbered in its own order, and an edge's "weight" is 1 by default. In a list of edges, whole numbers
are node numbers, so a list that counts from 1 has a node 0 with no edges. Other labels are numbered as they
first appear. An array has a row for each edge. Leave out a Gset file's header, which is refused. Weights
may be negative, and up to 1e30 in size. As in networkx's `cut_size` between two sets, parallel edges all
count and directions are ignored; loops are in no cut, and are left out.

Observation: The view "graph" is a Graph whose nodes have a `side`, at first 0, and whose edges have a
    `weight` and the flag `is_cut`. Edge i is there in both directions, as 2i and 2i + 1. The view "nodes" is
    a Sequence of each node's `side`, and the `gain` in weight from moving it. In both views, your own weights
    are divided by the largest of their sizes. `info` has `cut_weight`, `num_nodes` and `instance`.
Actions: A node's number moves it to the other side, or back. The last action stops. `action_mask` marks that
    and the nodes that exist; a padded node does nothing but use up a step.
Reward: The change in the cut's weight, in the units of your own weights, so the return is the weight of the
    last cut.
End: On the action that stops. The time limit is twice the capacity for nodes.
Picture: The sides are blue and yellow. Edges in the cut are red, or purple if their weight is negative.
Reference: networkx's `cut_size`, with `weight="weight"`.
Differences: Weights and their sums are float32. Random graphs come from a keyed shuffle of the pairs of
    nodes, so no seed gives those of networkx's `gnm_random_graph`.
"""

from dataclasses import KW_ONLY
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import MultiViewEnv, Outcome, View, param, random, spaces, static
from jaxenv.envs.combinatorial import _drawing, _instances, _random_graph
from jaxenv.envs.combinatorial._given_graphs import MOST_EDGES, MOST_NODES, Graphs, as_graphs
from jaxenv.envs.combinatorial._sums import sum_by_node
from jaxenv.ops import compiled_apart
from jaxenv.validate import require, require_finite, require_within, require_zeros_from

_FLAG = spaces.Discrete(2)
_NODE = spaces.Dict(side=_FLAG)
_EDGE = spaces.Dict(weight=spaces.Box(-1, 1, ()), is_cut=_FLAG)
_NODE_WITH_GAIN = spaces.Dict(side=_FLAG, gain=spaces.Box(-np.inf, np.inf, ()))
_WEIGHTS = ("unit", "uniform", "signed")


class MaxCutState(NamedTuple):
    """Entries past the last node or edge are zeros."""

    sides: Array  # bool (max_nodes,): the nodes on side 1
    senders: Array  # int32 (max_edges,): one end of each edge
    receivers: Array  # int32 (max_edges,): its other end, another node
    weights: Array  # float32 (max_edges,): in the reward's units
    num_nodes: Array  # int32 ()
    num_edges: Array  # int32 (): each counted once
    instance: Array  # int32 (): which of your own graphs this is, or 0


class MaxCut(MultiViewEnv):
    """Move nodes from side to side, and stop at a heavy cut."""

    _: KW_ONLY
    view: Any = static("graph")  # "graph", "nodes", or a list of them
    graph: Any = None  # your own graph, in place of random ones
    max_nodes: int | None = static(None, at_least=1, at_most=MOST_NODES)  # by default 20, or as needed
    max_edges: int | None = static(None, at_least=1, at_most=MOST_EDGES)  # undirected; by default as needed
    min_nodes: int | None = param(None, at_least=1)  # of random graphs; by default half of `max_nodes`
    mean_degree: float = static(4.0, at_least=0, at_most=MOST_NODES)  # of random graphs, where it fits
    weights: str = static("unit", choices=_WEIGHTS)  # of random graphs: 1, from 0 to 1, or either 1 or -1

    render_fps = 3

    def _check_arguments(self, arguments: dict[str, Any]) -> None:
        if arguments["graph"] is not None:
            arguments["graph"] = as_graphs(arguments["graph"], arguments["max_nodes"], arguments["max_edges"])

    def __post_init__(self) -> None:
        if self.graph is None:
            _instances.require_size_range(
                "MaxCut.min_nodes", self.min_nodes, "max_nodes", self._node_capacity
            )
            self._edge_capacity  # noqa: B018 (raises if the edges do not fit)
        else:
            _instances.refuse_unused(self, "graph", "min_nodes", "mean_degree", "weights")

    @property
    def action_space(self) -> spaces.Discrete:
        return spaces.Discrete(self._node_capacity + 1)

    @property
    def max_episode_steps(self) -> int:
        return 2 * self._node_capacity

    @property
    def views(self) -> tuple[View, ...]:
        nodes = self._node_capacity
        return (
            View("graph", self._as_graph, spaces.Graph(_NODE, _EDGE, nodes, 2 * self._edge_capacity)),
            View("nodes", self._as_sequence, spaces.Sequence(_NODE_WITH_GAIN, nodes, min_length=1)),
            View("action_mask", _legal_actions, spaces.Box(False, True, (nodes + 1,), bool)),
        )

    @property
    def info_space(self) -> spaces.Dict:
        return spaces.Dict(
            cut_weight=spaces.Box(-np.inf, np.inf, ()),
            num_nodes=spaces.Box(1, self._node_capacity, (), np.int32),
            instance=spaces.Discrete(_instances.count_rows(self.graph)),
        )

    def initial(self, key: Array) -> MaxCutState:
        if self.graph is None:
            return MaxCutState._make([*self._draw_graph(key), jnp.int32(0)])
        instance, graph = _instances.draw_row(key, self.graph)
        return MaxCutState._make([*graph, instance])

    def transition(self, key: Array, state: MaxCutState, action: Array) -> tuple[MaxCutState, Outcome]:
        moved = jnp.where(action < state.num_nodes, action, -1)
        touched = (state.senders == moved) | (state.receivers == moved)
        gain = jnp.sum(jnp.where(touched, _gain_by_edge(state, state.weights), 0))
        sides = state.sides ^ (jnp.arange(self._node_capacity, dtype=jnp.int32) == moved)
        return state._replace(sides=sides), Outcome(gain, action == self._node_capacity)

    def info(self, state: MaxCutState) -> dict[str, Array]:
        cut_weight = jnp.sum(jnp.where(_is_cut(state), state.weights, 0))
        return {"cut_weight": cut_weight, "num_nodes": state.num_nodes, "instance": state.instance}

    def validate_state(self, state: MaxCutState) -> None:
        require_finite(state)
        require_within(state, num_nodes=(1, self._node_capacity), num_edges=(0, self._edge_capacity))
        require_within(state, senders=(0, state.num_nodes - 1), receivers=(0, state.num_nodes - 1))
        require_within(state, instance=(0, _instances.count_rows(self.graph) - 1))
        if self.graph is None:  # these are observed as they are
            require_within(state, weights=(-1, 1))
        require_zeros_from(state, "num_nodes", "sides")
        require_zeros_from(state, "num_edges", "senders", "receivers", "weights")
        require(
            (state.senders != state.receivers)[: state.num_edges], "an edge must join two different nodes"
        )

    def render(self, state: MaxCutState) -> Array:
        edges = state.senders, state.receivers, self._observed_weights(state), state.num_edges
        return _drawing.cut(state.sides, state.num_nodes, *edges)

    @property
    def _node_capacity(self) -> int:
        if self.graph is not None:
            return self.graph.sides.shape[-1]
        return self.max_nodes or _instances.DEFAULT_CAPACITY

    @property
    def _edge_capacity(self) -> int:
        if self.graph is not None:
            return self.graph.weights.shape[-1]
        name = f"MaxCut's random graph of {self._node_capacity:,} nodes and mean_degree {self.mean_degree:g}"
        return _instances.capacity_for(name, self._edge_counts, 0, "edges", self.max_edges, MOST_EDGES)

    @property
    def _edge_counts(self) -> np.ndarray:
        return _random_graph.edge_counts(self._node_capacity, self.mean_degree)

    def _draw_graph(self, key: Array) -> Graphs:
        slots = self._edge_capacity
        num_nodes = _instances.draw_size(key, self.min_nodes, self._node_capacity)
        num_edges = jnp.asarray(self._edge_counts)[num_nodes]
        ends = _random_graph.draw_pairs(random.fold_in(key, 0), num_nodes, slots)
        weights = _draw_weights(random.fold_in(key, 1), self.weights, slots)
        exists = jnp.arange(slots, dtype=jnp.int32) < num_edges
        senders, receivers, weights = (jnp.where(exists, each, 0) for each in (*ends, weights))
        return Graphs(jnp.zeros(self._node_capacity, bool), senders, receivers, weights, num_nodes, num_edges)

    def _observed_weights(self, state: MaxCutState) -> Array:
        if self.graph is None:
            return state.weights
        largest = jnp.max(jnp.abs(state.weights))
        # A compiled division can round a number over itself to more than 1.
        return jnp.clip(state.weights / jnp.where(largest > 0, largest, 1), -1, 1)

    def _as_graph(self, state: MaxCutState) -> spaces.GraphValue:
        weights, is_cut = self._observed_weights(state), jnp.int32(_is_cut(state))
        return spaces.GraphValue(
            nodes={"side": jnp.int32(state.sides)},
            edges={"weight": _in_turns(weights, weights), "is_cut": _in_turns(is_cut, is_cut)},
            senders=_in_turns(state.senders, state.receivers),
            receivers=_in_turns(state.receivers, state.senders),
            num_nodes=state.num_nodes,
            num_edges=2 * state.num_edges,
        )

    def _as_sequence(self, state: MaxCutState) -> spaces.SequenceValue:
        by_edge = _gain_by_edge(state, self._observed_weights(state))
        gain = sum_by_node(by_edge, state.senders, state.receivers, self._node_capacity)
        return spaces.SequenceValue({"side": jnp.int32(state.sides), "gain": gain}, state.num_nodes)


def _draw_weights(key: Array, kind: str, count: int) -> Array:
    if kind == "unit":
        return jnp.ones(count, jnp.float32)
    if kind == "uniform":
        return random.uniform(key, (count,))
    return jnp.where(random.bernoulli(key, 0.5, (count,)), jnp.float32(1), jnp.float32(-1))


def _is_cut(state: MaxCutState) -> Array:
    return _ends_differ(state.sides, state.senders, state.receivers)


@compiled_apart  # or else the look-ups are done again for each direction of an edge, in a slow loop
def _ends_differ(sides: Array, senders: Array, receivers: Array) -> Array:
    at_sender, at_receiver = (
        sides.at[ends].get(mode="clip", wrap_negative_indices=False) for ends in (senders, receivers)
    )
    return at_sender != at_receiver


def _gain_by_edge(state: MaxCutState, weights: Array) -> Array:
    """What each edge adds to the cut if one of its ends moves."""
    return jnp.where(_is_cut(state), -weights, weights)


def _legal_actions(state: MaxCutState) -> Array:
    actions = jnp.arange(len(state.sides) + 1, dtype=jnp.int32)
    return (actions < state.num_nodes) | (actions == len(state.sides))


def _in_turns(even: Array, odd: Array) -> Array:
    return jnp.stack([even, odd], axis=-1).ravel()
