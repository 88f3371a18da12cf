"""Craftax beside the original and EnvPool's port: `python -m benchmarks.craftax`.

All take random actions, reset what ends, and go on from where their last run stopped. EnvPool is left out
unless it has Craftax, as version 1.2.7 does. Python 3.11 gets an older one.
"""

import argparse
import importlib.metadata
import itertools
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

import jaxenv
from benchmarks.contestants import draw_actions, envpools_batch, from_craftax, ours
from benchmarks.timing import Contestant, compile_scan, in_turns, machine
from jaxenv._util._trees import size_in_bytes

TASKS = "Craftax-Classic-Symbolic-v1", "Craftax-Symbolic-v1"
WARM_UP_STEPS = 512  # so that episodes end at their usual rate
# The steps of each lane in one timed run. The original's cost does not depend on the state.
STEPS = {"jaxenv": 256, "compact": 256, "EnvPool": 32, "craftax": 8}


def runs_of(contestant: Contestant, actions: jax.Array) -> tuple[Iterator[Any], float]:
    scan, seconds = compile_scan(contestant, actions)

    def runs() -> Iterator[Any]:
        start = scan.args[0]
        for run in itertools.count():
            start = scan.func(start, jax.random.split(jax.random.key(run), len(actions)), actions)[:2]
            yield start

    return runs(), seconds


def envpools_runs(task: str, lanes: int, steps: int) -> Iterator[Any]:
    pool, rng = envpools_batch(task, lanes), np.random.default_rng(0)
    pool.reset()
    while True:
        yield sum(pool.step(action)[1] for action in rng.integers(pool.action_space.n, size=(steps, lanes)))


def compare(task: str, lanes: int, share: float) -> str:
    import envpool

    steps = {name: max(1, round(share * count)) for name, count in STEPS.items()}
    contestants = {
        "jaxenv": ours(task, lanes),
        "compact": ours(task, lanes, view="compact"),
        "craftax": from_craftax(task, lanes),
    }
    runs, compiles = {}, {}
    for name, contestant in contestants.items():
        runs[name], compiles[name] = runs_of(contestant, draw_actions(task, lanes, steps[name] * lanes))
    if task in envpool.list_all_envs():
        runs["EnvPool"] = envpools_runs(task, lanes, steps["EnvPool"])
    for name in runs.keys() - {"craftax"}:
        for _ in range(WARM_UP_STEPS // STEPS[name]):
            jax.block_until_ready(next(runs[name]))
    seconds = in_turns({name: each.__next__ for name, each in runs.items()})
    own, compact, *peers = (1e6 * seconds[name] / steps[name] / lanes for name in runs)
    size = size_in_bytes(jax.eval_shape(jaxenv.make(task).reset, jax.random.key(0))[0])
    times = " | ".join([f"{each:.3g}" for each in (own, compact, *peers)] + ["none"] * (2 - len(peers)))
    costs = f"{compiles['jaxenv']:.1f} | {compiles['craftax']:.0f} | {size / 1000:.1f}"
    return f"| {task} | {times} | {min(peers) / own:.1f} | {costs} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS, metavar="ID")
    parser.add_argument("--lanes", type=int, default=1024)
    parser.add_argument("--share-of-steps", type=float, default=1.0)
    arguments = parser.parse_args()
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in ("craftax", "envpool"))
    print(f"{machine()}, {versions}, {arguments.lanes:,} lanes\n")
    times = "jaxenv, µs a step | Compact, µs | craftax, µs | EnvPool, µs"
    print(f"| Task | {times} | Ratio | Compile, s | craftax's, s | State, kB |\n|---|" + "--:|" * 8)
    for task in arguments.tasks:
        print(compare(task, arguments.lanes, arguments.share_of_steps), flush=True)


if __name__ == "__main__":
    main()
