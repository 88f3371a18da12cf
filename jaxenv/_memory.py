"""Refusing work whose result cannot fit in memory, before any of it is done."""

import contextlib
import os
from pathlib import Path

import jax

_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def require(size: int, what: str, advice: str) -> None:
    limit = _capacity()
    if limit is not None and size > limit:
        raise MemoryError(f"{what} needs {_in_units(size)}, but memory holds {_in_units(limit)}. {advice}")


def _capacity() -> int | None:
    """The accelerators' memory together, else the host's or its container's; None where it is unknown."""
    device_limit = (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit")
    if device_limit:
        return device_limit * jax.device_count()
    limits = []
    with contextlib.suppress(AttributeError, OSError, ValueError):
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    for path in _CGROUP_LIMITS:
        with contextlib.suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    return min(limits) * jax.process_count() if limits else None


def _in_units(size: float) -> str:
    for unit in ("bytes", "KiB", "MiB", "GiB"):
        if size < 1024:
            return f"{size:,.1f} {unit}"
        size /= 1024
    return f"{size:,.1f} TiB"
