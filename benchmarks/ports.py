"""The small tasks beside EnvPool's C++ ports of them: `python -m benchmarks.ports`.

The other benchmarks race these tasks against JAX libraries. Both sides here take random legal actions, and
choosing them is not timed. EnvPool has a thread for each core. Tasks that it lacks are left out.
"""

import argparse
import importlib.metadata
import statistics

import envpool

from benchmarks.contestants import ours
from benchmarks.games import with_mask
from benchmarks.legal_play import legal_actions
from benchmarks.pools import Pool
from benchmarks.timing import RUNS, compile_scan, in_turns, machine

SAME_ID = {
    "Classic control": "CartPole-v1 Pendulum-v1 Acrobot-v1 MountainCar-v0 MountainCarContinuous-v0",
    "Toy text": "FrozenLake-v1 Blackjack-v1 CliffWalking-v1 Taxi-v4",
    "MiniGrid": "MiniGrid-Empty-8x8-v0 MiniGrid-DoorKey-8x8-v0 MiniGrid-FourRooms-v0",
    "Snake": "Snake-v1",
}
# By family and our id, EnvPool's.
FAMILIES = {family: {id: id for id in ids.split()} for family, ids in SAME_ID.items()} | {
    "Games": {
        f"{name}-v0": f"{name}-v1" for name in ("TicTacToe", "ConnectFour", "Othello", "Hex", "KuhnPoker")
    }
    | {"LeducPoker-v0": "LeducHoldem-v1", "2048-v0": "Play2048-v1"},
    "TSP": {"TSP-v0": "TSP-v1"},
}
PARAMS = {"TSP-v0": {"min_cities": 20, "max_cities": 20}}  # as EnvPool's
POOLS_SHARE = 1 / 16  # of the steps, in each of its runs


def compare(task: str, theirs: str, lanes: int, steps: int) -> float:
    """Prints the task's row, and returns its ratio."""
    own = with_mask(ours(task, lanes, **PARAMS.get(task, {})), lambda state, obs: obs)
    pool = Pool(theirs, lanes, max(round(POOLS_SHARE * steps), 1))
    seconds = in_turns({"jaxenv": compile_scan(own, legal_actions(task, own, steps))[0], "EnvPool": pool})
    timed = [statistics.mean(pool.seconds[run * pool.steps :][: pool.steps]) for run in range(1, 1 + RUNS)]
    own_time, pools_time = 1e6 * seconds["jaxenv"] / steps / lanes, 1e6 * statistics.median(timed) / lanes
    print(f"| {task} | {own_time:.3g} | {pools_time:.3g} | {pools_time / own_time:.1f} |", flush=True)
    return pools_time / own_time


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--lanes", type=int, default=1024)
    parser.add_argument("--steps", type=int, default=1024, help="of each lane in one of our runs")
    arguments = parser.parse_args()
    print(f"{machine()}, envpool {importlib.metadata.version('envpool')}, {arguments.lanes:,} lanes\n")
    print("| Task | jaxenv, µs a step | EnvPool, µs | Ratio |\n|---|--:|--:|--:|")
    means = []
    for family in arguments.families:
        tasks = [pair for pair in FAMILIES[family].items() if pair[1] in envpool.list_all_envs()]
        if ratios := [compare(*pair, arguments.lanes, arguments.steps) for pair in tasks]:
            means.append(f"{family} {statistics.geometric_mean(ratios):.1f}")
    print(f"\nGeometric means: {', '.join(means)}.")


if __name__ == "__main__":
    main()
