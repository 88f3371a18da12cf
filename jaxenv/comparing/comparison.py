"""`compare`: a table and a figure of methods, with confidence intervals."""

import dataclasses
import functools
import math
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from jaxenv._util._messages import as_count
from jaxenv.comparing._results import Result, edges_of, results_of
from jaxenv.comparing._statistics import Interval, interval
from jaxenv.recording._curve import Curve
from jaxenv.recording._paths import PathLike

_CURVE_RESAMPLES = 2000  # at most, for each point


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """What `compare` found. It prints as a Markdown table, and a notebook shows its figure.

    Attributes:
        tasks: Their names.
        scores: By method, each seed's own score on each task, shaped (seeds, tasks).
        overall: By method, `(iqm, low, high)` over all tasks: of the normalised scores if there are `ranges`.
        by_task: By method and task, `(iqm, low, high)` of the scores as they are.
        ranges: By task, the scores that count as 0 and 1. It is empty if nothing was normalised.
        confidence: Of the intervals.
    """

    tasks: tuple[str, ...]
    scores: dict[str, np.ndarray]
    overall: dict[str, Interval]
    by_task: dict[str, dict[str, Interval]]
    ranges: dict[str, tuple[float, float]]
    confidence: float
    _results: dict[str, dict[str, Result]]
    _bootstrap: tuple[int, int]  # the resamples and the seed

    @functools.cached_property
    def chart(self) -> Curve:
        """The learning curves, if every method has them, beside the final scores. It has the `figure`."""
        from jaxenv.comparing._figure import figure

        by_steps = all(len({each.steps for each in own.values()}) == 1 for own in self._results.values())
        curves = {method: self._curve(method, by_steps) for method in self.scores if self._has_curves}
        what = "Training return" if self._has_curves else "Score"
        title = self.tasks[0] if len(self.tasks) == 1 else f"{len(self.tasks):,} tasks"
        labels = title, f"Normalised {what.lower()}" if self.ranges else what, self._caption()
        return Curve(figure(self.overall, curves, by_steps, labels))

    def save(self, path: PathLike) -> None:
        """Writes the figure as a PDF, a PNG or an SVG, by the path's suffix."""
        self.chart.save(path)

    def __repr__(self) -> str:
        heading = [task or "Score" for task in self.tasks] + ["Normalised"] * bool(self.ranges)
        rows = [["Method", "Seeds", *["Steps"] * self._has_curves, *heading]]
        for method, scores in self.scores.items():
            steps = "; ".join(
                dict.fromkeys(f"{each.steps or 0:,}" for each in self._results[method].values())
            )
            cells = [*self.by_task[method].values(), *[self.overall[method]] * bool(self.ranges)]
            rows.append([method, f"{len(scores):,}", *[steps] * self._has_curves, *map(_cell, cells)])
        rows = [[_as_text(cell) for cell in row] for row in rows]
        widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
        rows.insert(1, ["-" * width for width in widths])
        lines = [f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows]
        ends = "; ".join(
            f"{_as_text(task)} {low:.4g} and {high:.4g}" for task, (low, high) in self.ranges.items()
        )
        return "\n".join([*lines, "", self._caption(), *[f"0 and 1 stand for: {ends}"] * bool(ends)])

    def _repr_svg_(self) -> str:
        return self.chart.svg

    @property
    def _has_curves(self) -> bool:
        return all(each.curves is not None for own in self._results.values() for each in own.values())

    def _caption(self) -> str:
        means = "Interquartile means" + " of returns in the last tenth of training" * self._has_curves
        if all(len(scores) == 1 for scores in self.scores.values()):
            return f"{means}; an interval needs more than one seed"
        return f"{means}, with {100 * self.confidence:.4g}% stratified bootstrap intervals"

    def _curve(self, method: str, by_steps: bool) -> tuple[np.ndarray, np.ndarray]:
        """The places, and an interval at each. A short run has a point for each update."""
        results, (resamples, seed) = list(self._results[method].values()), self._bootstrap
        ends, spans = np.unique(edges_of(max(each.updates for each in results))[1:], return_index=True)
        curves = np.stack([np.asarray(each.curves).T[spans] for each in results], -1)
        options = self.confidence, min(resamples, _CURVE_RESAMPLES), seed
        found = [
            [np.nan] * 3 if np.isnan(x).any() else interval(x, *options)
            for x in _normalized(curves, self.ranges)
        ]
        return ends / ends[-1] * ((results[0].steps or 1) if by_steps else 1), np.transpose(found)


def compare(
    runs: Any,
    *,
    ranges: Mapping[str, tuple[float, float]] | None = None,
    confidence: float = 0.95,
    resamples: int = 20_000,
    seed: int = 0,
) -> Comparison:
    """The interquartile mean of each method over seeds and tasks, with a stratified bootstrap interval.

    A seed's score is the mean return of the training episodes that ended in the last tenth of its run.

    Args:
        runs: The folders or checkpoints that `jaxenv train` wrote. Or a dict by method of: such paths; the
            metrics of `train`, vmapped over seeds or not; one score for each seed; or a dict by task of
            metrics or scores.
        ranges: By task, the scores that count as 0 and 1, such as a random and a human player's. Without it,
            several tasks are each scaled from the lowest to the highest point of their curves and scores.
        confidence: Of the intervals.
        resamples: Of the bootstrap.
        seed: Of the bootstrap.
    """
    if not isinstance(confidence, numbers.Real) or not 0 < confidence < 1:
        raise ValueError(f"confidence must be between 0 and 1, such as 0.95, got {confidence!r}")
    bootstrap = as_count("resamples", resamples), as_count("seed", seed, least=0)
    results = results_of(runs)
    tasks = tuple(next(iter(results.values())))
    scores = {
        method: np.column_stack([each.scores for each in own.values()]) for method, own in results.items()
    }
    ends = _ranges(ranges, tasks, results)
    overall = {
        method: interval(_normalized(own, ends), confidence, *bootstrap) for method, own in scores.items()
    }
    by_task = {
        method: {task: interval(own[:, [at]], confidence, *bootstrap) for at, task in enumerate(tasks)}
        for method, own in scores.items()
    }
    return Comparison(tasks, scores, overall, by_task, ends, confidence, results, bootstrap)


def _ranges(
    given: Any, tasks: tuple[str, ...], results: dict[str, dict[str, Result]]
) -> dict[str, tuple[float, float]]:
    if not given:
        return {task: _extent([own[task] for own in results.values()]) for task in tasks if len(tasks) > 1}
    if lacking := [task for task in tasks if task not in given]:
        raise ValueError(
            f"there is no range for {lacking[0]!r}, only for {list(given)}. Give one for every task."
        )
    for task in tasks:
        if np.shape(given[task]) != (2,) or not -math.inf < given[task][0] < given[task][1] < math.inf:
            raise ValueError(
                f"the range of {task!r} must be a lower and a higher number, got {given[task]!r}"
            )
    return {task: (float(given[task][0]), float(given[task][1])) for task in tasks}


def _extent(results: list[Result]) -> tuple[float, float]:
    """With the curves, since where every method solves a task its scores alone span only their noise."""
    seen = np.concatenate(
        [x.ravel() for each in results for x in (each.scores, each.curves) if x is not None]
    )
    low, high = float(np.nanmin(seen)), float(np.nanmax(seen))
    return low if low < high else high - 1, high  # scores that are all equal count as 1


def _normalized(scores: np.ndarray, ranges: dict[str, tuple[float, float]]) -> np.ndarray:
    low, high = np.array(list(ranges.values()) or [(0, 1)]).T
    return (scores - low) / (high - low)


def _cell(found: Interval) -> str:
    iqm, low, high = (f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}" for value in found)
    return iqm if math.isnan(found.low) else f"{iqm} ({low} to {high})"


def _as_text(label: str) -> str:
    """A label that stays in its cell, and is no markup."""
    printable = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in label)
    return printable.replace("|", "\\|").replace("<", "\\<")
