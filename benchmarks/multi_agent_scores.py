"""What the tuned learners earn in the multi-agent benchmarks: `python -m benchmarks.multi_agent_scores`.

Policies act as in training. Where JaxMARL is the original, they are scored there too, on other episodes.
"""

import argparse
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np

import jaxenv
from benchmarks.craftax_scores import with_error
from benchmarks.timing import machine
from jaxenv.agents import MAPPO, PPO


class Setting(NamedTuple):
    learner: type[PPO]
    unit: str
    score: Callable[[jaxenv.Evaluation], Any]
    original: Callable[[], jaxenv.Env] | None = None


def smax() -> jaxenv.Env:
    from jaxmarl.environments.smax import map_name_to_scenario

    return jaxenv.make("jaxmarl:HeuristicEnemySMAX", scenario=map_name_to_scenario("3m"))


SETTINGS = {
    # A win pays 1 on top of the 1 for all the enemy's health.
    "smax/3m-v0": Setting(MAPPO, "wins, %", lambda run: 100.0 * (run.returns[:, 0] > 1.5), smax),
    "overcooked/cramped_room-v2": Setting(
        PPO, "soups", lambda run: run.returns[:, 0] / 20, lambda: jaxenv.make("jaxmarl:overcooked_v2")
    ),
    "Hanabi-v0": Setting(MAPPO, "points", lambda run: run.returns[:, 0]),
    "rware-tiny-4ag-v2": Setting(PPO, "shelves", lambda run: run.returns.sum(1)),
    "Foraging-8x8-2p-2f-coop-v3": Setting(PPO, "food, %", lambda run: 100 * run.returns.sum(1)),
}


def scores(task: str, seed: int, episodes: int) -> tuple[float, list[np.ndarray]]:
    """The seconds of training, with any compiling; and the scores at random, here, and in any original."""
    setting, began = SETTINGS[task], time.perf_counter()
    agent = setting.learner.tuned(task)
    policy = agent.policy(jax.block_until_ready(agent.train(jax.random.key(seed))[0]), greedy=False)
    seconds = time.perf_counter() - began
    runs = [
        (agent.env, None),
        (agent.env, policy),
        *([(setting.original(), policy)] if setting.original else []),
    ]
    return seconds, [
        np.asarray(setting.score(jaxenv.evaluate(*run, jax.random.key(1000 + seed), episodes)))
        for run in runs
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=SETTINGS, default=SETTINGS, metavar="ID")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--episodes", type=int, default=1024)
    arguments = parser.parse_args()
    print(f"{machine()}\n")
    print("| Task | Learner | Score | At random | Each seed | All, here | In the original | Seconds |")
    print("|---|---|---|" + "--:|" * 5)
    for task in arguments.tasks:
        seconds, samples = zip(
            *(scores(task, seed, arguments.episodes) for seed in range(arguments.seeds)), strict=True
        )
        at_random, here, *there = np.swapaxes(samples, 0, 1)
        each = "; ".join(f"{own.mean():.1f}" for own in here)
        both = f"{with_error(here.ravel())} | {with_error(there[0].ravel()) if there else ''}"
        names = f"{task} | {SETTINGS[task].learner.__name__} | {SETTINGS[task].unit}"
        print(f"| {names} | {at_random.mean():.1f} | {each} | {both} | {max(seconds):.0f} |", flush=True)


if __name__ == "__main__":
    main()
