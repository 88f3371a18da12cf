"""A small number for each of 32 members, stored bit by bit: word `k` holds bit `k` of every member's number.

A set of members is one uint32. A few word operations then compare or count for all members at once, and a
batch of words vectorises on CPU.
"""

import operator
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv._util._trees import numpy_for
from jaxenv.ops._elementwise import union

__all__ = ["EVERYONE", "Numbers", "assign", "copy", "counted", "equal", "zeros"]

Numbers = tuple[Array, ...]

EVERYONE = np.uint32(2**32 - 1)


def zeros(bits: int) -> Numbers:
    """A 0 for every member, with room for numbers of `bits` bits."""
    return (jnp.uint32(0),) * bits


def equal(numbers: Numbers, value: Any) -> Array:
    """The members whose number is `value`, modulo its range. An array of values gives an array of sets."""
    return ~union(map(operator.xor, numbers, _shared(value, len(numbers))))


def assign(numbers: Numbers, members: Array, value: Any) -> Numbers:
    """`numbers`, with one `value` for the `members`."""
    return copy(numbers, members, _shared(value, len(numbers)))


def copy(numbers: Numbers, members: Array, source: Numbers) -> Numbers:
    """`numbers`, but the `members` have theirs from `source`."""
    return tuple(word & ~members | bit & members for word, bit in zip(numbers, source, strict=True))


def counted(numbers: Numbers, members: Any, upwards: Any) -> Numbers:
    """One more for the `members` in `upwards`, and one less for the other `members`, modulo the range."""
    words, carry = [], members
    for word in numbers:
        words.append(word ^ carry)
        carry = carry & ~(word ^ upwards)
    return tuple(words)


def _shared(value: Any, bits: int) -> Numbers:
    """`value` as every member's number."""
    xp = numpy_for(value)
    return tuple(xp.where(value >> bit & 1, EVERYONE, np.uint32(0)) for bit in range(bits))


def __dir__() -> list[str]:
    return __all__
