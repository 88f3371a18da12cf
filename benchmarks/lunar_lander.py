"""LunarLander beside EnvPool's and Gymnasium's: `python -m benchmarks.lunar_lander`.

A random lander crashes soon, and spends few steps on the ground, where a step costs most. So each library is
also flown by a pilot that lands, whose few operations are timed with it.
"""

import argparse
import importlib.metadata
import warnings
from collections.abc import Callable
from typing import Any

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.contestants import envpools_batch, ours
from benchmarks.timing import Contestant, compile_scan, in_turns, machine

TASKS = ("LunarLander-v3", "LunarLanderContinuous-v3")
HOST_LANES = 16  # Gymnasium steps its lanes one by one, so more would only take longer

Policy = Callable[[Any, Any], Any]  # observations, random actions -> actions


def at_random(obs: Any, drawn: Any) -> Any:
    return drawn


def pilot(obs: Any, drawn: Any) -> Any:
    """The control law of Gymnasium's heuristic, for a batch."""
    xp = jnp if isinstance(obs, jax.Array) else np
    x, y, vx, vy, angle, spin, right, left = obs.T
    flies = right + left == 0
    turn = flies * (0.5 * (xp.clip(0.5 * x + vx, -0.4, 0.4) - angle) - spin)
    lift = flies * 0.5 * (0.55 * xp.abs(x) - y) - 0.5 * vy
    if drawn.ndim == 2:
        return xp.clip(xp.stack([20 * lift - 1, -20 * turn], axis=1), -1, 1)
    sideways = 3 * (turn < -0.05) + (turn > 0.05)
    return xp.where((lift > xp.abs(turn)) & (lift > 0.05), 2, sideways).astype(drawn.dtype)


def jaxenvs_loop(task: str, policy: Policy, drawn: np.ndarray) -> tuple[Callable[[], Any], float]:
    """A scan that goes on from where it stopped, and the seconds that it took to compile."""
    env = ours(task, drawn.shape[1])

    def step(key, carried, action):
        state, obs, reward = env.step(key, carried[0], policy(carried[1], action))
        return (state, obs), obs, reward

    def reset(key):
        state, obs = env.reset(key)
        return (state, obs), obs

    scan, seconds = compile_scan(Contestant(reset, step), jnp.asarray(drawn))
    start, keys, actions = scan.args

    def run():
        nonlocal start
        start = scan.func(start, keys, actions)[:2]
        return start

    return run, seconds


def host_loop(envs: Any, policy: Policy, drawn: np.ndarray) -> Callable[[], Any]:
    obs = envs.reset()[0]

    def run():
        nonlocal obs
        for action in drawn:
            obs = envs.step(policy(obs, action))[0]

    return run


def compare(task: str, policy: Policy, lanes: int, steps: int) -> str:
    rng = np.random.default_rng(2)
    drawn = (
        np.float32(rng.uniform(-1, 1, (steps, lanes, 2)))
        if "Continuous" in task
        else np.int32(rng.integers(4, size=(steps, lanes)))
    )
    few = drawn[:, :HOST_LANES]
    own_loop, compile_seconds = jaxenvs_loop(task, policy, drawn)
    loops = {
        "jaxenv": own_loop,
        "EnvPool": host_loop(envpools_batch(task, lanes), policy, drawn),
        "Gymnasium": host_loop(gymnasium.make_vec(task, few.shape[1], "sync"), policy, few),
    }
    own, pool, host = (steps * lanes / 1e3 / seconds for seconds in in_turns(loops).values())
    host *= few.shape[1] / lanes
    actor = "random" if policy is at_random else "pilot"
    return (
        f"| {task} | {actor} | {lanes:,} | {own:.4g} | {pool:.3g} | {host:.3g} "
        f"| {own / max(pool, host):.1f} | {compile_seconds:.0f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS, metavar="ID")
    parser.add_argument("--policies", nargs="+", choices=["random", "pilot"], default=["random", "pilot"])
    parser.add_argument("--lanes", type=int, nargs="+", default=[1024])
    parser.add_argument("--steps", type=int, default=200, help="steps of each lane in one timed run")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", ".*precision lowered")
    warnings.filterwarnings("ignore", "builtin type", DeprecationWarning)  # from Box2D's bindings
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in ("EnvPool", "Gymnasium"))
    print(f"{machine()}, {versions}\n")
    print("| Task | Policy | Lanes | jaxenv, k steps/s | EnvPool | Gymnasium | Ratio | Compile, s |")
    print("|---|---|" + "--:|" * 6)
    for task in arguments.tasks:
        for policy in ({"random": at_random, "pilot": pilot}[name] for name in arguments.policies):
            for lanes in arguments.lanes:
                print(compare(task, policy, lanes, arguments.steps), flush=True)


if __name__ == "__main__":
    main()
