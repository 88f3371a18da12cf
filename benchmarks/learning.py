"""What the learners reach with their tuned settings: `python -m benchmarks.learning`."""

import argparse
import time

import jax
import numpy as np

import jaxenv
from benchmarks.timing import machine
from jaxenv.agents import DQN, PPO, PQN, SAC

TASKS = (
    "Acrobot-v1",
    "CartPole-v1",
    "FrozenLake-v1",
    "FrozenLake8x8-v1",
    "MountainCar-v0",
    "MountainCarContinuous-v0",
    "Pendulum-v1",
    "MinAtar/Breakout-v1",
    "MiniGrid-DoorKey-5x5-v0",
    "mpe/SimpleSpread-v4",
    "LunarLander-v3",
    "LunarLanderContinuous-v3",
    "InvertedPendulum-v5",
)
MAX_STEPS = 10_000  # for tasks without a time limit; an episode that outlasts it makes its seed's return NaN


def three_digits(value: float) -> str:
    return np.format_float_positional(value, precision=3, fractional=False, trim="-")


def measure(agent: PPO | PQN | SAC | DQN, seeds: int, episodes: int) -> str:
    keys = [jax.random.key(seed) for seed in range(seeds)]
    train = jax.jit(agent.train).lower(keys[0]).compile()
    returns, seconds = [], []
    for key in keys:
        began = time.perf_counter()
        state, _ = jax.block_until_ready(train(key))
        seconds.append(time.perf_counter() - began)
        scores = agent.evaluate(state, jax.random.fold_in(key, 1000), episodes, max_steps=MAX_STEPS)
        returns.append(scores.returns.mean())
    figures = " | ".join(three_digits(summary(returns)) for summary in (np.median, np.min, np.max))
    at_random = jaxenv.evaluate(agent.env, None, keys[0], 10 * episodes, max_steps=MAX_STEPS).returns.mean()
    return f"{agent.total_steps:,} | {figures} | {at_random:.4g} | {np.median(seconds):.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", default=TASKS)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--episodes", type=int, default=1000)
    arguments = parser.parse_args()
    print(f"{machine()}\n")
    print("| Task | Learner | Steps | Median | Worst seed | Best seed | Random | Seconds a seed |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for task in arguments.tasks:
        env = jaxenv.make(task)
        kinds = [PPO, PQN] if isinstance(env.action_space, jaxenv.spaces.Discrete) else [PPO]
        for kind in kinds + [kind for kind in (SAC, DQN) if task in kind.presets]:
            has_preset = kind.presets.keys() & jaxenv.lineage(env)
            row = measure(kind.tuned(env) if has_preset else kind(env), arguments.seeds, arguments.episodes)
            print(f"| {task} | {kind.__name__} | {row} |", flush=True)


if __name__ == "__main__":
    main()
