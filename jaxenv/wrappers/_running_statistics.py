"""A mean and a variance that are updated batch by batch."""

import math
from collections.abc import Hashable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxenv._util import _axes
from jaxenv._util._strictness import lenient

# The weight of the starting guess, a mean of 0 and a variance of 1, as in Gymnasium.
_PRIOR_COUNT = 1e-4


class Statistics(NamedTuple):
    """Of each entry of a value, over all lanes, devices and steps so far."""

    mean: Any  # float32, shaped like one lane's value; None for a part that is left as it is
    var: Any  # likewise
    count: Array  # type: ignore[assignment]  # float32 (): the values seen

    @lenient
    def normalize(self, value: Any, epsilon: Any = 1e-8) -> Any:
        """`value`, with any batch axes, shifted and scaled to a mean of 0 and a variance of 1."""

        def part(mean: Array | None, var: Array, value: Any) -> Array:
            return value if mean is None else (jnp.float32(value) - mean) / jnp.sqrt(var + epsilon)

        return jax.tree.map(part, self.mean, self.var, value, is_leaf=_is_left_alone)


def start(template: Any) -> tuple[Statistics, Statistics]:
    """Statistics of values shaped like `template`, before any has been seen, and their rounding."""
    mean = jax.tree.map(lambda leaf: jnp.zeros(leaf.shape, jnp.float32), template)
    statistics = Statistics(mean, jax.tree.map(jnp.ones_like, mean), jnp.float32(_PRIOR_COUNT))
    return statistics, jax.tree.map(jnp.zeros_like, statistics)


def updated(
    old: Statistics, rounding: Statistics, batch: Any, batch_shape: tuple[int, ...], axis_name: Hashable
) -> tuple[Statistics, Statistics]:
    """`old` with one more value from each lane of each device (Chan, Golub and LeVeque's merge).

    Late in a run an update is smaller than float32 can add, so `rounding` keeps what each sum has lost. A
    value that is not finite is left out, or one broken lane would spoil them all.
    """

    def average(values: Array) -> Array:
        local = values.mean(tuple(range(len(batch_shape))))
        return local if axis_name is None else jax.lax.pmean(local, axis_name)

    added = math.prod(batch_shape) * (_axes.size(axis_name) or 1)
    share = added / (old.count + added)
    # Not 1 - share, which would lose the starting guess to rounding.
    rest = old.count / (old.count + added)

    def merge(mean: Array, var: Array, lost_mean: Array, lost_var: Array, values: Array) -> Any:
        is_finite = jnp.isfinite(values := jnp.float32(values))
        # The stand-in for a value that is left out moves neither the mean nor the variance.
        values = jnp.where(is_finite, values, mean)
        batch_mean = average(values)
        batch_var = average(jnp.where(is_finite, (values - batch_mean) ** 2, var))
        shift = batch_mean - mean
        new_var = batch_var + rest * shift**2
        # While the old variance has little weight, taking most of it away again would cancel badly.
        is_early = share > 0.5
        var, gain = jnp.where(is_early, rest * var, var), share * (new_var - jnp.where(is_early, 0, var))
        return *_add(mean, share * shift + lost_mean), *_add(var, gain + jnp.where(is_early, 0, lost_var))

    measured = jax.tree.map(
        lambda mean, values: None if mean is None else values, old.mean, batch, is_leaf=_is_left_alone
    )
    merged = jax.tree.map(merge, old.mean, old.var, rounding.mean, rounding.var, measured)
    mean, lost_mean, var, lost_var = jax.tree.transpose(jax.tree.structure(old.mean), None, merged)
    count, lost_count = _add(old.count, added + rounding.count)
    return _axes.vary((Statistics(mean, var, count), Statistics(lost_mean, lost_var, lost_count)))


def _add(total: Array, more: Array) -> tuple[Array, Array]:
    """The rounded sum, and what it lacks (Kahan's summation)."""
    rounded = total + more
    return rounded, more - (rounded - total)


def _is_left_alone(mean: Any) -> bool:
    """One None stands for a whole part, which may be several arrays, as a graph is."""
    return mean is None
