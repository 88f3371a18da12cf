"""The five control tasks, and FrozenLake, beside their peers: `python -m benchmarks.classic_control`."""

import argparse
import functools
import importlib.metadata
import statistics

import gymnasium
import gymnax
import numpy as np

from benchmarks.contestants import draw_actions, from_gymnax, ours
from benchmarks.timing import compile_scan, in_turns, machine, race

TASKS = ("CartPole-v1", "Pendulum-v1", "Acrobot-v1", "MountainCar-v0", "MountainCarContinuous-v0")
GYMNAX_IDS = {"FrozenLake-v1": "FrozenLake-misc"}
SCALING_LANES = (64, 256, 1024, 4096, 16384, 65536)


def compare(tasks: list[str], lane_counts: list[int], total_steps: int) -> None:
    print("| Task | Lanes | jaxenv, M steps/s | gymnax, M steps/s | Ratio | Compile, s | gymnax's, s |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    ratios = []
    for task in tasks:
        for lanes in lane_counts:
            actions = draw_actions(task, lanes, total_steps)
            theirs = from_gymnax(*gymnax.make(GYMNAX_IDS.get(task, task)), lanes)
            own, peer = race({"jaxenv": ours(task, lanes), "gymnax": theirs}, actions).values()
            own_rate, peer_rate = (len(actions) * lanes / 1e6 / each.run_seconds for each in (own, peer))
            ratios.append(peer.run_seconds / own.run_seconds)
            print(
                f"| {task} | {lanes:,} | {own_rate:.1f} | {peer_rate:.1f} "
                f"| {ratios[-1]:.1f} | {own.compile_seconds:.2f} | {peer.compile_seconds:.2f} |",
                flush=True,
            )
    print(
        f"\nGeometric mean {statistics.geometric_mean(ratios):.1f} times gymnax; lowest {min(ratios):.1f}.\n"
    )


def compare_with_numpy(lane_counts: list[int], total_steps: int) -> None:
    """Gymnasium's own vector CartPole, which can be faster than gymnax on a CPU."""
    print("| Task | Lanes | jaxenv, M steps/s | Gymnasium's NumPy vector, M steps/s | Ratio |")
    print("|---|--:|--:|--:|--:|")
    for lanes in lane_counts:
        actions = draw_actions("CartPole-v1", lanes, total_steps)
        vector = gymnasium.make_vec("CartPole-v1", lanes, vectorization_mode="vector_entry_point")
        vector.reset(seed=0)
        programs = {
            "jaxenv": compile_scan(ours("CartPole-v1", lanes), actions)[0],
            "Gymnasium": functools.partial(step_on_host, vector, np.asarray(actions)),
        }
        own, peer = (actions.size / 1e6 / seconds for seconds in in_turns(programs).values())
        print(f"| CartPole-v1 | {lanes:,} | {own:.1f} | {peer:.1f} | {own / peer:.1f} |", flush=True)
    print()


def step_on_host(vector: gymnasium.vector.VectorEnv, actions: np.ndarray) -> np.ndarray:
    return sum(vector.step(action)[1] for action in actions)


def scale(tasks: list[str], total_steps: int) -> None:
    print("Nanoseconds per step of one lane, by lanes:\n")
    print("| Task | " + " | ".join(f"{lanes:,}" for lanes in SCALING_LANES) + " |")
    print("|---|" + "--:|" * len(SCALING_LANES))
    for task in tasks:
        cells = []
        for lanes in SCALING_LANES:
            actions = draw_actions(task, lanes, total_steps)
            timing = race({"jaxenv": ours(task, lanes)}, actions)["jaxenv"]
            cells.append(f"{1e9 * timing.run_seconds / (len(actions) * lanes):.1f}")
        print(f"| {task} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=[*TASKS, *GYMNAX_IDS], default=TASKS, metavar="ID")
    parser.add_argument("--lanes", nargs="+", type=int, default=[64, 4096])
    parser.add_argument("--total-steps", type=int, default=2**23, help="steps of all lanes in one timed run")
    parser.add_argument("--no-scaling", action="store_true")
    arguments = parser.parse_args()
    peers = (f"{name} {importlib.metadata.version(name)}" for name in ("gymnax", "gymnasium"))
    print(", ".join([machine(), *peers]) + "\n")
    compare(arguments.tasks, arguments.lanes, arguments.total_steps)
    if "CartPole-v1" in arguments.tasks:
        compare_with_numpy(arguments.lanes, arguments.total_steps)
    if not arguments.no_scaling:
        scale(arguments.tasks, arguments.total_steps)


if __name__ == "__main__":
    main()
