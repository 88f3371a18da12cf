"""Nested lists on the host, which stand for batch axes."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from jaxenv._util._messages import describe


def as_list(data: Any, name: str) -> list[Any]:
    if isinstance(data, (np.ndarray, jax.Array)) and data.ndim:
        return list(np.asarray(data))
    if not isinstance(data, (list, tuple, range)) or hasattr(data, "_fields"):
        raise TypeError(f"{name} must be a list, got {describe(data)}")
    return list(data)


def nested_shape(data: Any) -> tuple[int, ...]:
    """The shape of nested lists, going by the first entry at each depth."""
    if isinstance(data, np.ndarray):
        return data.shape
    return (len(data), *nested_shape(data[0] if data else None)) if isinstance(data, (list, tuple)) else ()


def each_nested(
    shape: tuple[int, ...], data: Any, name: str, convert: Callable[[Any, str], Any]
) -> list[Any]:
    """`convert(entry, its name)` for each entry of nested lists of `shape`, in row-major order."""
    if not shape:
        return [convert(data, name)]
    rows = as_list(data, name)
    if len(rows) != shape[0]:
        raise ValueError(f"{name} must have {shape[0]:,} entries, got {len(rows):,}")
    return [x for i, row in enumerate(rows) for x in each_nested(shape[1:], row, f"{name}[{i}]", convert)]


def nested(shape: tuple[int, ...], entries: list[Any]) -> Any:
    """Nested lists of `shape` from entries in row-major order."""
    return np.fromiter(entries, object, len(entries)).reshape(shape).tolist()


def stacked(template: Any, shape: tuple[int, ...], values: list[Any]) -> Any:
    """`values`, each shaped like `template`, laid out along leading axes of `shape`, and then zeros."""

    def stack(like: Any, *leaves: Any) -> Any:
        rows = np.zeros((np.prod(shape, dtype=int), *like.shape), like.dtype)
        if leaves:
            rows[: len(leaves)] = leaves
        return rows.reshape(shape + like.shape)

    return jax.tree.map(stack, template, *values)
