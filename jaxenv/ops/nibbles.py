"""Eight numbers from 0 to 15 in one uint32, the first in its lowest four bits.

A batch of words vectorises on CPU, and a batch of short arrays does not. Flags are words whose numbers are 0
or 1. Words add and subtract number by number, so long as each result stays in range.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

__all__ = ["ONES", "count", "decimal_digits", "equal", "flag", "nonzero", "nth", "where"]

ONES = np.uint32(0x11111111)


def nonzero(word: Array) -> Array:
    """Flags for the numbers that are not 0."""
    word |= word >> 2
    return (word | word >> 1) & ONES


def equal(word: Array, number: ArrayLike) -> Array:
    """Flags for the numbers that equal `number`."""
    return nonzero(word ^ ONES * jnp.uint32(number)) ^ ONES


def where(flags: Array, chosen: ArrayLike, others: ArrayLike) -> Array:
    """The numbers of the word `chosen` where a flag is set, and elsewhere those of `others`."""
    mask = flags * 15
    return jnp.uint32(chosen) & mask | jnp.uint32(others) & ~mask


def flag(index: Array) -> Array:
    """One flag, or none if `index` is outside 0 to 7."""
    return jnp.uint32(1) << jnp.uint32(4 * index)


def count(flags: Array) -> Array:
    """How many flags are set."""
    return jnp.int32(flags * ONES >> 28)


def nth(flags: Array, index: Array) -> Array:
    """Only the flag that has `index` flags before it."""
    return flags & equal(flags * ONES, index + 1)


def decimal_digits(number: Array) -> Array:
    """The digits of a `number` below 10**8, units first."""
    number = word = jnp.uint32(number)
    for place in range(7):
        number //= 10
        word += number * np.uint32(6 * 16**place)  # each ten counts for sixteen
    return word


def __dir__() -> list[str]:
    return __all__
