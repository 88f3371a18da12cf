"""Networks for graphs and sequences. They take any leading batch axes, and never read padding."""

from collections.abc import Callable
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import spaces

from ._weights import limit

_WIDTH = 32
_ROUNDS = 3
_FREQUENCIES = np.float32(0.25) ** np.arange(4, dtype=np.float32)


class Encoded(NamedTuple):
    summary: Array  # (..., features): of the whole
    members: Array  # (..., capacity, width): of each node or element; zeros for padding


def encode_graph(graph: spaces.GraphValue, nodes: Array, edges: Array | None) -> Encoded:
    """Message passing along edges and against them, given each node's and edge's features as vectors."""
    used = graph.edge_mask[..., None]
    edges = jnp.ones(used.shape, jnp.float32) if edges is None else edges
    gates = jnp.where(used, nn.Dense(2 * _WIDTH, kernel_init=limit())(jnp.where(used, edges, 0)), 0)
    along, against = jnp.split(gates, 2, axis=-1)
    senders, receivers = (jnp.where(graph.edge_mask, end, 0) for end in (graph.senders, graph.receivers))

    def neighbours(x: Array) -> list[Array]:
        return [_messages(x, along, senders, receivers), _messages(x, against, receivers, senders)]

    return _refine(nodes, graph.node_mask, neighbours)


def encode_sequence(elements: Array, mask: Array) -> Encoded:
    """Each element, as a vector, sees its position and the elements beside it."""
    angles = np.arange(mask.shape[-1], dtype=np.float32)[:, None] * _FREQUENCIES
    waves = np.concatenate([np.sin(angles), np.cos(angles)], axis=-1)
    positions = jnp.broadcast_to(waves, (*mask.shape, waves.shape[-1]))

    def neighbours(x: Array) -> list[Array]:
        padded = jnp.pad(x, [(0, 0)] * (x.ndim - 2) + [(1, 1), (0, 0)])
        return [padded[..., :-2, :], padded[..., 2:, :]]

    return _refine(jnp.concatenate([elements, positions], axis=-1), mask, neighbours)


def _refine(features: Array, mask: Array, neighbours: Callable[[Array], list[Array]]) -> Encoded:
    """Rounds in which each member hears from its neighbours, and of the whole."""
    used = mask[..., None]
    x = jnp.where(used, nn.Dense(_WIDTH, kernel_init=limit(2))(jnp.where(used, features, 0)), 0)
    count = used.sum(-2, dtype=jnp.float32)
    for _ in range(_ROUNDS):
        near = nn.Dense(_WIDTH, kernel_init=limit())(jnp.concatenate([x, *neighbours(x)], axis=-1))
        whole = nn.Dense(_WIDTH, use_bias=False, kernel_init=limit())(x.sum(-2) / jnp.maximum(count, 1))
        x = jnp.where(used, x + nn.relu(near + whole[..., None, :]), 0)
    # A sum notices one member among many, and its logarithm keeps to one scale at any size.
    found = jnp.where(used, nn.relu(nn.Dense(_WIDTH, kernel_init=limit())(x)), 0).sum(-2)
    return Encoded(jnp.concatenate([jnp.log1p(found), jnp.log1p(count)], axis=-1), x)


def _messages(x: Array, gates: Array, sources: Array, targets: Array) -> Array:
    """For each node, the sum over its edges of the gated features at their other end."""
    if sources.ndim > 1:
        return jax.vmap(_messages)(x, gates, sources, targets)
    return jnp.zeros_like(x).at[targets].add(x.at[sources].get(mode="clip") * gates, mode="clip")
