"""Reading a user's graphs."""

import decimal
import numbers
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxenv.envs.combinatorial._instances import capacity_for, resized, stacked, summary
from jaxenv.ops import is_concrete
from jaxenv.validate import describe

MOST_NODES, MOST_EDGES = 2**15, 2**20
# Within these, the weight of every cut is an ordinary float32.
_LIGHTEST, _HEAVIEST = 1e-30, 1e30
_NUMBERS: Any = (numbers.Real, decimal.Decimal)
_NAME = "MaxCut.graph"
_FORMS = "a networkx graph, a list of edges (u, v) or (u, v, weight), or a list of such graphs"


class Graphs(NamedTuple):
    sides: Any  # bool (instances, node capacity): all false, as an episode starts
    senders: Any  # int32 (instances, edge capacity)
    receivers: Any  # int32 (instances, edge capacity)
    weights: Any  # float32 (instances, edge capacity)
    num_nodes: Any  # int32 (instances,)
    num_edges: Any  # int32 (instances,)

    def _summary(self) -> str:
        return summary(self.num_nodes, "nodes")

    def __repr__(self) -> str:
        return self._summary()


class _Graph(NamedTuple):
    num_nodes: int
    senders: Any
    receivers: Any
    weights: Any


def as_graphs(given: Any, max_nodes: Any, max_edges: Any) -> Graphs:
    """A table of one or several graphs, padded to the capacities. A table is only padded anew."""
    table = given if isinstance(given, Graphs) else _read(given)
    nodes = capacity_for(_NAME, table.num_nodes, table.sides.shape[1], "nodes", max_nodes, MOST_NODES)
    edges = capacity_for(_NAME, table.num_edges, table.weights.shape[1], "edges", max_edges, MOST_EDGES)
    return table._replace(
        sides=np.zeros((len(table.sides), nodes), bool),
        senders=resized(table.senders, edges),
        receivers=resized(table.receivers, edges),
        weights=resized(table.weights, edges),
    )


def _read(given: Any) -> Graphs:
    if isinstance(given, (list, tuple)) and given and _is_a_graph(given[0]):
        graphs = [_read_one(f"{_NAME}[{i}]", each) for i, each in enumerate(given)]
    else:
        graphs = [_read_one(_NAME, given)]
    sizes, senders, receivers, weights = zip(*graphs, strict=True)
    return Graphs(
        np.zeros((len(graphs), max(sizes)), bool),
        stacked(senders),
        stacked(receivers),
        stacked(weights),
        np.array(sizes, np.int32),
        np.array(list(map(len, weights)), np.int32),
    )


def _is_networkx(given: Any) -> bool:
    return isinstance(getattr(given, "nodes", None), Iterable) and callable(getattr(given, "edges", None))


def _is_a_graph(item: Any) -> bool:
    """Tells a graph from an edge. A tuple is an edge, since a node's label may be a tuple too."""
    if isinstance(item, list):
        return bool(item) and isinstance(item[0], (list, tuple, np.ndarray))
    return _is_networkx(item) or getattr(item, "ndim", 0) == 2


def _read_one(name: str, given: Any) -> _Graph:
    if _is_networkx(given):
        edges = list(given.edges(data="weight", default=1))
        number_of: Any = {label: number for number, label in enumerate(given.nodes)}
    else:
        rows = _as_list(name, given)
        edges = [_as_edge(name, row) for row in rows]
        if _starts_with_sizes(rows):
            raise ValueError(
                f"{name} starts with {edges[0][:2]}, which looks like the header of a Gset file: the numbers "
                "of nodes and of edges. Leave it out, or if it is an edge, give it a weight."
            )
        number_of = _numbering(name, [label for edge in edges for label in edge[:2]])
    if not number_of:
        raise ValueError(f"{name} has no nodes. Only a networkx graph can have nodes but no edges.")
    for edge in edges:
        _require_weight(name, edge)
    # A loop is in no cut.
    links = [(number_of[u], number_of[v], weight) for u, v, weight in edges if number_of[u] != number_of[v]]
    senders, receivers, weights = np.array(links, np.float64).reshape(-1, 3).T
    if 0 < (heaviest := np.abs(weights).max(initial=0)) < _LIGHTEST:
        raise ValueError(f"{name} needs a weight of at least {_LIGHTEST:g}, but its largest is {heaviest:g}")
    size = max(number_of.values()) + 1
    return _Graph(size, senders.astype(np.int32), receivers.astype(np.int32), weights.astype(np.float32))


def _as_list(name: str, given: Any) -> list[Any]:
    if isinstance(given, (list, tuple, jax.Array)) and not is_concrete(given):
        raise TypeError(f"{name} cannot be traced. Pass the environment itself through jit or vmap.")
    if isinstance(given, (np.ndarray, jax.Array)) and given.ndim == 2:
        rows = np.asarray(given)
        is_adjacency = len(rows) > 1 and np.array_equal(rows, rows.T) and not rows.diagonal().any()
        if is_adjacency or rows.shape[1] > 3:
            raise ValueError(
                f"{name} must have a row for each edge, but {describe(given)} looks like an adjacency "
                "matrix or an edge index. Give networkx.from_numpy_array(matrix), index.T, or else "
                "rows.tolist()."
            )
        return given.tolist()
    # A view of a networkx graph's edges is a mapping too, but no dict.
    if isinstance(given, (str, bytes, dict)) or hasattr(given, "ndim") or not isinstance(given, Iterable):
        raise TypeError(f"{name} must be {_FORMS}, got {describe(given)}")
    return list(given)


def _as_edge(name: str, edge: Any) -> tuple[Any, Any, Any]:
    parts = edge.tolist() if isinstance(edge, (np.ndarray, jax.Array)) else edge
    if not isinstance(parts, (list, tuple)) or len(parts) not in (2, 3):
        shown = describe(list(parts) if isinstance(parts, tuple) else parts)
        raise ValueError(f"{name} must be {_FORMS}, but has the edge {shown}")
    weight = 1 if len(parts) == 2 or parts[2] is None else parts[2]
    return parts[0], parts[1], weight.get("weight", 1) if isinstance(weight, Mapping) else weight


def _starts_with_sizes(rows: Sequence[Any]) -> bool:
    """Whether the first row is more likely a file's header, (nodes, edges), than an edge."""
    if len(rows) < 2 or len(rows[0]) != 2:
        return False
    try:
        nodes, edges, *ends = (float(label) for row in rows for label in row[:2])
    except (TypeError, ValueError):
        return False
    holds_the_rest = max(ends) <= nodes and max(ends) - min(ends) < nodes
    # Any one of these can be chance, in a small graph.
    signs = edges == len(rows) - 1, edges > nodes, all(len(row) == 3 for row in rows[1:])
    return holds_the_rest and sum(signs) >= 2


def _numbering(name: str, labels: Sequence[Any]) -> dict[Any, int]:
    """Numbers stand for themselves. Other labels are numbered in the order in which they first appear."""
    for label in labels:
        if not isinstance(label, Hashable):
            raise TypeError(f"{name} has the node {describe(label)}, which is no number and no label")
    distinct = dict.fromkeys(labels)
    if not all(isinstance(label, numbers.Real) for label in distinct):
        return {label: number for number, label in enumerate(distinct)}
    for label in distinct:
        if not 0 <= label < MOST_NODES or label != int(label):
            raise ValueError(
                f"{name} has the node {label}, but a list of edges numbers its nodes from 0 to "
                f"{MOST_NODES - 1:,}. A networkx graph can have any labels."
            )
    return {label: int(label) for label in distinct}


def _require_weight(name: str, edge: tuple[Any, Any, Any]) -> None:
    weight = edge[2].item() if getattr(edge[2], "shape", None) == () else edge[2]
    if not isinstance(weight, _NUMBERS):
        raise TypeError(f"{name}: the weight of {edge[:2]} must be a number, got {describe(weight)}")
    if weight != weight or abs(weight) > _HEAVIEST:
        raise ValueError(
            f"{name}: the weight of {edge[:2]} must be finite and at most {_HEAVIEST:g} in size, got {weight}"
        )
