"""Values whose size varies within a fixed capacity.

Real entries come first and padding is zeros. A count is never cut to the capacity: where it is larger, the
value has overflowed, and still tells how much there was.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxenv._util._strictness import lenient


class SequenceValue(NamedTuple):
    """A value of a `Sequence`."""

    values: Any  # like an element, with (max_length,) in front of each array
    length: Any  # int32 ()

    @property
    def mask(self) -> Array:
        """bool (max_length,): which places are in use."""
        return in_use(self.values, self.length)

    @property
    def overflow(self) -> Array:
        """bool (): this value, or one inside it, had more than its capacity."""
        return _overflows(self.values, self.length)


class TextValue(NamedTuple):
    """A value of a `Text`."""

    bytes: Any  # uint8 (max_length,): UTF-8
    length: Any  # int32 (): in bytes

    @property
    def mask(self) -> Array:
        """bool (max_length,): which bytes are in use."""
        return in_use(self.bytes, self.length)

    @property
    def overflow(self) -> Array:
        """bool (): the text had more bytes than its capacity."""
        return _overflows(self.bytes, self.length)


class GraphValue(NamedTuple):
    """A value of a `Graph`. Edge `i` runs from node `senders[i]` to node `receivers[i]`."""

    nodes: Any  # like a node's features, with (max_nodes,) in front of each array
    edges: Any  # like an edge's, with (max_edges,) in front; None if edges have no features
    senders: Any  # int32 (max_edges,)
    receivers: Any  # int32 (max_edges,)
    num_nodes: Any  # int32 ()
    num_edges: Any  # int32 ()

    @property
    def node_mask(self) -> Array:
        """bool (max_nodes,): which nodes are in use."""
        return in_use(self.nodes, self.num_nodes)

    @property
    def edge_mask(self) -> Array:
        """bool (max_edges,): which edges are in use."""
        return in_use(self.senders, self.num_edges)

    @property
    def overflow(self) -> Array:
        """bool (): this graph, or a value inside it, had more than its capacity."""
        return _overflows(self.nodes, self.num_nodes) | _overflows((self.senders, self.edges), self.num_edges)


VALUE_TYPES = (SequenceValue, TextValue, GraphValue)


def capacity_of(entries: Any, count: Any) -> int:
    return jax.tree.leaves(entries)[0].shape[jnp.ndim(count)]


@lenient
def in_use(entries: Any, count: Any) -> Array:
    return jnp.arange(capacity_of(entries, count), dtype=jnp.int32) < jnp.asarray(count)[..., None]


def _overflows(entries: Any, count: Any) -> Array:
    found, mask = jnp.asarray(count) > capacity_of(entries, count), in_use(entries, count)
    for part in jax.tree.leaves(entries, is_leaf=lambda part: isinstance(part, VALUE_TYPES)):
        if isinstance(part, VALUE_TYPES):
            found |= (part.overflow.reshape(*mask.shape, -1).any(-1) & mask).any(-1)
    return found
