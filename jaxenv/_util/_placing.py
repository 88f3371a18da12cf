"""Moving arrays between devices and the host, in one process or in several."""

import contextlib
import json
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.experimental import multihost_utils
from jax.sharding import AbstractMesh, NamedSharding, Sharding

from jaxenv._util import _compat
from jaxenv._util._strictness import marking

_MAX_MESSAGE = 1000
_SHARED_ERRORS = (OSError, TypeError, ValueError, MemoryError, RuntimeError)


def is_global(array: Any) -> bool:
    """Whether some of it lies with other processes."""
    return isinstance(array, Array) and not array.is_fully_addressable


def gather(array: Array) -> np.ndarray:
    """The whole of a global array. Every process must call it."""
    if array.is_fully_replicated and array.addressable_shards:
        return np.asarray(array.addressable_data(0))
    with _compat.enable_x64(array.dtype.itemsize >= 8):
        return multihost_utils.process_allgather(array, tiled=True)


def all_agree(value: Any) -> bool:
    """Whether every process passes the same small JSON value."""
    return all(other == value for other in _exchange(value))


@contextlib.contextmanager
def together() -> Iterator[None]:
    """Waits for the block to end in every process. An error in one is raised in all, so that none hangs."""
    try:
        yield
    except BaseException as error:
        kind = next((i for i, kind in enumerate(_SHARED_ERRORS) if isinstance(error, kind)), -1)
        _exchange([kind, (str(error) or type(error).__name__)[:_MAX_MESSAGE]])
        raise
    for process, failure in enumerate(_exchange(None)):
        if failure is not None:
            raise _SHARED_ERRORS[failure[0]](f"In process {process}: {failure[1]}")


def sharding_of(like: Any) -> Sharding | None:
    """Where `like` is bound to lie. None leaves JAX free to move an array, as it may move `like`."""
    if isinstance(like, jax.core.Tracer) or (isinstance(like, Array) and not like.committed):
        return None
    sharding = getattr(like, "sharding", None)
    if isinstance(sharding, NamedSharding) and isinstance(sharding.mesh, AbstractMesh):
        is_in_force = jax.sharding.get_abstract_mesh() == sharding.mesh and not sharding.mesh.empty
        return NamedSharding(_compat.get_mesh(), sharding.spec) if is_in_force else None
    return sharding


@marking
def place(array: np.ndarray, sharding: Sharding | None, weak: bool = False) -> Array:
    if sharding is None:
        placed = jnp.asarray(array)
    else:  # device_put would compare the copies of all processes
        placed = jax.make_array_from_callback(array.shape, sharding, lambda index: np.asarray(array[index]))
    if not weak:
        return placed
    # The width of a weak type follows this flag, which may have been another at the time of saving.
    with _compat.enable_x64(array.dtype.name in ("int64", "float64", "complex128")):
        return jax.jit(_weaken, out_shardings=sharding)(placed)


def _weaken(array: Array) -> Array:
    # JAX has no public cast to a weak type, but full_like keeps that of its first argument.
    zero = jnp.asarray(np.zeros((), array.dtype).item())
    if zero.dtype != array.dtype:
        return array
    return jnp.vectorize(lambda element: jax.lax.full_like(zero, element))(array)


def _exchange(value: Any) -> list[Any]:
    """The small JSON value of each process."""
    if jax.process_count() == 1:
        return [value]
    text = json.dumps(value).encode().ljust(13 * _MAX_MESSAGE)  # JSON spends up to 12 bytes on a character
    rows = multihost_utils.process_allgather(np.frombuffer(text, np.uint8))
    return [json.loads(row.tobytes()) for row in rows]
