"""Steering what XLA fuses."""

import jax
import jax.numpy as jnp
from jax import Array


@jax.jit
def computed_once(value: Array) -> Array:
    """`value`, a float or bool array, unchanged, but kept in memory for all the code that uses it.

    On CPU, XLA makes one loop for each output and copies into it all the cheap arithmetic that leads there,
    `optimization_barrier` or not. It never copies a division, so this divides by a 1 that it cannot see.
    """
    return jax.lax.platform_dependent(value, cpu=_through_division, default=lambda value: value)


def _through_division(value: Array) -> Array:
    if value.dtype == bool:
        return 1 / jnp.where(value, jnp.float32(1), jnp.float32(2)) == 1
    return value / jnp.where(jnp.isnan(value), 2, 1).astype(value.dtype)
