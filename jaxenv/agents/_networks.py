"""Networks chosen from an observation space. They take any leading batch axes."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict
from jax import Array
from jax.flatten_util import ravel_pytree

from jaxenv import spaces

_LARGEST_MAP = 12  # larger pictures are halved by strided convolutions


def initial_params(network: nn.Module, key: Array, *inputs: Any) -> Any:
    """Every "kernel" is uniform within the limit that its initialiser gave, so give a new layer `limit`.

    A draw for each layer, as flax would make, takes a quarter of the time that training takes to compile.
    """
    params = flatten_dict(network.init(key, *inputs))
    limits, unravel = ravel_pytree({path: value for path, value in params.items() if path[-1] == "kernel"})
    return unflatten_dict(params | unravel(limits * spaces.Box(-1, 1, limits.shape).sample(key)))


def limit(gain: float = 1) -> Callable[..., Any]:
    """The limit of uniform weights whose variance is gain² / fan-in."""
    return lambda key, shape, dtype: np.full(shape, gain * math.sqrt(3 / math.prod(shape[:-1])), dtype)


class MLP(nn.Module):
    hidden_sizes: Sequence[int]
    outputs: int
    output_gain: float = 1.0
    layer_norm: bool = False

    @nn.compact
    def __call__(self, x: Array) -> Array:
        for size in self.hidden_sizes:
            x = nn.Dense(size, kernel_init=limit())(x)
            x = nn.relu(nn.LayerNorm()(x)) if self.layer_norm else nn.tanh(x)
        return nn.Dense(self.outputs, kernel_init=limit(self.output_gain))(x)


class CNN(nn.Module):
    space: spaces.Box

    @nn.compact
    def __call__(self, picture: Array) -> Array:
        x, shape = picture.astype(jnp.float32), self.space.shape
        if self.space.dtype == np.uint8:
            x = x / jnp.maximum(jnp.max(self.space.high), 1)
        if len(shape) == 2 or (len(shape) == 3 and shape[0] <= _LARGEST_MAP < min(shape[1:])):
            x, shape = x[..., None], (*shape, 1)  # grey
        if len(shape) == 4:  # stacked frames become channels
            x = jnp.moveaxis(x, -4, -2)
            x = x.reshape(*x.shape[:-2], -1)
        while max(x.shape[-3:-1]) > _LARGEST_MAP:
            x = nn.relu(nn.Conv(16, (4, 4), 2, kernel_init=limit(math.sqrt(2)))(x))
        x = nn.relu(nn.Conv(16, (3, 3), kernel_init=limit(math.sqrt(2)), conv_general_dilated=convolve)(x))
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


class Encoder(nn.Module):
    """One vector: a CNN's for each picture in the observation, the rest flat; then a GRU, given a memory."""

    space: spaces.Space

    @nn.compact
    def __call__(self, obs: Any, memory: Array | None) -> tuple[Array, Array | None]:
        vectors = [
            CNN(part)(x) if is_picture(part) else part.flatten(x) for part, x in parts(self.space, obs)
        ]
        features = jnp.concatenate(vectors, axis=-1)
        if memory is None:
            return features, None
        gru = nn.GRUCell(memory.shape[-1], kernel_init=limit(), recurrent_kernel_init=limit())
        memory = gru(memory, features)[0]
        return jnp.concatenate([features, memory], axis=-1), memory


def unroll(network: nn.Module, params: Any, obs: Any, memory: Array | None, done: Array) -> Any:
    """The outputs for time-major `obs`. A GRU starts from `memory[0]`, and forgets where an episode ends."""
    if memory is None:
        return network.apply(params, obs, None)[0]

    def step(memory: Any, inputs: Any) -> tuple[Any, Any]:
        outputs, memory = network.apply(params, inputs[0], memory)
        return forget(memory, inputs[1]), outputs

    return jax.lax.scan(step, memory[0], (obs, done))[1]


def forget(memory: Any, done: Array) -> Array | None:
    return None if memory is None else jnp.where(done[..., None], 0, memory)


def parts(space: spaces.Space, value: Any) -> Iterator[tuple[Any, Any]]:
    """The arrays of `value`, each with its space."""
    if isinstance(space, (spaces.Dict, spaces.Tuple)):
        for index in space.keys() if isinstance(space, spaces.Dict) else range(len(space)):
            yield from parts(space[index], value[index])
    else:
        yield space, value


def is_picture(space: spaces.Space) -> bool:
    """Whether it holds (height, width, channels), a large grey (height, width), or a stack of either."""
    if not isinstance(space, spaces.Box):
        return False
    return len(space.shape) in (3, 4) or (len(space.shape) == 2 and min(space.shape) > 2 * _LARGEST_MAP)
