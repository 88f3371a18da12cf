"""Directed graphs of varying size."""

from collections.abc import Mapping
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv._util._messages import describe, part_hint
from jaxenv._util._trees import is_concrete
from jaxenv.spaces._base import Space
from jaxenv.spaces._box import Box
from jaxenv.spaces._padded import PaddedSpace, Slots, as_capacity, require_entry_space
from jaxenv.spaces._values import GraphValue

_ENDS = ("senders", "receivers")


class Graph(PaddedSpace):
    """Directed multigraphs with features on nodes and edges, as `GraphValue`s. `edge_space` may be None.

    `encode` takes a dict of the lists `nodes`, `edges`, `senders` and `receivers`, and `decode` gives one.
    """

    _value = GraphValue

    def __init__(self, node_space: Space, edge_space: Space | None, max_nodes: int, max_edges: int) -> None:
        max_nodes, max_edges = as_capacity("max_nodes", max_nodes), as_capacity("max_edges", max_edges)
        nodes = {"nodes": require_entry_space("node_space", node_space)}
        edges: dict[str, Space] = dict.fromkeys(_ENDS, Box(0, max_nodes - 1, (), np.int32))
        if edge_space is not None:
            edges["edges"] = require_entry_space("edge_space", edge_space)
        super().__init__(
            Slots("nodes", nodes, "num_nodes", "max_nodes", max_nodes),
            Slots("edges", edges, "num_edges", "max_edges", max_edges),
        )

    @property
    def node_space(self) -> Space:
        return self._slots[0].fields["nodes"]

    @property
    def edge_space(self) -> Space | None:
        return self._slots[1].fields.get("edges")

    @property
    def max_nodes(self) -> int:
        return self._slots[0].capacity

    @property
    def max_edges(self) -> int:
        return self._slots[1].capacity

    def sample(self, key: Array) -> GraphValue:
        """Uniform numbers of nodes and edges, with each end of an edge uniform among the nodes."""
        return self._canonical(_with_ends_in_range(super().sample(key)))

    def pad(
        self,
        nodes: Any,
        edges: Any,
        senders: Any,
        receivers: Any,
        num_nodes: Any = None,
        num_edges: Any = None,
    ) -> GraphValue:
        """The first `num_nodes` nodes and `num_edges` edges, by default all, with zeros up to the capacities.

        A count past its capacity is an error, or, where it is traced, sets the result's `overflow`.
        """
        given = GraphValue(nodes, edges, senders, receivers, num_nodes, num_edges)
        self._unpacked(given, "the graph")
        graph = self._pad(**given._asdict())
        require_ends(graph, "the graph")
        return graph

    def _arguments(self) -> str:
        return f"{self.node_space}, {self.edge_space}, {self.max_nodes}, {self.max_edges}"

    def _sample_field(self, field: str, key: Array, so_far: dict[str, Any]) -> Any:
        if field in _ENDS:
            return self._draw(field, key, 0, so_far["num_nodes"][..., None])
        return super()._sample_field(field, key, so_far)

    def _is_well_formed(self, x: GraphValue) -> Array:
        return jnp.all((jnp.maximum(x.senders, x.receivers) < x.num_nodes[..., None]) | ~x.edge_mask)

    def _clip(self, x: Any) -> GraphValue:
        return super()._clip(_with_ends_in_range(x))

    def _encode_one(self, data: Any, name: str) -> GraphValue:
        wanted = [field for field in GraphValue._fields[:4] if field in self._arrays]
        if not isinstance(data, Mapping):
            raise TypeError(
                f"{name} must be a dict of the lists {wanted}, got {describe(data)}. For other libraries' "
                "graphs, see jaxenv.interop."
            )
        if set(data) != set(wanted):
            raise ValueError(f"{name} must have the keys {wanted}, got {list(data)}")
        graph = self._encode_lists(data, name, lambda field: f"{name}[{field!r}]")
        require_ends(graph, name)
        return graph

    def _decode_one(self, fields: dict[str, Any]) -> dict[str, list[Any]]:
        return fields


def require_graph_space(space: Any, usage: str) -> Graph:
    if not isinstance(space, Graph):
        raise TypeError(
            f"{usage} takes a spaces.Graph first, got {describe(space)}.{part_hint(space, Graph)}"
        )
    return space


def _with_ends_in_range(graph: GraphValue) -> GraphValue:
    last = graph.num_nodes[..., None] - 1
    return graph._replace(
        senders=jnp.minimum(graph.senders, last),
        receivers=jnp.minimum(graph.receivers, last),
        num_edges=jnp.where(graph.num_nodes > 0, graph.num_edges, 0),
    )


def require_ends(graph: GraphValue, name: str) -> None:
    """Raises if an edge that is known on the host ends at no node."""
    parts = graph.senders, graph.receivers, graph.num_nodes, graph.num_edges
    if not is_concrete(parts):
        return
    *ends, nodes, edges = map(np.asarray, parts)
    for end in ends:
        loose = ((end < 0) | (end >= nodes[..., None])) & (np.arange(end.shape[-1]) < edges[..., None])
        if loose.any():
            at = tuple(np.argwhere(loose)[0])
            raise ValueError(
                f"{name} has {nodes[at[:-1]]:,} nodes, but edge {at[-1]} has an end at {end[at]}"
            )
