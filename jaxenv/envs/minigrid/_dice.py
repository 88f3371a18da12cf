"""The random choices that make a level, all from one pass of the hash."""

import math
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxenv import random
from jaxenv.ops import computed_once, scale_bits


class Dice:
    """Enough chance for `count` numbers. Each has 64 bits of its own, as in `random.randint`."""

    def __init__(self, key: Array, count: int) -> None:
        self._words, self._used = computed_once(random.bits(key, (2 * count,))), 0

    def between(self, low: Any, high: Any) -> Array:
        """A uniform int32 from `low` up to, but not including, `high`; or several, for arrays of limits."""
        span = jnp.uint32(high - low)
        return low + computed_once(jnp.int32(scale_bits(*self._next(span.shape), span)))

    def order(self, count: int) -> Array:
        """The numbers below `count`, shuffled."""
        high, low = self._next((count,))
        precedes = (high[:, None] > high) | (high[:, None] == high) & (low[:, None] > low)
        return precedes.sum(1, jnp.int32)

    def bit_of(self, words: Array) -> tuple[Array, Array]:
        """One of the set bits of `words`, all equally likely: its number in its word, and that word's."""
        counts, index = jnp.int32(lax.population_count(words)), np.arange(len(words), dtype=np.int32)
        before = jnp.where(index[:, None] > index, counts, 0).sum(1, jnp.int32)
        rank = self.between(0, before[-1] + counts[-1])
        chosen = (before <= rank).sum(dtype=jnp.int32) - 1
        return nth_bit(words[chosen], rank - before[chosen]), chosen

    def _next(self, shape: tuple[int, ...]) -> tuple[Array, Array]:
        start, self._used = self._used, self._used + 2 * math.prod(shape)
        high, low = self._words[start : self._used].reshape(2, *shape)
        return high, low


def nth_bit(word: Array, n: Array) -> Array:
    """The number of the set bit of `word` that has `n` below it."""
    up_to = (2 ** np.arange(1, 33, dtype=np.uint64) - 1).astype(np.uint32)
    return (jnp.int32(lax.population_count(word & up_to)) <= n[..., None]).sum(-1, jnp.int32)
