"""Value iteration on each finite task's tables, and what its policy earns: `python -m benchmarks.tables`."""

import argparse
import functools

import jax
import jax.numpy as jnp
import numpy as np

import jaxenv
from benchmarks.timing import machine
from jaxenv.envs._finite import FiniteEnv

# Played beside each task's defaults.
OPTIONS = {
    "Blackjack-v1": [{"sab": False}, {"sab": False, "natural": True}],
    "FrozenLake-v1": [{"success_rate": 0.8}],
    "Taxi-v4": [{"is_rainy": True}, {"fickle_passenger": True}, {"is_rainy": True, "fickle_passenger": True}],
    "bsuite/DeepSea-v0": [{"deterministic": False}],
}
# For tasks without a time limit: far beyond the best policy's episodes.
LONG_HORIZON = 1000


def solve(tables: jaxenv.Tables, horizon: int) -> tuple[jax.Array, jax.Array]:
    """The best expected return within `horizon` steps, and the action for each step and state."""

    def backup(values, _):
        action_values = tables.action_values(values)
        return action_values.max(-1), action_values.argmax(-1)

    values, plan = jax.lax.scan(backup, jnp.zeros_like(tables.initial), length=horizon, reverse=True)
    return tables.initial @ values, plan


@functools.partial(jax.jit, static_argnums=2)
def play(env: jaxenv.Env, plan: jax.Array, episodes: int) -> jax.Array:
    """The return of each lane's first episode. The plan reads the state, which can hold more than is seen."""
    lanes = jaxenv.make_vec(env, episodes)

    def step(carry):
        time, state, returns, over = carry
        action = plan[time, env.unwrapped.state_index(state)]
        state, timestep = lanes.step(jax.random.fold_in(jax.random.key(1), time), state, action)
        return time + 1, state, returns + jnp.where(over, 0, timestep.reward), over | timestep.done

    start = 0, lanes.reset(jax.random.key(0))[0], jnp.zeros(episodes), jnp.zeros(episodes, bool)
    return jax.lax.while_loop(lambda carry: (carry[0] < len(plan)) & ~carry[3].all(), step, start)[2]


def measure(env: jaxenv.Env, episodes: int) -> str:
    tables = env.unwrapped.tables()
    value, plan = solve(tables, env.max_episode_steps or LONG_HORIZON)
    returns = np.asarray(play(env, plan, episodes), np.float64)
    error = returns.std(ddof=1) / episodes**0.5
    return f"{len(tables.initial):,} | {value:.4f} | {returns.mean():.4f} | {error:.4f}"


def main() -> None:
    finite = [id for id in jaxenv.list_envs() if isinstance(jaxenv.make(id).unwrapped, FiniteEnv)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", default=finite, choices=finite, metavar="ID")
    parser.add_argument("--episodes", type=int, default=1_000_000)
    arguments = parser.parse_args()
    print(f"{machine()}\n")
    print("| Task | Options | States | Computed value | Mean return | Standard error |")
    print("|---|---|--:|--:|--:|--:|")
    for task in arguments.tasks:
        for params in ({}, *OPTIONS.get(task, ())):
            options = ", ".join(f"`{name}={value}`" for name, value in params.items())
            row = measure(jaxenv.make(task, **params), arguments.episodes)
            print(f"| {task} | {options} | {row} |", flush=True)


if __name__ == "__main__":
    main()
