"""The `compare` command."""

import argparse
import os
from typing import Any

import jaxenv
from jaxenv.comparing._results import by_method
from jaxenv.recording._paths import as_destination


def compare(arguments: argparse.Namespace) -> tuple[Any, str]:
    """Compare runs over seeds and tasks, in a table and a figure with confidence intervals."""
    path = as_destination(arguments.out, ".pdf", ".png", ".svg")
    labelled = [run for run in arguments.runs if "=" in run and not os.path.exists(run)]
    methods = by_method([run for run in arguments.runs if run not in labelled])
    for text in labelled:
        # A label may hold an equals sign, and so may a path.
        splits = [(text[:at], text[at + 1 :]) for at, letter in enumerate(text) if letter == "="]
        label, run = next((pair for pair in splits if os.path.exists(pair[1])), splits[-1])
        methods.setdefault(label, []).append(run)
    found = jaxenv.compare(methods, ranges=dict(arguments.range), seed=arguments.seed)
    found.save(path)
    facts = {
        method: found.overall[method]._asdict()
        | {
            "by_task": {task: each._asdict() for task, each in found.by_task[method].items()},
            "scores": scores,
        }
        for method, scores in found.scores.items()
    }
    summary = {"tasks": found.tasks, "ranges": found.ranges, "methods": facts, "figure": str(path)}
    return summary, f"{found}\nThe figure is in {path}"
