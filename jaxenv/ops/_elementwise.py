"""Array code that the families share, in the forms that XLA vectorises over the lanes."""

import functools
import operator
from collections.abc import Iterable
from typing import Any

import jax.numpy as jnp
from jax import Array


def union(parts: Iterable[Any]) -> Any:
    """The bitwise or of all `parts`, one by one, and not as a reduction."""
    return functools.reduce(operator.or_, parts)


def looked_up(table: Any, index: Array) -> Array:
    """`table[index]`, for an index that is known to be in range."""
    return jnp.asarray(table).at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)
