"""Draws among given things, which `jaxenv.random` exports."""

import functools
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxenv._util._messages import as_count, as_int, as_shape, describe
from jaxenv._util._strictness import lenient
from jaxenv._util._trees import is_concrete
from jaxenv.ops import _threefry
from jaxenv.ops._fusion import computed_once
from jaxenv.ops._random import bits, check_broadcasts, randint

_TICKETS = 2**30  # what weights are scaled to add up to, with room in an int32 for their rounding
_MOST_COMPARED = 64  # on CPU, comparing all pairs of up to this many is several times as fast as a sort


@lenient
def choice(
    key: Array,
    a: int | ArrayLike,
    shape: Sequence[int] = (),
    *,
    p: ArrayLike | None = None,
    mask: ArrayLike | None = None,
) -> Array:
    """Rows of the array `a`, or int32s below the int `a`, drawn with replacement.

    `mask` has a bool for each, and those where it is false are not drawn. The rest are as uniform as from
    `randint`. `p` has a float32 weight for each, at any scale, with the precision of `categorical`. A weight
    of 0 is not drawn. A negative or NaN one is an error, or if it is traced counts as 0. Where nothing can be
    drawn, the result is the first.
    """
    count, rows = _population("choice(key, a)", a, least=1)
    key, shape = _threefry.as_key(key, "choice(key, a)"), as_shape("shape", shape)
    for name, given in (("p", p), ("mask", mask)):
        if given is not None and (own := jnp.asarray(given).shape) != (count,):
            raise ValueError(
                f"{name} must have shape ({count},), got shape {own}. For a batch, use jax.vmap."
            )
    if mask is not None and (mask := jnp.asarray(mask)).dtype != bool:
        raise TypeError(f"mask must be bools, got {describe(mask)}. Give weights as p.")
    if p is not None:
        if is_concrete(p) and not np.all(np.asarray(p) >= 0):
            raise ValueError(f"p must have no negative or NaN weight, got {np.min(np.asarray(p))}")
        weights = jnp.asarray(p, jnp.float32)
        index = _draw(key, _tickets(weights if mask is None else jnp.where(mask, weights, 0)), shape)
    else:
        index = randint(key, shape, 0, count) if mask is None else _draw(key, jnp.int32(mask), shape)
    return index if rows is None else rows[index]


@lenient
def categorical(key: Array, logits: ArrayLike, axis: int = -1, shape: Sequence[int] | None = None) -> Array:
    """Int32 places along `axis`, with the probabilities `softmax(logits, axis)`, from one hash for each.

    The probabilities are worked out in float32, and rounded to multiples of about 2**-30, so one below 2**-31
    is not drawn. Nor is a logit of -inf, unless all are. Then, or with a NaN or +inf among them, the result
    is their `argmax`, as from `jax.random`. The other axes of `logits` must broadcast to `shape`.
    """
    key, logits = _threefry.as_key(key, "categorical(key, logits)"), jnp.asarray(logits, jnp.float32)
    if not -logits.ndim <= as_int("axis", axis) < logits.ndim or not logits.shape[axis]:
        raise ValueError(f"logits must have at least one entry along axis {axis}, got shape {logits.shape}")
    logits = jnp.moveaxis(logits, axis, -1)
    shape = logits.shape[:-1] if shape is None else as_shape("shape", shape)
    check_broadcasts(shape, **{"logits, without its axis,": logits[..., 0]})
    # An argmax is also what shows `rollout` that a policy chose from NaN.
    likeliest = jax.lax.argmax(logits, logits.ndim - 1, jnp.int32)
    top = jnp.take_along_axis(logits, likeliest[..., None], -1)
    return jnp.where(jnp.isfinite(top[..., 0]), _draw(key, _tickets(jnp.exp(logits - top)), shape), likeliest)


@lenient
def permutation(key: Array, x: int | ArrayLike) -> Array:
    """The rows of the array `x`, or the int32s below the int `x`, shuffled.

    Each of the `n` has 64 random bits, so the order is exactly uniform but for a tie, whose probability is
    below `n**2 / 2**65`. For only a few of many, `choice` with a shrinking mask is far quicker.
    """
    count, rows = _population("permutation(key, x)", x, least=0)
    order = _order(*computed_once(bits(_threefry.as_key(key, "permutation(key, x)"), (2, count))))
    return order if rows is None else rows[order]


def _population(usage: str, given: int | ArrayLike, least: int) -> tuple[int, Array | None]:
    rows = jnp.asarray(given) if isinstance(given, (list, tuple)) or np.ndim(given) else None
    return as_count(f"the size in {usage}", given if rows is None else len(rows), least), rows


@jax.jit
def _tickets(weights: Array) -> Array:
    """Int32s in the proportions of `weights`. Unlike floats they add up exactly, so a 0 is never drawn."""
    weights = jnp.where(weights > 0, jnp.minimum(weights, jnp.finfo(jnp.float32).max), 0)
    top = weights.max(-1, keepdims=True)
    # XLA multiplies by the reciprocal of a constant, which for the largest floats is flushed to 0.
    shrink = jnp.where(top > 2.0**64, jnp.float32(2.0**-64), 1)
    shares = weights * shrink / jnp.where(top > 0, top * shrink, 1)
    return jnp.int32(jnp.round(shares * (_TICKETS / jnp.maximum(shares.sum(-1, keepdims=True), 1))))


@functools.partial(jax.jit, static_argnums=2)
def _draw(key: Array, tickets: Array, shape: tuple[int, ...]) -> Array:
    """Places along the last axis, in proportion to `tickets`.

    It folds the axis in half until one sum is left, and then follows a ticket back, one half at a time. That
    vectorises, where a running sum does not.
    """
    count = tickets.shape[-1]
    padding = [(0, 0)] * (tickets.ndim - 1) + [(0, 2 ** (count - 1).bit_length() - count)]
    sums = jnp.pad(tickets, padding)
    first_halves: list[Array] = []
    while sums.shape[-1] > 1:
        first, second = jnp.split(sums, 2, -1)
        sums, first_halves = first + second, [first, *first_halves]
    ticket, place = computed_once(randint(key, shape, 0, sums[..., 0])), jnp.zeros(shape, jnp.int32)
    for first in first_halves:
        aligned = jax.lax.broadcast_to_rank(first, len(shape) + 1)
        in_first = jnp.take_along_axis(aligned, place[..., None], -1, mode="promise_in_bounds")[..., 0]
        is_past = ticket >= in_first
        ticket, place = ticket - is_past * in_first, place + is_past * first.shape[-1]
    return jnp.where(sums[..., 0] > 0, place, 0)


@jax.jit
def _order(high: Array, low: Array) -> Array:
    places = jnp.arange(len(high), dtype=jnp.int32)
    if len(high) > _MOST_COMPARED:
        return jax.lax.sort((high, low, places), num_keys=2)[2]
    breaks_tie = (low[:, None] < low) | (low[:, None] == low) & (places[:, None] < places)
    return ((high[:, None] < high) | (high[:, None] == high) & breaks_tie).sum(0, jnp.int32)
