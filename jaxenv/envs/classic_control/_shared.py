"""What the control tasks share."""

from collections.abc import Sequence

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxenv import random


def draw_within(key: Array, limits: Sequence[ArrayLike]) -> tuple[Array, ...]:
    """One uniform scalar between -limit and limit for each limit."""
    high = jnp.asarray(limits, jnp.float32)
    return tuple(random.uniform(key, high.shape, minval=-high, maxval=high))
