"""A mean and a variance that are updated batch by batch."""

import math
from collections.abc import Hashable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxenv import _axes

# The weight of the starting guess, a mean of 0 and a variance of 1, as in Gymnasium.
_PRIOR_COUNT = 1e-4


class Statistics(NamedTuple):
    """Of each entry of a value, over all lanes, devices and steps so far."""

    mean: Any  # float32, shaped like one lane's value; None for a part that is left as it is
    var: Any  # likewise
    count: Array  # type: ignore[assignment]  # float32 (): the values seen

    def normalize(self, value: Any, epsilon: Any = 1e-8) -> Any:
        """`value`, with any batch axes, shifted and scaled to a mean of 0 and a variance of 1."""

        def part(mean: Array | None, var: Array, value: Any) -> Array:
            return value if mean is None else (jnp.float32(value) - mean) / jnp.sqrt(var + epsilon)

        return jax.tree.map(part, self.mean, self.var, value, is_leaf=_is_left_alone)


def start(template: Any) -> Statistics:
    """Statistics of values shaped like `template`, before any has been seen."""
    mean = jax.tree.map(lambda leaf: jnp.zeros(leaf.shape, jnp.float32), template)
    return Statistics(mean, jax.tree.map(jnp.ones_like, mean), jnp.float32(_PRIOR_COUNT))


def updated(old: Statistics, batch: Any, batch_shape: tuple[int, ...], axis_name: Hashable) -> Statistics:
    """`old` with one more value from each lane of each device (Chan, Golub and LeVeque's merge)."""

    def average(values: Array) -> Array:
        local = values.mean(tuple(range(len(batch_shape))))
        return local if axis_name is None else jax.lax.pmean(local, axis_name)

    added = math.prod(batch_shape) * (_axes.size(axis_name) or 1)
    share = added / (old.count + added)
    # Not 1 - share, which would lose the starting guess to rounding.
    rest = old.count / (old.count + added)

    def merge(mean: Array, var: Array, values: Array) -> tuple[Array, Array]:
        values = jnp.float32(values)
        batch_mean = average(values)
        batch_var, shift = average((values - batch_mean) ** 2), batch_mean - mean
        return mean + share * shift, rest * var + share * (batch_var + rest * shift**2)

    measured = jax.tree.map(
        lambda mean, values: None if mean is None else values, old.mean, batch, is_leaf=_is_left_alone
    )
    merged = jax.tree.map(merge, old.mean, old.var, measured)
    mean, var = jax.tree.transpose(jax.tree.structure(old.mean), None, merged)
    return _axes.vary(Statistics(mean, var, old.count + added))


def _is_left_alone(mean: Any) -> bool:
    """One None stands for a whole part, which may be several arrays, as a graph is."""
    return mean is None
