"""The layers of the built-in networks, chosen from an observation space."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import masks, ops, spaces

from ._distributions import policy_size
from ._set_networks import Encoded, encode_graph, encode_sequence
from ._spaces import LARGEST_MAP, is_picture, leaves
from ._weights import uniform, uniform_together

_EMBEDDED = 8  # numbers for each cell of a map


class MLP(nn.Module):
    """Dense layers, each with any layer norm before its activation, and then a linear output."""

    hidden_sizes: Sequence[int]
    outputs: int
    output_gain: float = 1.0
    activation: Callable[[Array], Array] = nn.relu
    layer_norm: bool = False

    @nn.compact
    def __call__(self, x: Array) -> Array:
        sizes = x.shape[-1], *self.hidden_sizes, self.outputs
        *hidden, last = uniform_together(self, sizes, [1] * len(self.hidden_sizes) + [self.output_gain])
        for size, kernel_init in zip(self.hidden_sizes, hidden, strict=True):
            x = nn.Dense(size, kernel_init=kernel_init)(x)
            x = self.activation(nn.LayerNorm()(x) if self.layer_norm else x)
        return nn.Dense(self.outputs, kernel_init=last)(x)


class CNN(nn.Module):
    space: spaces.Box

    @nn.compact
    def __call__(self, picture: Array) -> Array:
        x, shape = picture.astype(jnp.float32), self.space.shape
        if self.space.dtype == np.uint8:
            x = x / jnp.maximum(jnp.max(self.space.high), 1)
        if len(shape) == 2 or (len(shape) == 3 and shape[0] <= LARGEST_MAP < min(shape[1:])):
            x, shape = x[..., None], (*shape, 1)  # grey
        if len(shape) == 4:  # stacked frames become channels
            x = jnp.moveaxis(x, -4, -2)
            x = x.reshape(*x.shape[:-2], -1)
        while max(x.shape[-3:-1]) > LARGEST_MAP:
            x = nn.relu(nn.Conv(16, (4, 4), 2, kernel_init=uniform(math.sqrt(2)))(x))
        x = nn.relu(nn.Conv(16, (3, 3), kernel_init=uniform(math.sqrt(2)), conv_general_dilated=convolve)(x))
        return x.reshape(*x.shape[:-3], -1)


def convolve(x: Array, kernel: Array, *arguments: Any, **options: Any) -> Array:
    """`lax.conv_general_dilated` for a 3 by 3 kernel that keeps the picture's size.

    On CPU it is one matrix product, with which a gradient step takes under a third of the time.
    """

    def by_patches(x: Array, kernel: Array) -> Array:
        padded, (height, width) = jnp.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0))), x.shape[1:3]
        patches = [padded[:, row : row + height, left : left + width] for row, left in np.ndindex(3, 3)]
        return jnp.concatenate(patches, axis=-1) @ kernel.reshape(-1, kernel.shape[-1])

    def directly(x: Array, kernel: Array) -> Array:
        return jax.lax.conv_general_dilated(x, kernel, *arguments, **options)

    return jax.lax.platform_dependent(x, kernel, cpu=by_patches, default=directly)


class Embedding(nn.Module):
    """A few learned numbers for each cell of a map: the sum of those of its codes, along the last axis."""

    space: spaces.MultiDiscrete

    @nn.compact
    def __call__(self, codes: Array) -> Array:
        lanes, counts = codes.shape[: -len(self.space.shape)], self.space.nvec
        if counts.ndim == 1:  # each entry is a cell
            codes, counts = codes[..., None], counts[:, None]
        counts = counts.reshape(-1, counts.shape[-1]).max(0)
        table = self.param(
            "table", uniform(math.sqrt(counts.sum() / len(counts))), (counts.sum(), _EMBEDDED), jnp.float32
        )
        rows = codes + (counts.cumsum() - counts).astype(np.int32)
        first, *others = (ops.lookup(table, each) for each in jnp.unstack(rows, axis=-1))
        return sum(others, first).reshape(*lanes, -1)


def _with_embedded_cells(vector: Array, cells: int, channels: int) -> Array:
    """As `Embedding`, for a vector that begins with one-hot codes."""
    codes, rest = jnp.split(vector, [cells * channels], axis=-1)
    embed = nn.Dense(_EMBEDDED, use_bias=False, kernel_init=uniform(math.sqrt(channels / 4)))
    embedded = embed(codes.reshape(-1, channels)).reshape(*rest.shape[:-1], -1)
    return jnp.concatenate([embedded, rest], axis=-1)


class Encoder(nn.Module):
    """One vector, from a network for each picture, map of codes, graph and sequence and the rest flat; then a
    GRU, given a memory. Also the features of the nodes or elements that the actions stand for, or None.
    """

    space: spaces.Space
    action_space: spaces.Space
    one_hot_cells: tuple[int, int] | None = None  # passed over unless `space` is a vector that can hold them

    @nn.compact
    def __call__(self, obs: Any, memory: Any = None) -> tuple[Array, Array | None, Array | None]:
        space, chosen_from = self.space, self._chosen_from()
        if isinstance(space, spaces.Dict) and chosen_from is not None:
            # The mask is as long as the capacity, and would tie the weights to that.
            space = spaces.Dict({name: part for name, part in space.items() if name != masks.MASK})
        features, members = _encode(space, obs, chosen_from)
        is_vector = isinstance(space, spaces.Box) and len(space.shape) == 1
        if self.one_hot_cells and is_vector and math.prod(self.one_hot_cells) <= space.flat_size:
            features = _with_embedded_cells(features, *self.one_hot_cells)
        if memory is None:
            return features, None, members
        gru = nn.GRUCell(memory.shape[-1], kernel_init=uniform(), recurrent_kernel_init=uniform())
        memory = gru(memory, features)[0]
        return jnp.concatenate([features, memory], axis=-1), memory, members

    def _chosen_from(self) -> spaces.Space | None:
        """The first graph or sequence with a place for each masked action, or for all but the last."""
        space, actions = self.space, self.action_space
        has_mask = masks.mask_of(space) is not None
        if not has_mask or not isinstance(actions, spaces.Discrete) or actions.shape:
            return None
        for part, _ in leaves(space, space.shape):
            if isinstance(part, (spaces.Graph, spaces.Sequence)) and not part.batch_shape:
                capacity = part.max_nodes if isinstance(part, spaces.Graph) else part.max_length
                if actions.n - capacity in (0, 1):
                    return part
        return None


def action_scores(
    head: Callable[[int], nn.Module], features: Array, members: Array | None, count: int
) -> Array:
    """`count` scores. `head(size)` is the network that gives `size` outputs from the features."""
    if members is None:
        return head(count)(features)
    capacity, width = members.shape[-2:]
    query, shared, last = jnp.split(head(width + 2)(features), [width, width + 1], axis=-1)
    own = nn.Dense(1, use_bias=False, kernel_init=uniform(0.01))(members)[..., 0]
    scores = own + (members * query[..., None, :]).mean(-1) + shared
    return scores if count == capacity else jnp.concatenate([scores, last], axis=-1)


def policy_head(
    owner: nn.Module,
    head: Callable[[int], nn.Module],
    features: Array,
    members: Array | None,
    space: spaces.Space,
) -> Any:
    """Logits, or for a `Box` the means and a `log_std`, which is a parameter of `owner`."""
    scores = action_scores(head, features, members, size := policy_size(space))
    if isinstance(space, spaces.Box):
        return scores, owner.param("log_std", nn.initializers.zeros, (size,), jnp.float32)
    return scores


def _encode(
    space: spaces.Space, value: Any, chosen_from: spaces.Space | None = None
) -> tuple[Array, Array | None]:
    """`value` as one vector, and the members of its part `chosen_from`."""
    vectors, members = [], None
    for part, x in leaves(space, value):
        if isinstance(part, (spaces.Graph, spaces.Sequence, spaces.Text)):
            encoded = _encode_members(part, x)
            lanes = encoded.summary.shape[: -1 - len(part.batch_shape)]  # stacked frames are laid end to end
            vectors.append(encoded.summary.reshape(*lanes, -1))
            members = encoded.members if members is None and part == chosen_from else members
        elif isinstance(part, spaces.MultiDiscrete) and part.dtype == np.uint8:
            vectors.append(Embedding(part)(x))
        else:
            vectors.append(CNN(part)(x) if is_picture(part) else part.flatten(x))
    return jnp.concatenate(vectors, axis=-1), members


def _encode_members(space: spaces.Graph | spaces.Sequence | spaces.Text, x: Any) -> Encoded:
    if isinstance(space, spaces.Text):
        return encode_sequence(spaces.Discrete(256).flatten(x.bytes), x.mask)
    if isinstance(space, spaces.Sequence):
        return encode_sequence(_encode(space.element_space, x.values)[0], x.mask)
    edges = None if space.edge_space is None else _encode(space.edge_space, x.edges)[0]
    return encode_graph(x, _encode(space.node_space, x.nodes)[0], edges)
