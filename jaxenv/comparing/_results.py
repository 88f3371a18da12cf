"""From saved runs, a learner's metrics or plain scores to the results of each method on each task."""

import collections
import math
import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from jaxenv._util._messages import describe
from jaxenv.saving.checkpoint import load

POINTS = 50  # of a learning curve
_SCORED_SHARE = 0.1  # of a run, at its end


class Result(NamedTuple):
    """Of one method on one task."""

    scores: np.ndarray  # (seeds,)
    curves: np.ndarray | None  # (seeds, POINTS): NaN before the first episode's end; None for plain scores
    steps: int | None  # of each seed
    updates: int = 0


def results_of(runs: Any) -> dict[str, dict[str, Result]]:
    """By method and by task. Every method has the same tasks, in the same order."""
    if _is_metrics(runs):
        raise TypeError('compare takes metrics in a dict by method, such as {"PPO": metrics}')
    if isinstance(runs, Mapping):
        results = {str(method): _by_task(each, str(method)) for method, each in runs.items()}
    elif _are_paths(runs):
        results = {method: _by_task(paths, method) for method, paths in by_method(_listed(runs)).items()}
    else:
        raise TypeError(f"compare takes the paths of runs, or a dict by method, got {describe(runs)}")
    tasks = list(dict.fromkeys(task for each in results.values() for task in each))
    if not tasks:
        raise ValueError("there is nothing to compare")
    for method, each in results.items():
        if lacking := [task for task in tasks if task not in each]:
            raise ValueError(f"{method} has no run on {lacking[0]!r}. Every method needs every task.")
        if len(set((seeds := {task: len(result.scores) for task, result in each.items()}).values())) > 1:
            raise ValueError(f"{method} needs as many seeds on each task, so that they weigh alike: {seeds}")
    return {method: {task: each[task] for task in tasks} for method, each in results.items()}


def edges_of(updates: int) -> np.ndarray:
    """The updates before each span of a learning curve, and then all of them."""
    return -(-np.arange(POINTS + 1) * updates // POINTS)


def by_method(paths: Sequence[Any]) -> dict[str, list[Any]]:
    """A method is named by its learner, and by the settings that tell two of its runs on one task apart."""
    recipes = [_recipe(path)[1] for path in paths]
    seen = collections.defaultdict(set)
    for recipe in recipes:
        for name, value in recipe["settings"].items():
            seen[recipe["agent"], name, _task(recipe)].add(repr(value))
    varied = dict.fromkeys((agent, name) for (agent, name, _), values in seen.items() if len(values) > 1)
    methods = collections.defaultdict(list)
    for path, recipe in zip(paths, recipes, strict=True):
        own = {name: recipe["settings"][name] for agent, name in varied if agent == recipe["agent"]}
        methods[_named(recipe["agent"].upper(), own)].append(path)
    return methods


def _by_task(value: Any, method: str) -> dict[str, Result]:
    if _are_paths(value):
        return _of_runs(_listed(value), method)
    if isinstance(value, Mapping) and not _is_metrics(value):
        return {str(task): _of_arrays(each, f"{method} on {task}") for task, each in value.items()}
    return {"": _of_arrays(value, method)}


def _of_runs(paths: Sequence[Any], method: str) -> dict[str, Result]:
    by_task: dict[str, list[Result]] = collections.defaultdict(list)
    holders: dict[tuple[str, int], Any] = {}
    for path, recipe in map(_recipe, paths):
        task, settings = _task(recipe), recipe["settings"]
        if recipe["updates"] < settings["total_steps"] // (settings["num_envs"] * settings["num_steps"]):
            raise ValueError(f"{path} is unfinished. Run its `jaxenv train` command again to finish it.")
        for seed in range(recipe["seed"], recipe["seed"] + recipe["seeds"]):
            if (task, seed) in holders:  # counted twice, it would narrow the interval
                raise ValueError(
                    f"{holders[task, seed]} and {path} both hold seed {seed} of {method} on {task}"
                )
            holders[task, seed] = path
        by_task[task].append(_of_metrics(load(path)["metrics"], str(path)))
    return {task: _joined(each, f"{method} on {task}") for task, each in by_task.items()}


def _joined(results: list[Result], name: str) -> Result:
    scores, curves, steps, updates = zip(*results, strict=True)
    if len(set(steps)) > 1:
        raise ValueError(f"the runs of {name} differ in their steps: {sorted(set(steps))}")
    return Result(np.concatenate(scores), np.concatenate(curves), steps[0], max(updates))


def _of_arrays(value: Any, name: str) -> Result:
    if _is_metrics(value):
        return _of_metrics(value, name)
    scores = np.asarray(value if isinstance(value, list) or not isinstance(value, Sequence) else None)
    if scores.ndim != 1 or scores.dtype.kind not in "biuf" or not scores.size:
        raise TypeError(
            f"{name} must be a learner's metrics, or one score for each seed, got {describe(value)}"
        )
    if not np.isfinite(scores).all():
        raise ValueError(f"seed {np.argmin(np.isfinite(scores))} of {name} has no finite score")
    return Result(scores.astype(float), None, None)


def _of_metrics(metrics: Mapping[str, Any], name: str) -> Result:
    returns, counts = (
        np.atleast_2d(np.asarray(metrics[each], float)) for each in ("episode_return", "episodes")
    )
    if returns.ndim > 2:
        raise ValueError(f"the metrics of {name} must be (seeds, updates), got {returns.shape}")
    if np.any(metrics.get("faults", 0)):
        raise ValueError(f"{name} had faults in training, so it has no score")
    if not counts.any(1).all():
        raise ValueError(f"no episode ended in a seed of {name}, so it has no score. Train for longer.")
    updates = returns.shape[1]
    edges = edges_of(updates)
    starts = np.append(np.minimum(edges[:-1], edges[1:] - 1), updates - math.ceil(_SCORED_SHARE * updates))
    means = _window_means(returns, counts, starts, np.append(edges[1:], updates))
    return Result(means[:, -1], means[:, :-1], round(float(np.max(metrics["steps"]))), updates)


def _window_means(
    returns: np.ndarray, counts: np.ndarray, starts: np.ndarray, ends: np.ndarray
) -> np.ndarray:
    """The mean of the episodes in each span of updates, which reaches back to the last one if it has none."""
    latest = np.maximum.accumulate(np.where(counts > 0, np.arange(counts.shape[1]), 0), 1)
    starts = np.minimum(starts, latest[:, ends - 1])

    def within(values: np.ndarray) -> np.ndarray:
        totals = np.pad(values.cumsum(1), ((0, 0), (1, 0)))
        return totals[:, ends] - np.take_along_axis(totals, starts, 1)

    with np.errstate(invalid="ignore"):
        return within(np.where(counts > 0, returns, 0) * counts) / within(counts)


def _recipe(path: Any) -> tuple[Any, dict[str, Any]]:
    from jaxenv.agents import _runs  # which imports flax

    path = _runs.checkpoint_in(path)
    return path, _runs.read_recipe(path)


def _task(recipe: dict[str, Any]) -> str:
    return _named(recipe["id"], dict(sorted(recipe["params"].items())))


def _named(name: str, values: dict[str, Any]) -> str:
    return " ".join([name, *(f"{key}={value}" for key, value in values.items())])


def _is_metrics(value: Any) -> bool:
    return isinstance(value, Mapping) and {"episode_return", "episodes", "steps"} <= value.keys()


def _listed(paths: Any) -> list[Any]:
    return [paths] if isinstance(paths, (str, os.PathLike)) else list(paths)


def _are_paths(value: Any) -> bool:
    many = value if isinstance(value, (list, tuple)) else [value]
    return all(isinstance(each, (str, os.PathLike)) for each in many)
