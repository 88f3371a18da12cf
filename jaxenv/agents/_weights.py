"""The built-in networks' initialisers, and any weights as one vector."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from jaxenv import ops, random

Initializer = Callable[..., Array]


def flat(weights: Any) -> Array:
    return ops.concatenated([leaf.ravel() for leaf in jax.tree.leaves(weights)])


def uniform(gain: float = 1) -> Initializer:
    """Uniform weights whose variance is gain² / fan-in."""
    return lambda key, shape, dtype: _scaled(random.uniform(key, shape, minval=-1), gain).astype(dtype)


def uniform_together(module: nn.Module, sizes: Sequence[int], gains: Sequence[float]) -> list[Initializer]:
    """`uniform` for each dense layer between `sizes`, from one draw, since each is slow to compile."""
    if not module.is_initializing():
        return list(map(uniform, gains))
    ends = list(itertools.accumulate(map(math.prod, itertools.pairwise(sizes))))
    draws = ops.computed_once(random.uniform(module.make_rng("params"), (ends[-1],), minval=-1))

    def taking(part: Array, gain: float) -> Initializer:
        return lambda _, shape, dtype: _scaled(part.reshape(shape), gain).astype(dtype)

    return list(map(taking, jnp.split(draws, ends[:-1]), gains))


def _scaled(draws: Array, gain: float) -> Array:
    return draws * (gain * math.sqrt(3 / math.prod(draws.shape[:-1])))
