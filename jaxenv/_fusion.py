"""Steering what XLA fuses."""

from collections.abc import Callable
from typing import Any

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


def compiled_apart(function: Callable[..., Any], *arguments: Any) -> Any:
    """`function(*arguments)`, in loops that XLA shares with no code before or after them.

    On CPU only a long innermost loop is vectorised, and a fused reshape can cut it short. Nothing is fused
    across a conditional, so this takes a branch that XLA cannot foresee.
    """

    def never(*arguments: Any) -> Any:
        return jax.tree.map(jnp.zeros_like, function(*arguments))

    def in_a_branch(*arguments: Any) -> Any:
        return jax.lax.cond(jax.lax.optimization_barrier(jnp.bool_(True)), function, never, *arguments)

    return jax.lax.platform_dependent(*arguments, cpu=in_a_branch, default=function)
