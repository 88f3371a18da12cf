"""The multi-agent benchmarks beside JaxMARL, jumanji and EnvPool: `python -m benchmarks.multi_agent`.

All take random legal actions, and give every agent's observation and mask on every step.
"""

import argparse
import importlib.metadata
import statistics
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from benchmarks.contestants import envpools_batch, of_peer, ours, summed
from benchmarks.legal_play import legal_actions
from benchmarks.timing import Contestant, compile_scan, in_turns, machine


class Setting(NamedTuple):
    package: str
    peers_id: str  # which is EnvPool's too, for jumanji's tasks
    steps: int  # of each lane in one timed run: an episode or more
    peers_steps: int  # the JAX peers' cost does not depend on the state


SETTINGS = {
    "smax/2s3z-v0": Setting("jaxmarl", "HeuristicEnemySMAX/2s3z", 256, 16),
    "overcooked/cramped_room-v2": Setting("jaxmarl", "overcooked_v2", 800, 128),
    "Hanabi-v0": Setting("jaxmarl", "hanabi", 512, 16),
    "rware-small-4ag-easy-v2": Setting("jumanji", "RobotWarehouse-v0", 500, 8),
    "Foraging-8x8-2p-2f-coop-v3": Setting("jumanji", "LevelBasedForaging-v0", 2000, 128),
}
LARGEST = {"smax/27m_vs_30m-v0": Setting("jaxmarl", "HeuristicEnemySMAX/27m_vs_30m", 32, 1)}
POOLS_STEPS = 16


def contestants_for(task: str, lanes: int) -> dict[str, Contestant]:
    def with_one_reward(contestant: Contestant) -> Contestant:
        def step(key, state, action):
            state, obs, reward = contestant.step(key, state, action)
            return state, obs, summed(reward)

        return contestant._replace(step=step)

    package, id = (SETTINGS | LARGEST)[task][:2]
    return {
        "jaxenv": with_one_reward(ours(task, lanes)),
        package: with_one_reward(of_peer(package, id, lanes)),
    }


def envpools_run(id: str, lanes: int) -> Callable[[], Any]:
    pool = envpools_batch(id, lanes)
    space = pool.action_space
    actions = np.random.default_rng(0).integers(
        space.high + 1, size=(POOLS_STEPS, lanes, *space.shape), dtype=np.int32
    )
    pool.reset()
    return lambda: [pool.step(action)[1] for action in actions]


def compare(task: str, lanes: int, share: float) -> tuple[float, float]:
    """Prints the task's row, and returns our µs a step and the ratio."""
    setting, programs, compiles, steps = (SETTINGS | LARGEST)[task], {}, {}, {"EnvPool": POOLS_STEPS}
    for (name, contestant), count in zip(contestants_for(task, lanes).items(), setting[2:], strict=True):
        steps[name] = max(1, round(share * count))
        programs[name], compiles[name] = compile_scan(
            contestant, legal_actions(task, contestant, steps[name])
        )
    if setting.package == "jumanji":
        programs["EnvPool"] = envpools_run(setting.peers_id, lanes)
    own, *peers = (1e6 * seconds / steps[name] / lanes for name, seconds in in_turns(programs).items())
    times = " | ".join(
        [f"{own:.3g}", setting.package, *(f"{peer:.3g}" for peer in peers), *["none"] * (2 - len(peers))]
    )
    print(f"| {task} | {times} | {min(peers) / own:.1f} | {compiles['jaxenv']:.1f} |", flush=True)
    return own, min(peers) / own


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--tasks", nargs="+", choices=SETTINGS | LARGEST, default=SETTINGS | LARGEST, metavar="ID"
    )
    parser.add_argument("--lanes", type=int, default=1024)
    parser.add_argument("--share-of-steps", type=float, default=1.0)
    arguments = parser.parse_args()
    versions = ", ".join(
        f"{name} {importlib.metadata.version(name)}" for name in ("jaxmarl", "jumanji", "envpool")
    )
    print(f"{machine()}, {versions}, {arguments.lanes:,} lanes\n")
    print("| Task | jaxenv, µs a step | JAX peer | Its µs | EnvPool, µs | Ratio | Compile, s |")
    print("|---|--:|---|" + "--:|" * 4)
    found = {task: compare(task, arguments.lanes, arguments.share_of_steps) for task in arguments.tasks}
    if ratios := [ratio for task, (_, ratio) in found.items() if task in SETTINGS]:
        print(
            f"\nGeometric mean {statistics.geometric_mean(ratios):.1f}, without 27m_vs_30m; "
            f"lowest {min(ratios):.1f}."
        )
    if len(both := [found[task][0] for task in ("smax/2s3z-v0", *LARGEST) if task in found]) == 2:
        print(
            f"27m_vs_30m has {57 * 56 / (10 * 9):.1f} times the pairs of 2s3z, "
            f"and costs {both[1] / both[0]:.1f} times as much."
        )


if __name__ == "__main__":
    main()
