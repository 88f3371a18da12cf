"""Fair coin flips, packed into words, so that one draw serves many."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import random
from jaxenv.ops import computed_once
from jaxenv.validate import require

MAX_COINS = 1024


def flip(key: Array, count: int) -> Array:
    """`count` coins in uint32 words. Coin `i` is bit `i % 32` of word `i // 32`, and unused bits are 0."""
    return _first(_words(key, count), count)


def flip_with_two_more(key: Array, count: int) -> tuple[Array, Array, Array]:
    """`count` coins as from `flip`, then two single ones as int32, all from one draw."""
    words = _words(key, count + 2)
    top_two = computed_once(jnp.int32(words[-1] >> 30))
    return _first(words, count), top_two >> 1, top_two & 1


def pick(words: Array, index: Array) -> Array:
    """One coin, as an int32."""
    word = words[index // 32 if len(words) > 1 else 0]
    return jnp.int32(word >> jnp.uint32(index % 32) & 1)


def spread(words: Array, count: int) -> Array:
    """The first `count` coins, as bools."""
    # Each form is three to ten times as fast as the other at its own sizes.
    if len(words) == 1:
        return words[0] & (1 << np.arange(count, dtype=np.uint32)) != 0
    return (words[:, None] >> jnp.arange(32, dtype=jnp.uint32) & 1).reshape(-1)[:count] == 1


def require_only(name: str, words: Array, count: int) -> None:
    require(_first(words, count) == words, f"{name} must have no bit set after its first {count}")


def _words(key: Array, count: int) -> Array:
    return random.bits(key, (-(-count // 32),))


def _first(words: Array, count: int) -> Array:
    masks = [2 ** min(left, 32) - 1 for left in range(count, 0, -32)]
    return words[: len(masks)] & np.array(masks, np.uint32)
