"""A step's random numbers: one uint32 word for each thing that decides.

The top 23 bits of a word are a uniform float. Its low bits are separate fair coins.
"""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import random

LOOT_WORDS = 9


class Luck(NamedTuple):
    action: Any  # for a sapling, a spell to learn or a piece of armour to enchant
    melee: Any  # a word for each slot
    passive: Any
    ranged: Any
    spawn_chances: Any  # for a passive, a melee and a ranged creature
    spawn_places: Any
    loot: Any


def draw(key: Array, state: Any, loot_words: int) -> Luck:
    sizes = 1, len(state.melee.row), len(state.passive.row), len(state.ranged.row), 3, 3, loot_words
    words = iter(jnp.unstack(random.bits(key, (sum(sizes),))))
    (action,), *others = (list(itertools.islice(words, size)) for size in sizes)
    return Luck(action, *others)


def uniform(word: Array) -> Array:
    return (word >> 9).astype(jnp.int32).astype(jnp.float32) * np.float32(2**-23)


def coins(word: Array, count: int, skip: int = 0) -> Array:
    """A number below `2**count`, from the low bits after the first `skip`."""
    return (word >> skip).astype(jnp.int32) & (2**count - 1)


def below(word: Array, count: Any) -> Array:
    """A number below `count`, which is at most 256."""
    return (word >> 9).astype(jnp.int32) * count >> 23


def weighted(word: Array, chances: Sequence[float]) -> Array:
    """A place in `chances`."""
    passed = [uniform(word) >= np.float32(total) for total in itertools.accumulate(chances[:-1])]
    return sum((each.astype(jnp.int32) for each in passed), jnp.int32(0))
