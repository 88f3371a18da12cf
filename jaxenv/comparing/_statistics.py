"""The interquartile mean and its stratified bootstrap interval (Agarwal et al., 2021)."""

from typing import NamedTuple

import numpy as np

_MOST_AT_ONCE = 2**22  # resampled scores


class Interval(NamedTuple):
    """An interquartile mean, and the ends of its confidence interval: NaN for a single seed."""

    iqm: float
    low: float
    high: float


def interval(scores: np.ndarray, confidence: float, resamples: int, seed: int) -> Interval:
    """Of `scores`, shaped (seeds, tasks). Each resample draws each task's seeds anew, and keeps the tasks."""
    seeds, tasks = scores.shape
    if seeds == 1:
        return Interval(float(_iqm(scores.ravel())), np.nan, np.nan)
    chance, at_once = np.random.default_rng(seed), max(_MOST_AT_ONCE // scores.size, 1)
    means = []
    for done in range(0, resamples, at_once):
        drawn = chance.integers(seeds, size=(min(at_once, resamples - done), seeds, tasks))
        means.append(_iqm(scores[drawn, np.arange(tasks)].reshape(len(drawn), -1)))
    ends = np.quantile(np.concatenate(means), [(1 - confidence) / 2, (1 + confidence) / 2])
    return Interval(float(_iqm(scores.ravel())), *map(float, ends))


def _iqm(values: np.ndarray) -> np.ndarray:
    count = values.shape[-1]
    return np.sort(values)[..., count // 4 : count - count // 4].mean(-1)
