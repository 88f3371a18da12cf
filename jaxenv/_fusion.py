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


@jax.custom_batching.custom_vmap
def hashed_once(words: Array) -> Array:
    """The uint32 `words` of new keys, unchanged, but kept in memory for all the code that draws from them.

    Otherwise XLA compiles and runs the hash again in each of those loops. Keys that differ by lane are left
    to fuse, which is faster than writing them out.
    """
    return jax.lax.platform_dependent(words, cpu=_through_integer_division, default=lambda words: words)


hashed_once.def_vmap(lambda _size, in_batched, words: (words, in_batched[0]))


def _through_integer_division(words: Array) -> Array:
    return jax.lax.div(words, words >> 31 | 1)
