"""Steering what XLA fuses."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import Array

_Tree = TypeVar("_Tree")


def computed_once(value: _Tree) -> _Tree:
    """An array or a tree of them, unchanged, but kept in memory for all the code that uses it.

    On CPU, XLA makes one loop for each output and copies into it all the cheap arithmetic that leads there,
    `optimization_barrier` or not. It never copies a division, so this divides by a 1 that it cannot see.
    """
    return jax.tree.map(_computed_once, value)


@jax.jit
def _computed_once(value: Array) -> Array:
    return jax.lax.platform_dependent(value, cpu=_through_division, default=lambda value: value)


def _through_division(value: Array) -> Array:
    if value.dtype == bool:
        return 1 / jnp.where(value, jnp.float32(1), jnp.float32(2)) == 1
    if jnp.issubdtype(value.dtype, jnp.integer):
        top_bit = jax.lax.shift_right_logical(value, value.dtype.type(8 * value.dtype.itemsize - 1))
        return jax.lax.div(value, top_bit | 1)
    return value / jnp.where(jnp.isnan(value), 2, 1).astype(value.dtype)


@jax.custom_batching.custom_vmap
def hashed_once(words: Array) -> Array:
    """The uint32 `words` of new keys, unchanged, but kept in memory for all the code that draws from them.

    Otherwise XLA compiles and runs the hash again in each of those loops. Keys that differ by lane are left
    to fuse, which is faster than writing them out.
    """
    return computed_once(words)


hashed_once.def_vmap(lambda _size, in_batched, words: (words, in_batched[0]))


def rounded(product: Array) -> Array:
    """A finite `product`, unchanged, but rounded before anything is added to it.

    Which products the compiler merges into fused multiply-adds can depend on the number of lanes, and with it
    the last bit of a sum.
    """
    return jnp.minimum(product, jnp.finfo(product.dtype).max)


def compiled_apart(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function` of arrays, in loops that XLA shares with no code before or after them.

    On CPU only a long innermost loop is vectorised, and a fused reshape can cut it short. Nothing is fused
    across a conditional, so this takes a branch that XLA cannot foresee.
    """
    traced_once = jax.jit(function)

    def never(*arguments: Any) -> Any:
        return jax.tree.map(jnp.zeros_like, traced_once(*arguments))

    def in_a_branch(*arguments: Any) -> Any:
        return jax.lax.cond(jax.lax.optimization_barrier(jnp.bool_(True)), traced_once, never, *arguments)

    @jax.jit
    @functools.wraps(function)
    def apart(*arguments: Any) -> Any:
        return jax.lax.platform_dependent(*arguments, cpu=in_a_branch, default=traced_once)

    return apart


@compiled_apart
def concatenated(arrays: Sequence[Array]) -> Array:
    """`jnp.concatenate`, in a loop of its own. Fused with anything, it can take a CPU fifty times as long."""
    return jnp.concatenate(arrays)
