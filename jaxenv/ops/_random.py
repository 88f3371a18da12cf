"""Random draws for hot paths, which `jaxenv.random` exports."""

import math
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike, DTypeLike

from jaxenv._util._messages import as_shape, describe
from jaxenv._util._strictness import lenient
from jaxenv.ops import _threefry


@lenient
def split(key: Array, num: int | Sequence[int] = 2) -> Array:
    """`num` new keys, of the same kind as `key`."""
    shape = as_shape("num", num)
    typed = _threefry.as_key(key, "split(key, num)")
    if not _threefry.is_threefry(typed):
        return jax.random.split(key, shape)
    return _like(key, _threefry.derive(typed, _counters(shape)))


@lenient
def fold_in(key: Array, data: ArrayLike) -> Array:
    """A new key from `key` and an integer. Cheaper than `split` where keys are used one by one."""
    typed = _threefry.as_key(key, "fold_in(key, data)")
    if np.ndim(data) != 0:
        raise ValueError(f"fold_in(key, data) takes one integer, got {describe(data)}")
    if not _threefry.is_threefry(typed):
        return jax.random.fold_in(key, data)
    return _like(key, _threefry.derive(typed, jnp.asarray(data, jnp.uint32)))


@lenient
def bits(key: Array, shape: Sequence[int] = ()) -> Array:
    """Uniform uint32 words."""
    key, shape = _threefry.as_key(key, "a random draw"), as_shape("shape", shape)
    if not _threefry.is_threefry(key):
        return jax.random.bits(key, shape, jnp.uint32)
    high, low = _threefry.block(key, _counters(shape))
    return high ^ low


@lenient
def uniform(
    key: Array,
    shape: Sequence[int] = (),
    dtype: DTypeLike = jnp.float32,
    minval: ArrayLike = 0.0,
    maxval: ArrayLike = 1.0,
) -> Array:
    """Uniform floats from `minval` to `maxval`; float32 by default, with x64 on too."""
    if np.dtype(dtype) != np.float32:
        return jax.random.uniform(key, shape, dtype, minval, maxval)
    check_broadcasts(shape, minval=minval, maxval=maxval)
    return _spread(bits(key, shape), jnp.asarray(minval, dtype), jnp.asarray(maxval, dtype))


@lenient
def normal(key: Array, shape: Sequence[int] = (), dtype: DTypeLike = jnp.float32) -> Array:
    """Standard normal floats; float32 by default, with x64 on too."""
    if np.dtype(dtype) != np.float32:
        return jax.random.normal(key, shape, dtype)
    above_minus_one = np.nextafter(np.float32(-1), np.float32(0))
    return np.float32(math.sqrt(2)) * jax.lax.erf_inv(uniform(key, shape, dtype, above_minus_one, 1))


@lenient
def bernoulli(key: Array, p: ArrayLike = 0.5, shape: Sequence[int] | None = None) -> Array:
    """True with probability `p`, taken as a float32."""
    shape = np.shape(p) if shape is None else shape
    check_broadcasts(shape, p=p)
    return uniform(key, shape) < jnp.asarray(p, jnp.float32)


@lenient
def randint(key: Array, shape: Sequence[int], minval: ArrayLike, maxval: ArrayLike) -> Array:
    """Uniform int32 from `minval` up to, but not including, `maxval`; `minval` where the range is empty.

    The values differ from those of `jax.random.randint`, which needs four Threefry blocks where this
    needs one. Each value's probability is within 2**-64 of exact.
    """
    key, shape = _threefry.as_key(key, "a random draw"), as_shape("shape", shape)
    check_broadcasts(shape, minval=minval, maxval=maxval)
    minval, maxval = jnp.asarray(minval, jnp.int32), jnp.asarray(maxval, jnp.int32)
    if not _threefry.is_threefry(key):
        return jax.random.randint(key, shape, minval, maxval, jnp.int32)
    span = (jnp.maximum(minval, maxval) - minval).astype(jnp.uint32)
    return minval + scale_bits(*_threefry.block(key, _counters(shape)), span).astype(jnp.int32)


@jax.jit
def _spread(words: Array, minval: Array, maxval: Array) -> Array:
    one_to_two = (words >> np.uint32(9)) | np.float32(1).view(np.uint32)
    unit = jax.lax.bitcast_convert_type(one_to_two, jnp.float32) - 1
    return jnp.maximum(minval, unit * (maxval - minval) + minval)


@jax.jit
def scale_bits(high: Array, low: Array, span: Array) -> Array:
    """A uniform number below `span` from two random words, all uint32, so that one `bits` serves many draws.

    It is the top word of the product of `span` and the 64-bit fraction `high`:`low`, as in `randint`.
    """
    middle = high * span
    carry = middle + _multiply_high(low, span) < middle
    return _multiply_high(high, span) + carry


def _multiply_high(a: Array, b: Array) -> Array:
    # In 16-bit halves, because uint64 exists only with x64 on.
    a_high, a_low, b_high, b_low = a >> 16, a & 0xFFFF, b >> 16, b & 0xFFFF
    first = a_high * b_low + (a_low * b_low >> 16)
    second = a_low * b_high + (first & 0xFFFF)
    return a_high * b_high + (first >> 16) + (second >> 16)


def _counters(shape: tuple[int, ...]) -> ArrayLike:
    size = math.prod(shape)
    if size >= 2**32:
        raise ValueError(f"one draw gives fewer than 2**32 values, but shape {shape} holds {size:,}")
    return jnp.arange(size, dtype=jnp.uint32).reshape(shape) if shape else np.uint32(0)


def _like(original: Array, keys: Array) -> Array:
    return jax.random.key_data(keys) if original.dtype == np.uint32 else keys


def check_broadcasts(shape: Sequence[int], **arguments: ArrayLike) -> None:
    shape = as_shape("shape", shape)
    for name, value in arguments.items():
        own = np.shape(value)
        if len(own) > len(shape) or any(
            a not in (1, b) for a, b in zip(own[::-1], shape[::-1], strict=False)
        ):
            raise ValueError(f"{name} has shape {own}, which does not broadcast to {shape}")
