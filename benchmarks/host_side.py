"""`from_envpool` and `from_gymnasium` beside their sources' own loops: `python -m benchmarks.host_side`."""

import argparse
import importlib.metadata
import warnings
from collections.abc import Callable
from typing import Any

import envpool
import gymnasium
import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.timing import in_turns, machine
from jaxenv import interop

# Source, task, lanes, batch size, and the steps of all lanes in one timed run.
CASES = [
    ("EnvPool", "Pong-v5", 8, 8, 8_000),
    ("EnvPool", "Pong-v5", 32, 32, 8_000),
    ("EnvPool", "Pong-v5", 16, 8, 8_000),
    ("EnvPool", "CartPole-v1", 1024, 1024, 2**20),
    ("Gymnasium", "CartPole-v1", 64, 64, 2**16),
]


def our_scan(env: Any, actions: np.ndarray) -> Callable[[], Any]:
    key, is_async = jax.random.key(0), env.batch_shape != (env.num_envs,)

    def step(carry: Any, action: Any) -> tuple[Any, None]:
        state, _, total = carry
        state, timestep = env.recv(env.send(state, action)) if is_async else env.step(key, state, action)
        return (state, timestep.obs, total + timestep.reward), None

    state, timestep = env.reset(key)
    carries, actions = [(state, timestep.obs, timestep.reward)], jnp.asarray(actions)
    scan = jax.jit(lambda carry, actions: jax.lax.scan(step, carry, actions)[0])

    def run() -> Any:
        carries[0] = scan(carries[0], actions)
        return carries

    return run


def envpools_loop(id: str, lanes: int, actions: np.ndarray) -> Callable[[], Any]:
    pool = envpool.make_gymnasium(id, num_envs=lanes, batch_size=actions.shape[1])
    pool.async_reset()
    env_ids = [pool.recv()[-1]["env_id"]]

    def run() -> None:
        for action in actions:
            env_ids[0] = pool.step(action, env_ids[0])[-1]["env_id"]

    return run


def gymnasiums_loop(id: str, lanes: int, actions: np.ndarray) -> Callable[[], Any]:
    vector = gymnasium.make_vec(id, lanes, "sync")
    vector.reset(seed=0)
    return lambda: sum(vector.step(action)[1] for action in actions)


def compare(source: str, id: str, lanes: int, batch_size: int, total_steps: int) -> str:
    is_pool = source == "EnvPool"
    with (
        interop.from_envpool(id, lanes, batch_size=batch_size)
        if is_pool
        else interop.from_gymnasium(id, lanes) as env
    ):
        shape = max(1, total_steps // batch_size), batch_size
        actions = np.random.default_rng(2).integers(env.single_action_space.n, size=shape, dtype=np.int32)
        theirs = (envpools_loop if is_pool else gymnasiums_loop)(id, lanes, actions)
        seconds = in_turns({"jaxenv": our_scan(env, actions), source: theirs})
    own, peer = (actions.size / 1e3 / each for each in seconds.values())
    return f"| {source} | {id} | {lanes:,} | {batch_size:,} | {own:.2f} | {peer:.2f} | {own / peer:.2f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", default=["Pong-v5", "CartPole-v1"])
    parser.add_argument("--total-steps", type=int, help="steps of all lanes in one timed run")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", ".*precision lowered")
    print(
        f"{machine()}, EnvPool {importlib.metadata.version('envpool')}, Gymnasium {gymnasium.__version__}\n"
    )
    print(
        "| Source | Task | Lanes | Batch | jaxenv's scan, k steps/s | The source's loop, k steps/s | Ratio |"
    )
    print("|---|---|" + "--:|" * 5)
    for *case, total_steps in CASES:
        if case[1] in arguments.tasks:
            print(compare(*case, arguments.total_steps or total_steps), flush=True)


if __name__ == "__main__":
    main()
