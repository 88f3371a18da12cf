"""What tuned PPO earns in Craftax, here and in the original: `python -m benchmarks.craftax_scores`.

A score is the mean return of the policy as it acts in training, which is what papers report. Each
policy is scored in our game, and the first seed's in the original too.
"""

import argparse
import time
from typing import Any

import jax
import numpy as np

import jaxenv
from benchmarks.craftax import TASKS
from benchmarks.timing import machine
from jaxenv.agents import PPO

EPISODES_AT_ONCE = 128


def trained(env: jaxenv.Env, task: str, seeds: int, **settings: Any) -> tuple[PPO, list[Any], float]:
    """The learner, its state for each seed, and the seconds of the first run, with compiling."""
    agent, began = PPO.tuned(task, **settings).replace(env=env), time.perf_counter()
    states = [jax.block_until_ready(agent.train(jax.random.key(0))[0])]
    seconds = time.perf_counter() - began
    return agent, states + [agent.train(jax.random.key(seed))[0] for seed in range(1, seeds)], seconds


def returns(env: jaxenv.Env, agent: PPO, state: Any, episodes: int) -> np.ndarray:
    keys = jax.random.split(jax.random.key(1000), -(-episodes // EPISODES_AT_ONCE))
    policy = agent.policy(state, greedy=False)
    return np.concatenate([jaxenv.evaluate(env, policy, key, EPISODES_AT_ONCE).returns for key in keys])


def with_error(sample: np.ndarray) -> str:
    return f"{sample.mean():.2f} ± {sample.std() / np.sqrt(len(sample)):.2f}"


def measure(task: str, source: str, seeds: int, episodes: int, **settings: Any) -> str:
    original = jaxenv.make(f"craftax:{task}")
    env = original if source == "original" else jaxenv.make(task, view=source)
    agent, states, seconds = trained(env, task, 1 if env is original else seeds, **settings)
    here = jaxenv.make(task) if env is original else env
    samples = [returns(here, agent, state, episodes) for state in states]
    each = "; ".join(f"{sample.mean():.2f}" for sample in samples)
    both = (
        f"{with_error(samples[0])} | {with_error(returns(original, agent, states[0], episodes))}"
        if source == "flat"
        else " | "
    )
    return f"| {task} | {source} | {np.mean(samples):.2f} | {each} | {both} | {seconds:.0f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS, metavar="ID")
    parser.add_argument("--sources", nargs="+", default=["flat", "compact", "original"])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--episodes", type=int, default=512)
    arguments = parser.parse_args()
    print(f"{machine()}\n")
    print("| Task | Trained on | Mean | Each seed | The first, here | In the original | Seconds |")
    print("|---|---|" + "--:|" * 5)
    for task in arguments.tasks:
        for source in arguments.sources:
            print(measure(task, source, arguments.seeds, arguments.episodes), flush=True)


if __name__ == "__main__":
    main()
