"""From the values of several seeds, with gaps, to one line and its band."""

from typing import Any, NamedTuple

import numpy as np

from jaxenv import faults
from jaxenv._util._messages import describe

_MAX_POINTS = 500
_LARGEST = 1e300  # sums and differences of anything larger might overflow


class Series(NamedTuple):
    label: str | None
    seeds: int
    extent: np.ndarray  # the first and last step, with a value or not; empty if there are no steps
    steps: np.ndarray  # (points,): where some seed has a value or a fault
    quartiles: np.ndarray  # (3, points): lower, median, upper; NaN where faults leave no seed


def summarize(steps: Any, values: Any, label: str | None) -> Series:
    steps, values = _checked(steps, values, "values" if label is None else f"values[{label!r}]")
    extent = np.array([steps.min(), steps.max()] if steps.size else [])
    known = np.abs(values) < _LARGEST
    with np.errstate(over="ignore"):
        broken = np.asarray(faults.of(values.astype(np.float32))) != 0
    seeds = [seed for seed in zip(steps, values, known, broken, strict=True) if seed[2].any()]
    if not seeds:
        return Series(label, len(values), extent, np.empty(0), np.empty((3, 0)))
    runs = [(*_thinned(x[keep], y[keep]), x[is_fault]) for x, y, keep, is_fault in seeds]
    shared = np.unique(np.concatenate([x for x, _, _ in runs]))
    if len(shared) > _MAX_POINTS:
        shared = shared[np.linspace(0, len(shared) - 1, _MAX_POINTS).round().astype(int)]
    # One fault between two points is enough to part them.
    breaks = np.concatenate([at for _, _, at in runs])
    shared = np.union1d(shared, breaks[np.unique(np.searchsorted(shared, breaks), return_index=True)[1]])
    lines = np.array([_bridged(shared, *run) for run in runs])
    quartiles, has_value = np.full((3, len(shared)), np.nan), ~np.isnan(lines).all(0)
    quartiles[:, has_value] = np.nanpercentile(lines[:, has_value], [25, 50, 75], axis=0)
    return Series(label, len(values), extent, shared, quartiles)


def _bridged(shared: np.ndarray, steps: np.ndarray, values: np.ndarray, breaks: np.ndarray) -> np.ndarray:
    """A seed counts from its first value to its last, but not between two that a fault parts."""
    line = np.interp(shared, steps, values, left=np.nan, right=np.nan)
    is_parted = np.isin(np.searchsorted(steps, shared), np.searchsorted(steps, breaks))
    return np.where(is_parted & ~np.isin(shared, steps), np.nan, line)


def _thinned(steps: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One mean for each distinct step, or for each of `_MAX_POINTS` equal spans if that is fewer."""
    starts = np.flatnonzero(np.diff(steps, prepend=-np.inf))
    if len(starts) <= _MAX_POINTS:
        return steps[starts], np.add.reduceat(values, starts) / np.diff(starts, append=len(steps))
    edges = np.linspace(steps[0], steps[-1], _MAX_POINTS, endpoint=False)
    starts = np.unique(np.searchsorted(steps, edges))
    counts = np.diff(starts, append=len(steps))
    return np.add.reduceat(steps, starts) / counts, np.add.reduceat(values, starts) / counts


def _checked(steps: Any, values: Any, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Both as float64 of shape (seeds, points)."""
    steps, values = _as_numbers("steps", steps), _as_numbers(name, values)
    if values.ndim not in (1, 2):
        raise ValueError(f"{name} must have shape (points,) or (seeds, points), got {values.shape}")
    if steps.shape not in (shapes := dict.fromkeys((values.shape[-1:], values.shape))):
        raise ValueError(
            f"{name} has shape {values.shape}, with its points last, so steps must have shape "
            f"{' or '.join(map(str, shapes))}, got {steps.shape}"
        )
    if not (np.abs(steps) < _LARGEST).all() or (np.diff(steps) < 0).any():
        raise ValueError("steps must be finite and ascending. The order of the arguments is steps, values.")
    values = np.atleast_2d(values)
    return np.broadcast_to(steps, values.shape), values


def _as_numbers(name: str, given: Any) -> np.ndarray:
    try:
        return np.asarray(given, np.float64)
    except (TypeError, ValueError) as error:
        raise TypeError(f"{name} must be an array of numbers, outside jit, got {describe(given)}") from error
