"""What the learners reach in locomotion, here and in the originals: `python -m benchmarks.locomotion`."""

import argparse
import os
import time
import warnings
from collections.abc import Callable
from typing import Any
from unittest import mock

import gymnasium
import jax
import mujoco
import numpy as np

from benchmarks.timing import machine
from jaxenv.agents import PPO, SAC

TASKS = ("HalfCheetah-v5", "Hopper-v5", "Walker2d-v5", "Ant-v5", "dm_control/walker-walk-v0")
LEARNERS = {"PPO": PPO, "SAC": SAC}


def on_the_host(agent: PPO | SAC, state: Any) -> Callable[[Any], np.ndarray]:
    """The greedy policy, from one of the original's observations to an action."""
    policy, key = agent.policy(state), jax.random.key(0)
    act = jax.jit(lambda obs: policy(key, obs))
    return lambda obs: np.asarray(
        act(jax.tree.map(np.float32, dict(obs) if isinstance(obs, dict) else obs)), np.float64
    )


def dm_controls(id: str, random: Any = 0) -> Any:
    with mock.patch.dict(os.environ, MUJOCO_GL="disable"):  # or it looks for a display
        from dm_control import suite
    return suite.load(*id.removeprefix("dm_control/").split("-")[:2], {"random": random})


def returns_in_the_original(id: str, policy: Callable[[Any], np.ndarray], episodes: int) -> np.ndarray:
    returns = np.zeros(episodes)
    original = dm_controls(id) if id.startswith("dm_control/") else gymnasium.make(id)
    for episode in range(episodes):
        if isinstance(original, gymnasium.Env):
            obs, ends = original.reset(seed=episode)[0], [False]
            while not any(ends):
                obs, reward, *ends, _ = original.step(policy(obs))
                returns[episode] += reward
        else:
            step = original.reset()
            while not step.last():
                step = original.step(policy(step.observation))
                returns[episode] += step.reward
    return returns


def measure(agent: PPO | SAC, id: str, seeds: int, episodes: int) -> str:
    began = time.perf_counter()
    train = jax.jit(agent.train).lower(jax.random.key(0)).compile()
    compiling, rows = time.perf_counter() - began, []
    for key in map(jax.random.key, range(seeds)):
        began = time.perf_counter()
        state, _ = jax.block_until_ready(train(key))
        seconds = compiling + time.perf_counter() - began
        own = agent.evaluate(state, jax.random.fold_in(key, 1000), episodes).returns.mean()
        rows.append((own, returns_in_the_original(id, on_the_host(agent, state), episodes).mean(), seconds))
    own, theirs, seconds = np.transpose(rows)
    listed = " | ".join("; ".join(f"{score:,.0f}" for score in scores) for scores in (own, theirs))
    run = f"{id} | {type(agent).__name__} | {agent.total_steps:,}"
    return f"| {run} | {np.median(own):,.0f} | {listed} | {seconds.max():.0f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", default=TASKS, metavar="ID")
    parser.add_argument("--learners", nargs="+", choices=LEARNERS, default=list(LEARNERS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--episodes", type=int, default=32)
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", ".*precision lowered")
    mujoco.set_mju_user_warning(lambda text: None)  # HalfCheetah's model has a deprecated attribute
    print(f"{machine()}, MuJoCo {mujoco.__version__}\n")
    print("| Task | Learner | Steps | Median | Each seed | In the original | Most seconds |")
    print("|---|---|" + "--:|" * 5)
    for id in arguments.tasks:
        for kind in map(LEARNERS.get, arguments.learners):
            if kind is PPO or id in kind.presets:
                print(measure(kind.tuned(id), id, arguments.seeds, arguments.episodes), flush=True)


if __name__ == "__main__":
    main()
