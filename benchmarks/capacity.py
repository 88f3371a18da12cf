"""Step time and memory at the default capacity and at ten times it: `python -m benchmarks.capacity`."""

import argparse

import jax

import jaxenv
from benchmarks.contestants import ours
from benchmarks.timing import compile_scan, in_turns, machine

# Each task's capacity, its default, and the views whose size is in proportion to it.
TASKS = {
    "PassOrdering-v0": ("max_instructions", 32, ("graph", "counts", "sequence")),
    "MaxCut-v0": ("max_nodes", 20, ("graph",)),
    "TSP-v0": ("max_cities", 20, ("cities",)),
}
FACTOR = 10


def compare(task: str, view: str, lanes: int, steps: int) -> str:
    parameter, default, _ = TASKS[task]
    programs, sizes = {}, []
    for capacity in (default, FACTOR * default):
        params = {parameter: capacity, "view": view}
        actions = jaxenv.make(task, **params).action_space.expand((steps, lanes))
        run, _ = compile_scan(ours(task, lanes, **params), jax.jit(actions.sample)(jax.random.key(2)))
        memory = run.func.memory_analysis()
        programs[str(capacity)] = run
        sizes.append((memory.output_size_in_bytes + memory.temp_size_in_bytes) / lanes / 1000)
    times = [seconds / (steps * lanes) * 1e6 for seconds in in_turns(programs).values()]
    figures = " | ".join(
        f"{small:.3g} | {large:.3g} | {large / small:.1f}" for small, large in (times, sizes)
    )
    return f"| {task} | {view} | {default} | {figures} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", default=list(TASKS), choices=TASKS)
    parser.add_argument("--lanes", type=int, default=256)
    parser.add_argument("--steps", type=int, default=100)
    arguments = parser.parse_args()
    print(f"{machine()}\n")
    print("| Task | View | Capacity | µs a step | Tenfold | Ratio | kB a lane | Tenfold | Ratio |")
    print("|---|---|" + "--:|" * 7)
    for task in arguments.tasks:
        for view in TASKS[task][2]:
            print(compare(task, view, arguments.lanes, arguments.steps), flush=True)


if __name__ == "__main__":
    main()
