"""Networks chosen from an observation space. They take any leading batch axes."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import random, spaces

_LARGEST_MAP = 12  # larger pictures are halved by strided convolutions


def scaled_uniform(gain: float) -> Callable[..., Array]:
    """Weights of variance gain² / fan-in. They learn as orthogonal ones do here, and compile faster."""

    def initialize(key: Array, shape: Sequence[int], dtype: Any = jnp.float32) -> Array:
        limit = gain * math.sqrt(3 / math.prod(shape[:-1]))
        return random.uniform(key, shape, dtype, -limit, limit)

    return initialize


class MLP(nn.Module):
    hidden_sizes: Sequence[int]
    outputs: int
    output_gain: float = 1.0
    layer_norm: bool = False

    @nn.compact
    def __call__(self, x: Array) -> Array:
        for size in self.hidden_sizes:
            x = nn.Dense(size, kernel_init=scaled_uniform(1))(x)
            x = nn.relu(nn.LayerNorm()(x)) if self.layer_norm else nn.tanh(x)
        return nn.Dense(self.outputs, kernel_init=scaled_uniform(self.output_gain))(x)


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
            x = nn.relu(nn.Conv(16, (4, 4), 2, kernel_init=scaled_uniform(math.sqrt(2)))(x))
        x = nn.relu(nn.Conv(16, (3, 3), kernel_init=scaled_uniform(math.sqrt(2)))(x))
        return x.reshape(*x.shape[:-3], -1)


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
        gru = nn.GRUCell(
            memory.shape[-1], kernel_init=scaled_uniform(1), recurrent_kernel_init=scaled_uniform(1)
        )
        memory = gru(memory, features)[0]
        return jnp.concatenate([features, memory], axis=-1), memory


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
