"""The mutable side of a host-side environment, and the guarded calls by which compiled code reaches it."""

import contextlib
import functools
import secrets
import threading
from collections.abc import Callable
from typing import Any, NoReturn, Self

import jax
import numpy as np
from jax import Array
from jax.custom_batching import custom_vmap
from jax.experimental import io_callback
from jax.experimental.buffer_callback import buffer_callback
from jax.experimental.custom_partitioning import custom_partitioning

from jaxenv._util._compat import device_axes

_TICKET = jax.ShapeDtypeStruct((), np.uint32)
_ONE_COPY = "a host-side environment exists once, with all its lanes"


class Refusal(RuntimeError):
    """Raised on the host before anything has changed."""


class Host:
    """Simulators that change in place. Every call takes the newest ticket and gives the next."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._lock = threading.RLock()
        self._is_closed = False
        self._ticket: int | None = None
        # Starting anywhere, it does not take the tickets of another environment or of a saved state.
        self._issued = secrets.randbits(32)

    def call(self, work: Callable[..., Any], result: Any, ticket: Array | None, *arguments: Any) -> Any:
        """The next ticket and `work(*arguments)`, shaped like `result`. A reset needs no ticket.

        Only the tickets order the calls of one program. JAX's ordered callbacks would too, but after one has
        failed in the background, JAX raises its error again for every later one in the thread.
        """
        callback = functools.partial(self._serve, work), (_TICKET, result)
        return jax.lax.platform_dependent(
            _alone((ticket, jax.lax.stop_gradient(arguments))),
            cpu=functools.partial(_in_place, *callback),
            default=functools.partial(io_callback, *callback),
        )

    def look(self, work: Callable[[], Any], ticket: Any) -> Any:
        """`work()`, at once, for the newest ticket, which stays the newest."""
        with self._lock:
            self._admit(ticket)
            return work()

    def close(self) -> None:
        # A program that is still running must not lose its simulators. Its errors go to its own results.
        with contextlib.suppress(jax.errors.JaxRuntimeError):
            jax.effects_barrier()
        with self._lock:
            if not self._is_closed:
                self._is_closed = True
                self._release()

    def _release(self) -> None:
        raise NotImplementedError

    def _serve(self, work: Callable[..., Any], given: Any) -> tuple[np.uint32, Any]:
        ticket, arguments = jax.tree.map(lambda leaf: np.asarray(leaf).copy(), given)  # XLA reuses buffers
        with self._lock:
            self._admit(ticket)
            ticket, self._ticket = self._ticket, None  # work that fails halfway leaves no state
            try:
                outputs = work(*arguments)
            except Refusal:
                self._ticket = ticket
                raise
            self._ticket = self._issued = (self._issued + 1) % 2**32
            return np.uint32(self._ticket), outputs

    def _admit(self, ticket: Any) -> None:
        if self._is_closed:
            raise RuntimeError(f"{self.name} is closed")
        if ticket is not None and int(ticket) != self._ticket:
            cause = "has no episode under way" if self._ticket is None else "has moved on from this state"
            raise RuntimeError(
                f"{self.name} {cause}. A host-side environment cannot go back, so use each state once: go "
                "on from the newest, or call reset. evaluate resets too, and inside one jit a reset can "
                "overtake the steps before it."
            )

    def __repr__(self) -> str:
        return self.name

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            f"{self.name} lives in this process, so it cannot be pickled. Make one in each process."
        )


def _in_place(function: Callable[[Any], Any], result: Any, argument: Any) -> Any:
    """On XLA's own buffers. Most of an `io_callback`'s time goes into making JAX arrays of its arguments."""

    def fill(_: Any, buffers: Any, argument: Any) -> None:
        for buffer, value in zip(jax.tree.leaves(buffers), jax.tree.leaves(function(argument)), strict=True):
            np.asarray(buffer)[...] = value

    return buffer_callback(fill, result, has_side_effect=True)(argument)


def _alone(tree: Any) -> Any:
    """`tree`, unless the code around it would run more than once for one call."""
    if jax.sharding.get_abstract_mesh().size > 1 or any(
        jax.lax.axis_size(axis) > 1 for axis in device_axes()
    ):
        _refuse_devices()
    return _on_one_device(_unbatched(tree))


def _refuse_devices(*_: Any) -> NoReturn:
    raise ValueError(
        f"{_ONE_COPY}, so it cannot be sharded, or run inside pmap, shard_map or a mesh. Step it in a "
        "program on one device, and shard what it returns."
    )


# JAX asks for these rules only if `jit` spreads a program over devices, which is not known while tracing.
_on_one_device = custom_partitioning(lambda tree: tree)
_on_one_device.def_partition(partition=_refuse_devices, sharding_rule=_refuse_devices)


@custom_vmap
def _unbatched(tree: Any) -> Any:
    return tree


@_unbatched.def_vmap
def _refuse_vmap(*_: Any) -> NoReturn:
    raise ValueError(f"{_ONE_COPY}, so it cannot be vmapped. Give it more lanes, or make one for each run.")
