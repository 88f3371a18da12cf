"""Threefry-2x32-20 (Salmon et al., 2011) as straight-line array code, and key handling.

JAX's own Threefry lowers to a loop on CPU, which XLA cannot fuse with the code around it.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxenv._util._messages import describe
from jaxenv.ops._fusion import hashed_once

_IMPL = "threefry2x32"
_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))
_PARITY = np.uint32(0x1BD11BDA)
# Any odd stride gives each lane its own key; a large one also keeps hand-made keys like [1, 0] apart.
_LANE_STRIDE = np.uint32(0x9E3779B9)
# Batches have fewer lanes than this, so no lane's reset key is another lane's step key.
_RESET_INDEX = np.uint32(2**31)


@jax.jit
def _encrypt(k0: Array, k1: Array, counter: ArrayLike) -> tuple[Array, Array]:
    schedule = (k0, k1, k0 ^ k1 ^ _PARITY)
    x1 = k1 + counter
    x0 = jnp.broadcast_to(k0, x1.shape)
    for group in range(1, 6):
        for bits in _ROTATIONS[(group - 1) % 2]:  # in lax, which traces several times faster than jnp
            left, right = (
                lax.shift_left(x1, np.uint32(bits)),
                lax.shift_right_logical(x1, np.uint32(32 - bits)),
            )
            x0 = lax.add(x0, x1)
            x1 = lax.bitwise_xor(x0, lax.bitwise_or(left, right))
        x0 = x0 + schedule[group % 3]
        x1 = x1 + (schedule[(group + 1) % 3] + np.uint32(group))
    return x0, x1


def block(key: Array, counter: ArrayLike) -> tuple[Array, Array]:
    """The two output words for each uint32 counter."""
    k0, k1 = jax.random.key_data(key)
    return _encrypt(k0, k1, counter)


def is_threefry(key: Array) -> bool:
    return str(jax.random.key_impl(key)) == _IMPL


def from_words(words: Array) -> Array:
    """The threefry key of these two uint32 words, whatever the default kind of key is."""
    return jax.random.wrap_key_data(words, impl=_IMPL)


def derive(key: Array, counter: ArrayLike) -> Array:
    """A new key for each uint32 counter."""
    return from_words(_derived_words(jax.random.key_data(key), counter))


@jax.jit
def _derived_words(words: Array, counter: ArrayLike) -> Array:
    return hashed_once(_pair(*_encrypt(words[0], words[1], counter)))


def _pair(k0: Array, k1: Array) -> Array:
    # XLA drops a concatenated pair that is only taken apart again. It keeps one that is computed on, and
    # one from jnp.stack, which vmap transposes.
    return jnp.concatenate([k0[..., None], k1[..., None]], axis=-1)


def _offset(key: Array, index: ArrayLike, salt: ArrayLike = 0) -> Array:
    # Threefry is designed for related keys, so this needs no hash. The high word moves, because seeds
    # differ in the low one.
    k0, k1 = jax.random.key_data(key)
    return from_words(_pair(k0 + jnp.asarray(index, jnp.uint32) * _LANE_STRIDE, k1 ^ salt if salt else k1))


def batch_key(key: Array) -> Array:
    """What `lane_key` counts from. Unhashed, the offsets of a batch within a batch would add up and collide.

    It is Threefry's whatever `key` is, since under `vmap` other kinds draw for all lanes from the first key.
    """
    if not is_threefry(key):
        return from_words(jax.random.bits(key, (2,), jnp.uint32))
    return derive(key, _RESET_INDEX)  # a counter that no draw from `key` itself reaches


def lane_key(key: Array, lane: Array) -> Array:
    """One lane's key, from a `batch_key`. Threefry is made for related keys, so an offset needs no hash."""
    return _offset(key, lane + np.uint32(1))


def reset_key(key: Array, salt: np.uint32) -> Array:
    """The key for an automatic reset, distinct from the key of the step before it."""
    if not is_threefry(key):
        return jax.random.fold_in(key, _RESET_INDEX | salt)
    return _offset(key, _RESET_INDEX, salt)


def as_key(key: Any, usage: str) -> Array:
    """`key` as one typed key. `usage` is the call as it should be written, for the error."""
    if isinstance(key, (jax.Array, np.ndarray)):
        if key.dtype == np.uint32 and key.ndim > 0 and key.shape[-1] == _raw_key_size():
            key = jax.random.wrap_key_data(jnp.asarray(key))
        if jnp.issubdtype(key.dtype, jax.dtypes.prng_key):
            if key.shape == ():
                return key
            raise ValueError(
                f"{usage} takes one key, got a batch of keys of shape {key.shape}. An environment from "
                "make_vec derives its lanes' keys from one key; anything else needs jax.vmap."
            )
    if isinstance(key, (int, np.integer)):
        raise TypeError(
            f"{usage} takes a key, got the int {key}. Turn a seed into a key with jax.random.key({key}), "
            "and check the order of the arguments."
        )
    raise TypeError(
        f"{usage} takes a key from jax.random.key(seed) or jax.random.PRNGKey(seed), got {describe(key)}. "
        "Check the order of the arguments."
    )


def _raw_key_size() -> int:
    return 2 if jax.config.jax_default_prng_impl == _IMPL else 4  # type: ignore[attr-defined]
