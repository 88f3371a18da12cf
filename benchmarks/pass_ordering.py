"""Learned pass orders beside random ones and the fixed pipeline: `python -m benchmarks.pass_ordering`."""

import argparse
import time

import jax
import jax.numpy as jnp
import numpy as np

import jaxenv
from benchmarks.timing import machine
from jaxenv.agents import PPO

TASK = "PassOrdering-v0"
# The same key gives every policy the same programs. Training draws its own from other keys.
PROGRAMS_SEED = 1_000_000


def gains_of_orders(env: jaxenv.Env, orders: np.ndarray, seed: int = PROGRAMS_SEED) -> np.ndarray:
    """The fall in cost of program `i` under the passes in row `i` of `orders`."""
    follow, start = jax.tree_util.Partial(_next_pass, jnp.asarray(orders)), jnp.zeros(len(orders), jnp.int32)
    return np.asarray(jaxenv.evaluate(env, follow, jax.random.key(seed), len(orders), carry=start).returns)


def _next_pass(orders, key, obs, step):
    return orders[jnp.arange(len(orders)), step], step + 1


def searched_order(
    env: jaxenv.Env, start: np.ndarray, passes: np.ndarray, programs: int, tries: int
) -> np.ndarray:
    """One order for all programs, by hill climbing on others than those that are scored."""

    def score(order: np.ndarray) -> float:
        return gains_of_orders(env, np.tile(order, (programs, 1)), seed=0).mean()

    chance, best, best_score = np.random.default_rng(1), start, score(start)
    for _ in range(tries):
        out, back = chance.integers(len(start), size=2)
        order = np.insert(np.delete(best, out), back, chance.choice(passes))
        if (found := score(order)) >= best_score:
            best, best_score = order, found
    return best


def fixed_orders(programs: int, tries: int) -> dict[str, np.ndarray]:
    env, chance = jaxenv.make(TASK, view="counts"), np.random.default_rng(0)
    passes = np.asarray(env.action_space.encode([name for name in env.action_space.names if name != "stop"]))
    pipeline = np.asarray(env.action_space.encode(env.unwrapped.pipeline))
    searched = searched_order(env, pipeline, passes, programs, tries)
    orders = {
        "Random passes": chance.choice(passes, (programs, env.max_episode_steps)),
        "The pipeline, shuffled": chance.permuted(np.tile(pipeline, (programs, 1)), axis=1),
        "Fixed pipeline": np.tile(pipeline, (programs, 1)),
        f"One order, the best of {tries:,} tries": np.tile(searched, (programs, 1)),
    }
    return {name: gains_of_orders(env, order) for name, order in orders.items()}


def learned(view: str, seeds: int, programs: int, **settings: int) -> tuple[str, np.ndarray]:
    """A row's title, and the gains of each seed's sampling policy."""
    agent = PPO.tuned(jaxenv.make(TASK, view=view), **settings)
    train, gains, seconds = jax.jit(agent.train).lower(jax.random.key(0)).compile(), [], []
    for seed in range(seeds):
        began = time.perf_counter()
        state, _ = jax.block_until_ready(train(jax.random.key(seed)))
        seconds.append(time.perf_counter() - began)
        gains.append(agent.evaluate(state, jax.random.key(PROGRAMS_SEED), programs, greedy=False).returns)
    return f"PPO on the {view}, {agent.total_steps:,} steps in {np.median(seconds):.0f} s", np.array(gains)


def row(title: str, gains: np.ndarray, pipeline: np.ndarray) -> str:
    """`gains` has a row for each seed. The standard error is that of the median seed, over programs."""
    by_seed = np.atleast_2d(gains)[np.argsort(np.atleast_2d(gains).mean(1))]
    middle, means = by_seed[(len(by_seed) - 1) // 2], by_seed.mean(1)
    spread = f"{means[0]:.1f} to {means[-1]:.1f}" if len(means) > 1 else ""
    error, share = middle.std() / np.sqrt(len(middle)), middle.mean() / pipeline.mean()
    return f"| {TASK} | {title} | {middle.mean():.1f} | {error:.1f} | {spread} | {share:.2f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--views", nargs="*", default=["graph", "counts"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--programs", type=int, default=2000)
    parser.add_argument("--tries", type=int, default=1000, help="of the search for one order")
    parser.add_argument("--total-steps", type=int, help="of training; by default the tuned number")
    arguments = parser.parse_args()
    print(f"{machine()}\n")
    print("| Task | Order | Fall in cost | Standard error | Seeds | Share of the pipeline's |")
    print("|---|---|--:|--:|--:|--:|")
    fixed = fixed_orders(arguments.programs, arguments.tries)
    for title, gains in fixed.items():
        print(row(title, gains, fixed["Fixed pipeline"]), flush=True)
    settings = {} if arguments.total_steps is None else {"total_steps": arguments.total_steps}
    for view in arguments.views:
        print(
            row(*learned(view, arguments.seeds, arguments.programs, **settings), fixed["Fixed pipeline"]),
            flush=True,
        )


if __name__ == "__main__":
    main()
