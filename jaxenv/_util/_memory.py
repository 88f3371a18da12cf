"""Refusing work whose result cannot fit in memory, before any of it is done."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jax

from jaxenv._util import _trees

if sys.platform != "win32":
    import resource

_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def require(size: int, what: str, advice: str) -> None:
    """Raises a MemoryError if `what`, of `size` bytes, cannot fit in memory."""
    limit = _capacity()
    if limit is not None and size > limit:
        raise MemoryError(f"{what} needs {_in_units(size)}, but memory holds {_in_units(limit)}. {advice}")


def require_for_call(
    function: Callable[[Any], Any], argument: Any, devices: int, what: str, advice: str
) -> None:
    """`require` for all that `function(argument)` holds at once. `argument` need have only shapes."""
    size = _trees.size_in_bytes(argument)
    require(size, what, advice)
    limit, traced = _capacity(), jax.jit(function).trace(argument)
    # Only the compiler knows which arrays exist together. It is asked only if all of them would not fit.
    if limit is None or devices * (size + _size_of_all_arrays(traced.jaxpr)) <= limit:
        return
    if use := traced.lower().compile().memory_analysis():
        size = use.argument_size_in_bytes + use.temp_size_in_bytes + use.output_size_in_bytes
        require(devices * size, what, advice)


@contextlib.contextmanager
def explaining_exhaustion(what: str, advice: str) -> Iterator[None]:
    """Turns a failed allocation into a `MemoryError`. What others hold at that moment cannot be foreseen."""
    try:
        yield
    except (jax.errors.JaxRuntimeError, ValueError) as error:
        if "out of memory" not in str(error).lower():
            raise
        raise MemoryError(f"{what} ran out of memory. {advice}") from error


def _size_of_all_arrays(program: Any) -> int:
    """The bytes of every value that a jaxpr and those inside it compute."""
    size = 0
    for equation in getattr(getattr(program, "jaxpr", program), "eqns", ()):
        values = [variable.aval for variable in equation.outvars if hasattr(variable.aval, "dtype")]
        size += _trees.size_in_bytes(values) + sum(map(_size_of_all_arrays, jax.tree.leaves(equation.params)))
    return size


def _capacity() -> int | None:
    """The accelerators' memory together, else the least of the host's limits; None where it is unknown."""
    device_limit = (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit")
    if device_limit:
        return device_limit * jax.device_count()
    limits = []
    with contextlib.suppress(AttributeError, OSError, ValueError):
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    for path in _CGROUP_LIMITS:
        with contextlib.suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    if sys.platform != "win32":
        allowed = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
        limits += [limit for limit in allowed if limit != resource.RLIM_INFINITY]
    return min(limits) * jax.process_count() if limits else None


def _in_units(size: float) -> str:
    for unit in ("bytes", "KiB", "MiB", "GiB"):
        if size < 1024:
            return f"{size:,.1f} {unit}"
        size /= 1024
    return f"{size:,.1f} TiB"
