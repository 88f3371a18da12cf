"""`to_gymnasium_vector` and other CartPoles in a Python loop: `python -m benchmarks.gymnasium_vector`."""

import argparse
import importlib.metadata
import warnings
from collections.abc import Callable
from typing import Any

import envpool
import gymnasium
import numpy as np

from benchmarks.timing import in_turns, machine
from jaxenv import interop

TASK = "CartPole-v1"
MOST_STEPS = 2_000


def loop(env: Any, actions: np.ndarray) -> Callable[[], None]:
    """Each step takes NumPy actions, and gives NumPy results before the next begins."""
    env.reset()

    def run() -> None:
        for action in actions:
            env.step(action)

    return run


def compare(lanes: int, total_steps: int) -> str:
    shape = min(max(1, total_steps // lanes), MOST_STEPS), lanes
    actions = np.random.default_rng(2).integers(2, size=shape)
    seconds = in_turns(
        {
            "jaxenv": loop(interop.to_gymnasium_vector(TASK, lanes), actions),
            "EnvPool": loop(envpool.make_gymnasium(TASK, num_envs=lanes), actions.astype(np.int32)),
            "NumPy": loop(gymnasium.make_vec(TASK, lanes, "vector_entry_point"), actions),
        }
    )
    own, pool, numpy = (actions.size / 1e6 / each for each in seconds.values())
    return f"| {lanes:,} | {own:.3g} | {pool:.3g} | {own / pool:.2f} | {numpy:.3g} | {own / numpy:.2f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lanes", nargs="+", type=int, default=[64, 4096, 65536])
    parser.add_argument("--total-steps", type=int, default=2**21, help="steps of all lanes in one timed run")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", ".*precision lowered")
    versions = f"EnvPool {importlib.metadata.version('envpool')}, Gymnasium {gymnasium.__version__}"
    print(f"{machine()}, {versions}\n")
    print("| Lanes | jaxenv, M steps/s | EnvPool, M steps/s | Ratio | Gymnasium's NumPy, M steps/s | Ratio |")
    print("|" + "--:|" * 6)
    for lanes in arguments.lanes:
        print(compare(lanes, arguments.total_steps), flush=True)


if __name__ == "__main__":
    main()
