"""A network's first weights."""

import math
from collections.abc import Callable
from typing import Any

import flax.linen as nn
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict
from jax import Array
from jax.flatten_util import ravel_pytree

from jaxenv import spaces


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
