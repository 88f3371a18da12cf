"""The shapes that the suite builds its rewards from. Each is 1 at best and 0 at worst."""

import math

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike


def gaussian(excess: ArrayLike, margin: ArrayLike) -> Array:
    """1 up to an excess of 0, and a bell curve from there that is 0.1 at `margin`."""
    return jnp.exp(math.log(0.1) * (jnp.maximum(excess, 0) / margin) ** 2)


def progress(speed: Array, goal: ArrayLike) -> Array:
    """The share of the `goal` that a speed reaches."""
    return jnp.clip(speed / jnp.where(jnp.greater(goal, 0), goal, 1), 0, 1)


def small_control(action: Array) -> Array:
    """Takes off a fifth at full effort."""
    return 1 - jnp.mean(action**2) / 5
