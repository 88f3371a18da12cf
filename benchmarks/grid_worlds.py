"""MiniGrid beside the faster of xminigrid and navix: `python -m benchmarks.grid_worlds`.

Each library gives the agent's 7 by 7 image. xminigrid's has two channels, the others' three.
"""

import argparse
import importlib.metadata
import statistics

import jax
import navix

import jaxenv
from benchmarks.contestants import draw_actions, from_xminigrid, ours
from benchmarks.timing import Contestant, compile_scan, in_turns, machine

# By our id, xminigrid's and navix's.
TASKS = {
    "MiniGrid-Empty-8x8-v0": ("MiniGrid-Empty-8x8", "Navix-Empty-8x8-v0"),
    "MiniGrid-DoorKey-8x8-v0": ("MiniGrid-DoorKey-8x8", "Navix-DoorKey-8x8-v0"),
    "MiniGrid-FourRooms-v0": ("MiniGrid-FourRooms", "Navix-FourRooms-v0"),
}
# A peer draws a level for every lane on every step. Ours draws only when episodes end, so its run is this
# many times as long: by default, past the time limit of each task.
LONGER = 16


def from_navix(id: str, lanes: int, max_steps: int) -> Contestant:
    env = navix.make(id, max_steps=max_steps, observation_fn=navix.observations.symbolic_first_person)

    def reset(key):
        timestep = jax.vmap(env.reset)(jax.random.split(key, lanes))
        return timestep, timestep.observation

    def step(key, timestep, action):  # it resets itself
        timestep = jax.vmap(env.step)(timestep, action)
        return timestep, timestep.observation, timestep.reward

    return Contestant(reset, step)


def compare(task: str, lanes: int, total_steps: int) -> float:
    """Prints the task's row, and returns its ratio."""
    contestants = {
        "jaxenv": ours(task, lanes, view="image"),
        "xminigrid": from_xminigrid(TASKS[task][0], lanes),
        "navix": from_navix(TASKS[task][1], lanes, jaxenv.make(task).max_episode_steps),
    }
    programs, compile_seconds, steps = {}, {}, {}
    for name, contestant in contestants.items():
        actions = draw_actions(task, lanes, total_steps * (LONGER if name == "jaxenv" else 1))
        (programs[name], compile_seconds[name]), steps[name] = compile_scan(contestant, actions), actions.size
    own, *peers = (steps[name] / 1e6 / seconds for name, seconds in in_turns(programs).items())
    rates, ratio = " | ".join(f"{rate:.3g}" for rate in (own, *peers)), own / max(peers)
    print(f"| {task} | {rates} | {ratio:.1f} | {compile_seconds['jaxenv']:.1f} |", flush=True)
    return ratio


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS), metavar="ID")
    parser.add_argument("--lanes", type=int, default=1024)
    parser.add_argument("--total-steps", type=int, default=2**17, help="steps of all lanes in a peer's run")
    arguments = parser.parse_args()
    peers = (f"{name} {importlib.metadata.version(name)}" for name in ("xminigrid", "navix"))
    print(", ".join([machine(), *peers, f"{arguments.lanes:,} lanes"]) + "\n")
    print("| Task | jaxenv, M steps/s | xminigrid, M steps/s | navix, M steps/s | Ratio | Compile, s |")
    print("|---|--:|--:|--:|--:|--:|")
    ratios = [compare(task, arguments.lanes, arguments.total_steps) for task in arguments.tasks]
    mean = statistics.geometric_mean(ratios)
    print(f"\nGeometric mean {mean:.1f} times the faster peer; lowest {min(ratios):.1f}.")


if __name__ == "__main__":
    main()
