"""A long vector of small whole numbers, built in a few words and then laid out in one loop."""

import dataclasses
import itertools
from collections.abc import Iterable, Sequence
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike, DTypeLike

from jaxenv._util._strictness import lenient
from jaxenv.ops._elementwise import union
from jaxenv.ops._fusion import compiled_apart

_WORD = 32
_FEW_WORDS = 4  # with more, choosing each entry's word costs more than a copy that trims the last


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Packed:
    """Entries of a few bits each. Make it where the lanes are last, and unpack it outside."""

    words: Array  # uint32 (words, ...)
    widths: tuple[int, ...] = dataclasses.field(metadata={"static": True})  # of each entry, in bits

    @classmethod
    @lenient
    def of(cls, fields: Iterable[tuple[ArrayLike, int | Sequence[int]]]) -> Self:
        """From pairs of a number and its entries, lowest bits first: their widths, or a count of single bits.

        The numbers broadcast against each other. Bits past a number's entries are dropped.
        """
        each = [(value, (1,) * own if isinstance(own, int) else tuple(own)) for value, own in fields]
        widths = tuple(width for _, own in each for width in own)
        places, parts = iter(_places(widths)), dict[int, list[Array]]()
        for value, own in each:
            done = 0
            for word, run in itertools.groupby(zip(own, places, strict=False), lambda entry: entry[1][0]):
                sizes, spots = zip(*run, strict=True)
                bits = jnp.asarray(value).astype(jnp.uint32) >> done & np.uint32(2 ** sum(sizes) - 1)
                parts.setdefault(word, []).append(bits << spots[0][1])
                done += sum(sizes)
        return cls(jnp.stack(jnp.broadcast_arrays(*map(union, parts.values()))), widths)

    @lenient
    def unpacked(self, dtype: DTypeLike) -> Array:
        """The entries, along a new last axis."""
        word, shift = np.array(_places(self.widths), np.uint32).T
        mask = (2 ** np.array(self.widths) - 1).astype(np.uint32)

        def by_entry(words: Array) -> Array:
            chosen = words[0, ..., None]
            for index in range(1, len(words)):
                chosen = jnp.where(word >= index, words[index, ..., None], chosen)
            return (chosen >> shift & mask).astype(dtype)

        def by_word(words: Array) -> Array:
            return (words[..., None] >> np.arange(_WORD, dtype=np.uint32) & 1).astype(dtype)

        if len(self.words) <= _FEW_WORDS or max(self.widths) > 1:
            return compiled_apart(by_entry)(self.words)
        entries = compiled_apart(by_word)(jnp.moveaxis(self.words, 0, -1))
        return jax.lax.collapse(entries, -2)[..., : len(self.widths)]


def _places(widths: Sequence[int]) -> list[Any]:
    """The word and the lowest bit of each entry. None lies across two words."""
    places, word, bit = [], 0, 0
    for width in widths:
        if bit + width > _WORD:
            word, bit = word + 1, 0
        places.append((word, bit))
        bit += width
    return places
