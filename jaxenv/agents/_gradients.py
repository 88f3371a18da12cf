"""Minibatches, and gradient steps on them."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax import Array
from jax.flatten_util import ravel_pytree

import jaxenv
from jaxenv import random

from ._weights import flat


def adam(learning_rate: Any, max_grad_norm: Any = None) -> optax.GradientTransformation:
    """Adam after any clipping. Its state does not depend on the rate, which may be traced."""
    clip = (
        optax.identity() if max_grad_norm is None else optax.clip_by_global_norm(jnp.float32(max_grad_norm))
    )
    # On one flat vector, Adam is a few loops to compile and run, and not a few for each array.
    direction = optax.chain(clip, optax.scale_by_adam(eps=1e-5))

    def update(gradients: Any, state: Any, params: Any = None) -> tuple[Any, Any]:
        steps, state = direction.update(flat(gradients), state)
        return ravel_pytree(gradients)[1]((-learning_rate * steps).astype(steps.dtype)), state

    return optax.GradientTransformation(lambda params: direction.init(ravel_pytree(params)[0]), update)


def gradient_step(
    optimizer: optax.GradientTransformation, loss: Callable[[Any], tuple[Array, Any]], params: Any, state: Any
) -> tuple[Any, Any, Any]:
    """One step down `loss(params) -> (loss, metrics)`: the new params, optimiser state and metrics."""
    (value, metrics), gradients = jax.value_and_grad(loss, has_aux=True)(params)
    # Line searches and schedules that watch the loss ask for these.
    extras = {"value": value, "grad": gradients, "value_fn": lambda params: loss(params)[0]}
    steps, state = optax.with_extra_args_support(optimizer).update(gradients, state, params, **extras)
    return optax.apply_updates(params, steps), state, metrics


def scan_if(is_ready: Array, step: Callable[[Any, Any], Any], learned: Any, batches: Any) -> tuple[Any, Any]:
    """`lax.scan(step, learned, batches)` if `is_ready`. Otherwise `learned` as it is, and metrics of NaN."""
    scan = jax.jit(lambda *inputs: jax.lax.scan(step, *inputs))  # so that it is traced once

    def skip(learned: Any, batches: Any) -> tuple[Any, Any]:
        blank = jax.tree.map(lambda x: jnp.zeros(x.shape, x.dtype), jax.eval_shape(scan, learned, batches)[1])
        blank = jax.tree.map(lambda x: x + jnp.nan if jnp.issubdtype(x.dtype, jnp.floating) else x, blank)
        return jaxenv.vary((learned, blank))

    return jax.lax.cond(is_ready, scan, skip, learned, batches)


def minibatches(
    key: Array, batch: Any, num_epochs: int, num_minibatches: int, sequences: bool = False
) -> tuple[Array, Callable[[Array], Any]]:
    """Shuffles `batch`, whose arrays are (steps, lanes, ...), anew for each epoch.

    It returns a row of indices for each gradient step, and the function from a row to its minibatch, which is
    (samples, ...), or with `sequences` (consecutive steps, lanes, ...).

    What is shuffled is pieces: one step of every lane, or of every n-th lane where the steps alone do not
    divide into minibatches. So no device needs another's lanes, and the number of devices changes nothing.
    """
    num_steps, num_lanes = jax.tree.leaves(batch)[0].shape[:2]
    groups = num_minibatches // math.gcd(num_steps, num_minibatches)
    length = num_steps * groups // num_minibatches

    def as_pieces(x: Array) -> Array:
        by_group = jnp.moveaxis(x.reshape(num_steps, num_lanes // groups, groups, *x.shape[2:]), 2, 0)
        return by_group.reshape(groups * num_steps, *by_group.shape[2:])

    def minibatch(indices: Array) -> Any:
        taken = jax.tree.map(lambda x: x.at[indices].get(mode="promise_in_bounds"), pieces)
        return taken if sequences else jax.tree.map(lambda x: jax.lax.collapse(x.swapaxes(0, 1), 0, 2), taken)

    pieces = jax.tree.map(as_pieces, batch)
    if sequences:
        starts = random.bits(key, (num_epochs, num_minibatches)).argsort() * length
        indices = starts[..., None] + jnp.arange(length)
    else:
        indices = random.bits(key, (num_epochs, groups * num_steps)).argsort()
    return indices.reshape(-1, length), minibatch
