"""Arrays between bounds."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import DTypeLike

from jaxenv import random
from jaxenv._util._messages import as_shape, describe
from jaxenv._util._trees import is_concrete, numpy_for
from jaxenv.ops._fusion import computed_once
from jaxenv.ops._threefry import as_key
from jaxenv.spaces._base import ArraySpace, is_real


class Box(ArraySpace):
    """Arrays with `low <= x <= high` in every entry.

    The bounds broadcast to `shape`, which defaults to theirs. They may be infinite, and may be traced,
    as they are when they depend on an environment's parameters.
    """

    def __init__(
        self, low: Any, high: Any, shape: int | Sequence[int] | None = None, dtype: DTypeLike = np.float32
    ) -> None:
        dtype = np.dtype(jax.dtypes.canonicalize_dtype(dtype))
        if not is_real(dtype):
            raise TypeError(f"a Box holds floats, integers or bools, got dtype {dtype}")
        low, high = _as_bound("low", low, dtype), _as_bound("high", high, dtype)
        wanted = None if shape is None else as_shape("shape", shape)
        try:
            joint = np.broadcast_shapes(low.shape, high.shape, wanted or ())
        except ValueError:
            joint = None
        if joint is None or wanted not in (None, joint):
            target = "one shape" if wanted is None else f"shape {wanted}"
            raise ValueError(f"low {low.shape} and high {high.shape} do not broadcast to {target}")
        if is_concrete(low, high) and np.any(low > high):
            raise ValueError(f"low must not exceed high, got low={_show(low)} and high={_show(high)}")
        super().__init__(low, high, joint, dtype)

    @property
    def low(self) -> Any:
        return self._broadcast(self._low)

    @property
    def high(self) -> Any:
        return self._broadcast(self._high)

    def sample(self, key: Array) -> Array:
        """Uniform between finite bounds, exponential beyond a single bound, and normal with none."""
        key = as_key(key, "sample(key)")
        if jnp.issubdtype(self.dtype, jnp.floating):
            floats = self._draw(lambda shape: self._sample_floats(key, shape))
            return computed_once(self._clip(floats.astype(self.dtype)))
        return self._draw(lambda shape: self._sample_integers(key, shape))

    def __repr__(self) -> str:
        return f"Box({_show(self._low)}, {_show(self._high)}, {self.shape}, {self.dtype})"

    def _broadcast(self, bound: Any) -> Any:
        return numpy_for(bound).broadcast_to(bound, self.shape)

    def _sample_floats(self, key: Array, shape: tuple[int, ...]) -> Array:
        has_low, has_high = jnp.isfinite(self._low), jnp.isfinite(self._high)
        low, high = jnp.where(has_low, self._low, 0), jnp.where(has_high, self._high, 0)
        unit = random.uniform(key, shape, jnp.promote_types(self.dtype, jnp.float32))
        # Weighting the ends cannot overflow, as high - low can.
        between = (1 - unit) * low + unit * high
        if is_concrete(self._low, self._high) and np.isfinite([self.low, self.high]).all():
            return between
        excess = -jnp.log1p(-unit)
        return jnp.select(
            [has_low & has_high, has_low, has_high],
            [between, low + excess, high - excess],
            random.normal(key, shape, unit.dtype),
        )

    def _sample_integers(self, key: Array, shape: tuple[int, ...]) -> Array:
        if self.dtype.itemsize < 4:
            low, high = self._low.astype(np.int32), self._high.astype(np.int32)
            return random.randint(key, shape, low, high + 1).astype(self.dtype)
        # high + 1 may not fit the dtype, so count in unsigned words, where the full range wraps to 0.
        word = np.dtype(f"uint{8 * self.dtype.itemsize}")
        low, high = jnp.asarray(self._low).astype(word), jnp.asarray(self._high).astype(word)
        span = high - low + 1
        within_span = jax.random.randint(key, shape, word.type(0), span, word)
        offset = jnp.where(span == 0, jax.random.bits(key, shape, word), within_span)
        return (low + offset).astype(self.dtype)


def _as_bound(name: str, bound: Any, dtype: np.dtype[Any]) -> Any:
    if not is_concrete(bound):
        return jnp.asarray(bound, dtype)
    given = np.asarray(bound)
    if not is_real(given.dtype) or np.isnan(given).any():
        raise ValueError(f"{name} must be numbers, got {describe(bound)}")
    with np.errstate(over="ignore", invalid="ignore"):
        cast = given.astype(dtype)
    if not jnp.issubdtype(dtype, jnp.floating) and np.any(cast != given):
        raise ValueError(f"{name}={_show(given)} does not fit the dtype {dtype}")
    cast.flags.writeable = False
    return cast


def _show(bound: Any) -> str:
    if not is_concrete(bound):
        return "<traced>"
    if bound.size and np.all(bound == bound.flat[0]):
        return str(bound.flat[0])
    text = np.array2string(bound, separator=", ", threshold=16, formatter={"all": str})
    return " ".join(text.split())
