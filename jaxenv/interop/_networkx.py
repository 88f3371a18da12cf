"""Graph values as networkx graphs, on the host."""

import functools
from collections.abc import Iterable
from typing import Any

from jaxenv._util._extras import require
from jaxenv._util._messages import describe
from jaxenv.spaces import Dict, Discrete, Graph, GraphValue, Space
from jaxenv.spaces._graph import require_graph_space
from jaxenv.spaces._nesting import each_nested, nested, nested_shape
from jaxenv.spaces._padded import require_capacity


def to_networkx(
    space: Graph, graph: GraphValue, *, node_attribute: str = "features", edge_attribute: str = "weight"
) -> Any:
    """A `MultiDiGraph` with nodes numbered from 0, or nested lists of them for a batch.

    Features are decoded. Those of a `Dict` become an attribute each, and any other goes under the given name.
    """
    networkx, space = require("networkx", "graphs"), require_graph_space(space, "to_networkx(space, graph)")

    def convert(lists: Any) -> Any:
        if isinstance(lists, list):
            return [convert(lane) for lane in lists]
        result = networkx.MultiDiGraph()
        result.add_nodes_from(
            enumerate(_attributes(x, space.node_space, node_attribute) for x in lists["nodes"])
        )
        features = lists.get("edges", [None] * len(lists["senders"]))
        for sender, receiver, x in zip(lists["senders"], lists["receivers"], features, strict=True):
            key = result.add_edge(sender, receiver)
            result.edges[sender, receiver, key].update(_attributes(x, space.edge_space, edge_attribute))
        return result

    return convert(space.decode(graph))


def from_networkx(
    space: Graph, graph: Any, *, node_attribute: str = "features", edge_attribute: str = "weight"
) -> GraphValue:
    """The value of any kind of networkx graph, or a batch from nested lists of them.

    Nodes and edges keep networkx's order. An undirected edge becomes two, one each way; a loop stays one.
    Features are read as `to_networkx` writes them, and a missing "weight" is 1, as in networkx. The space
    `Discrete(1)` needs no attribute.
    """
    space = require_graph_space(space, "from_networkx(space, graph)")
    convert = functools.partial(
        graph_lists, space, node_attribute=node_attribute, edge_attribute=edge_attribute
    )
    space = space if space.batch_shape else space.expand(nested_shape(graph))
    return space.encode(nested(space.batch_shape, each_nested(space.batch_shape, graph, "graph", convert)))


def graph_lists(
    space: Graph, graph: Any, name: str, node_attribute: str = "features", edge_attribute: str = "weight"
) -> dict[str, list[Any]]:
    """One networkx graph as the plain data that `space.encode` takes."""
    if not isinstance(graph, require("networkx", "graphs").Graph):
        raise TypeError(f"{name} must be a networkx graph, got {describe(graph)}")
    numbers = {node: number for number, node in enumerate(graph)}
    edges = list((graph if graph.is_directed() else graph.to_directed(as_view=True)).edges(data=True))
    both_ways = "" if graph.is_directed() else ", with each undirected edge both ways,"
    require_capacity(name, len(numbers), "nodes", "max_nodes", space.max_nodes)
    require_capacity(name + both_ways, len(edges), "edges", "max_edges", space.max_edges)
    nodes = ((f"node {node!r} of {name}", data) for node, data in graph.nodes(data=True))
    lists = {
        "nodes": _features(nodes, space.node_space, node_attribute),
        "senders": [numbers[sender] for sender, _, _ in edges],
        "receivers": [numbers[receiver] for _, receiver, _ in edges],
    }
    if space.edge_space is not None:
        default = {} if space.edge_space == Discrete(1) else {"weight": 1}
        weighted = ((f"edge {(u, v)!r} of {name}", default | data) for u, v, data in edges)
        lists["edges"] = _features(weighted, space.edge_space, edge_attribute)
    return lists


def _attributes(features: Any, space: Space | None, attribute: str) -> dict[str, Any]:
    return {} if space is None else features if isinstance(space, Dict) else {attribute: features}


def _features(owners: Iterable[tuple[str, dict[str, Any]]], space: Space, attribute: str) -> list[Any]:
    def read(owner: str, data: dict[str, Any], name: str, part: Space) -> Any:
        if name not in data and part == Discrete(1):
            return 0
        if name not in data:
            raise ValueError(
                f"{owner} has no attribute {name!r} for {part}; it has {list(data)}. For no features, "
                "use the space Discrete(1)."
            )
        part._encode(data[name], f"{name!r} of {owner}")  # so that a fault is named in networkx's terms
        return data[name]

    if isinstance(space, Dict):
        return [
            {name: read(owner, data, name, part) for name, part in space.items()} for owner, data in owners
        ]
    return [read(owner, data, attribute, space) for owner, data in owners]
