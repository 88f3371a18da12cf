"""Choices among finitely many values."""

import math
from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike, DTypeLike

from jaxenv import random
from jaxenv._util._messages import as_count, as_shape, describe
from jaxenv.ops._fusion import computed_once
from jaxenv.ops._threefry import as_key
from jaxenv.spaces._base import ArraySpace

_INT32 = np.dtype(np.int32)


class Discrete(ArraySpace):
    """An int32 from 0 to `n - 1`, or an array of them of the given `shape`."""

    def __init__(self, n: int, *, shape: int | Sequence[int] = ()) -> None:
        super().__init__(np.int32(0), np.int32(as_count("n", n) - 1), as_shape("shape", shape), _INT32)

    @property
    def n(self) -> int:
        return int(self._high) + 1

    @property
    def flat_size(self) -> int:
        return math.prod(self.shape) * self.n

    def sample(self, key: Array, mask: ArrayLike | None = None) -> Array:
        """Uniform over all values, or over those where `mask`, of shape `(*shape, n)`, is true.

        Where a mask allows nothing, the sample is 0.
        """
        key = as_key(key, "sample(key)")
        if mask is None:
            return _sample_below(self, key, self._high + 1)
        return _sample_allowed(self, key, _as_mask(mask, (*self.shape, self.n), self))

    def flatten(self, x: Any) -> Array:
        x, batch_shape = self._with_batch_shape(x)
        one_hot = x[..., None] == jnp.arange(self.n)
        return one_hot.reshape(*batch_shape, self.flat_size).astype(jnp.float32)

    def unflatten(self, vector: ArrayLike) -> Array:
        vector = self._as_vector(vector)
        return vector.reshape(*vector.shape[:-1], *self.shape, self.n).argmax(-1).astype(self.dtype)

    def __repr__(self) -> str:
        return f"Discrete({self.n}, shape={self.shape})" if self.shape else f"Discrete({self.n})"


class MultiDiscrete(ArraySpace):
    """An array whose entry `i` runs from 0 to `nvec[i] - 1`. `nvec` broadcasts to `shape`.

    `dtype` is int32, or uint8 for an observation's small codes, which the learners embed.
    """

    def __init__(
        self, nvec: Any, *, shape: int | Sequence[int] | None = None, dtype: DTypeLike = np.int32
    ) -> None:
        counts, dtype = np.asarray(nvec), np.dtype(dtype)
        if dtype not in (np.int32, np.uint8):
            raise TypeError(f"dtype must be int32 or uint8, got {dtype}")
        if counts.dtype.kind not in "iu" or not counts.ndim or not counts.size:
            raise TypeError(f"nvec must be a non-empty array of ints, got {describe(nvec)}")
        if counts.max() > (most := np.iinfo(dtype.name).max) or counts.min() < 1:
            raise ValueError(f"nvec must lie between 1 and {most:,}, got {counts.tolist()}")
        shape = counts.shape if shape is None else as_shape("shape", shape)
        if shape[-counts.ndim :] != counts.shape:
            raise ValueError(f"shape must end in nvec's shape {counts.shape}, got {shape}")
        super().__init__(dtype.type(0), counts.astype(dtype) - 1, shape, dtype)

    @property
    def nvec(self) -> np.ndarray[Any, Any]:
        return np.broadcast_to(self._high.astype(np.int32) + 1, self.shape)

    @property
    def flat_size(self) -> int:
        return int(self.nvec.sum(dtype=np.int64))

    def sample(self, key: Array, mask: ArrayLike | Sequence[ArrayLike] | None = None) -> Array:
        """Uniform over all values, or over those that `mask` allows; 0 where it allows nothing.

        `mask` is a tuple with one array `(*shape[:-1], nvec[i])` for each entry of the last axis, as in
        Gymnasium, or one padded array `(*shape, nvec.max())`.
        """
        key = as_key(key, "sample(key)")
        if mask is None:
            return _sample_below(self, key, self._high + 1)
        width = int(self._high.max()) + 1
        if isinstance(mask, (tuple, list)):
            mask = self._pad_masks(mask, width)
        in_range = np.arange(width) <= self._high[..., None]
        return _sample_allowed(self, key, _as_mask(mask, (*self.shape, width), self) & in_range)

    def flatten(self, x: Any) -> Array:
        x, batch_shape = self._with_batch_shape(x)
        entry, value = self._flat_layout()
        return (x.reshape(*batch_shape, self.nvec.size)[..., entry] == value).astype(jnp.float32)

    def unflatten(self, vector: ArrayLike) -> Array:
        vector = self._as_vector(vector)
        entry, value = self._flat_layout()
        scores = jnp.full((*vector.shape[:-1], self.nvec.size, value.max() + 1), -jnp.inf)
        best = scores.at[..., entry, value].set(vector).argmax(-1)
        return best.reshape(vector.shape[:-1] + self.shape).astype(self.dtype)

    def __repr__(self) -> str:
        shape = "" if self.shape == self._high.shape else f", shape={self.shape}"
        dtype = "" if self.dtype == _INT32 else f", dtype={self.dtype}"
        return f"MultiDiscrete({(self._high + 1).tolist()}{shape}{dtype})"

    def _flat_layout(self) -> tuple[np.ndarray[Any, Any], np.ndarray[Any, Any]]:
        """For each place in the flat vector, the entry it belongs to and the value it stands for."""
        counts = self.nvec.ravel()
        entry = np.repeat(np.arange(counts.size), counts)
        return entry, np.arange(entry.size) - (counts.cumsum() - counts)[entry]

    def _pad_masks(self, masks: Sequence[ArrayLike], width: int) -> Array:
        counts = (self._high + 1).reshape(-1, self.shape[-1]).max(0).tolist()
        if len(masks) != len(counts):
            raise ValueError(f"mask must have {len(counts)} arrays for {self}, got {len(masks)}")
        batch_shape = self.shape[:-1]
        padded = [
            jnp.pad(_as_mask(mask, (*batch_shape, n), self), [(0, 0)] * len(batch_shape) + [(0, width - n)])
            for mask, n in zip(masks, counts, strict=True)
        ]
        return jnp.stack(padded, axis=-2)


class MultiBinary(ArraySpace):
    """An int8 array of zeros and ones; `n` is its length or its shape."""

    def __init__(self, n: int | Sequence[int]) -> None:
        super().__init__(np.int8(0), np.int8(1), as_shape("n", n), np.dtype(np.int8))

    def sample(self, key: Array) -> Array:
        key = as_key(key, "sample(key)")
        return self._draw(lambda shape: random.bernoulli(key, 0.5, shape)).astype(self.dtype)

    def __repr__(self) -> str:
        return f"MultiBinary({self.shape[0] if len(self.shape) == 1 else self.shape})"


def _as_mask(mask: Any, shape: tuple[int, ...], space: ArraySpace) -> Array:
    mask = jnp.asarray(mask)
    if mask.shape != shape:
        raise ValueError(f"mask must have shape {shape} for {space}, got shape {mask.shape}")
    if jnp.issubdtype(mask.dtype, jnp.floating):
        # Logits and probabilities look like masks, and would be misread as one.
        raise TypeError(f"mask must be bools or integers, got {mask.dtype}")
    return mask.astype(bool)


def _sample_below(space: ArraySpace, key: Array, counts: Any) -> Array:
    choice = space._draw(lambda shape: random.randint(key, shape, 0, counts))
    # Every field of a state depends on the action, and would draw it again. Kept as an int instead of a
    # float, it lets the dynamics round differently on one device and on many.
    fits_a_float = counts.max() <= 2**24
    return computed_once(choice.astype(jnp.float32)).astype(space.dtype) if fits_a_float else choice


def _sample_allowed(space: ArraySpace, key: Array, mask: Array) -> Array:
    allowed_so_far = jnp.cumsum(mask, axis=-1, dtype=jnp.int32)
    rank = space._draw(lambda shape: random.randint(key, shape, 0, allowed_so_far[..., -1]))
    return jnp.argmax(allowed_so_far > rank[..., None], axis=-1).astype(space.dtype)
