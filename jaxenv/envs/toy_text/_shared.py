"""Look-ups and division in the forms that compile to fast loops."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv.ops import short_lookup


def split_off(number: Array, count: int) -> tuple[Array, Array]:
    """`divmod`, for a number from 0 to 4,095 and a count of at most 128. A division would not fuse."""
    quotient = number * -(-(2**19) // count) >> 19
    return quotient, number - quotient * count


def is_marked(marks: np.ndarray, index: Array) -> Array:
    """`marks[index]`. Up to 128 marks are read from the bits of a few words, which vectorises."""
    if len(marks) > 128:
        return jnp.asarray(marks)[index]
    words = np.packbits(np.pad(marks, (0, -len(marks) % 32)), bitorder="little").view("<i4")
    return (short_lookup(list(words), index >> 5) >> (index & 31)) & 1 == 1
