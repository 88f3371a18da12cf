"""Networks for graphs and sequences. They take any leading batch axes, and never read padding."""

from collections.abc import Callable
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import spaces

from ._weights import uniform

_WIDTH = 16
_ROUNDS = 3
_FREQUENCIES = np.float32(0.25) ** np.arange(4, dtype=np.float32)


class Encoded(NamedTuple):
    summary: Array  # (..., features): of the whole
    members: Array  # (..., capacity, width): of each node or element; zeros for padding


def encode_graph(graph: spaces.GraphValue, nodes: Array, edges: Array | None) -> Encoded:
    """Message passing along edges and against them, given each node's and edge's features as vectors."""
    used = graph.edge_mask[..., None]
    edges = jnp.ones(used.shape, jnp.float32) if edges is None else jnp.where(used, edges, 0)
    senders, receivers = (jnp.where(graph.edge_mask, end, 0) for end in (graph.senders, graph.receivers))
    gates = [jnp.where(used, _linear(edges, use_bias=True), 0) for _ in range(2)]

    def heard(x: Array) -> Array:
        mean = x.sum(-2) / jnp.maximum(graph.num_nodes, 1).astype(jnp.float32)[..., None]
        along = _add_messages(_linear(x), _linear(x), gates[0], senders, receivers)
        return _add_messages(along, _linear(x), gates[1], receivers, senders) + _to_all(mean)

    return _refine(nodes, graph.node_mask, heard)


def encode_sequence(elements: Array, mask: Array) -> Encoded:
    """Each element, as a vector, sees its position and the elements beside it."""
    angles = np.arange(mask.shape[-1], dtype=np.float32)[:, None] * _FREQUENCIES
    waves = np.concatenate([np.sin(angles), np.cos(angles)], axis=-1)
    positions = jnp.broadcast_to(waves, (*mask.shape, waves.shape[-1]))

    def heard(x: Array) -> Array:
        padded = jnp.pad(x, [(0, 0)] * (x.ndim - 2) + [(1, 1), (0, 0)])
        near = _linear(x) + _linear(padded[..., :-2, :]) + _linear(padded[..., 2:, :])
        # With no edges to carry it, a maximum lets all hear of one element, which a mean would drown.
        return near + _to_all(x.max(-2, initial=0))

    return _refine(jnp.concatenate([elements, positions], axis=-1), mask, heard)


def _refine(features: Array, mask: Array, heard: Callable[[Array], Array]) -> Encoded:
    """Rounds in which each member hears from itself, its neighbours and the whole."""
    used = mask[..., None]
    count = used.sum(-2, dtype=jnp.float32)
    x = jnp.where(used, _linear(jnp.where(used, features, 0), gain=2), 0)
    for _ in range(_ROUNDS):
        x = jnp.where(used, x + nn.relu(heard(x)), 0)
    # A sum notices one member among many, and its logarithm keeps to one scale at any size.
    found = jnp.where(used, nn.relu(_linear(x, 2 * _WIDTH, use_bias=True)), 0).sum(-2)
    summary = jnp.log1p(jnp.concatenate([found, count], axis=-1))
    return Encoded(nn.LayerNorm()(summary), x)


def _linear(x: Array, size: int = _WIDTH, gain: float = 1, use_bias: bool = False) -> Array:
    return nn.Dense(size, use_bias, kernel_init=uniform(gain))(x)


def _to_all(whole: Array) -> Array:
    return _linear(whole, use_bias=True)[..., None, :]


def _add_messages(total: Array, x: Array, gates: Array, sources: Array, targets: Array) -> Array:
    """`total` plus, for each node, the gated `x` from the other end of each of its edges."""
    if sources.ndim > 1:
        return jax.vmap(_add_messages)(total, x, gates, sources, targets)
    return total.at[targets].add(x.at[sources].get(mode="clip") * gates, mode="clip")
