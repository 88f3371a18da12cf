"""The learners beside rejax on gymnax, with equal networks and settings: `python -m benchmarks.learners`."""

import argparse
import functools
import importlib.metadata
import math
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import ClosedJaxpr, Jaxpr

from benchmarks.timing import in_turns, machine
from jaxenv.agents import DQN, PPO, PQN, SAC

CONSTANT_RATE = {"anneal_learning_rate": False}
FLAT = {"flatten_observations": True, "normalize_observations": False}
# By name: the learner, the task, the steps to time, and what differs from the tuned settings.
RACES = {
    "PPO": (PPO, "CartPole-v1", 300_000, CONSTANT_RATE),
    "PPO, continuous": (PPO, "Pendulum-v1", 200_000, CONSTANT_RATE),
    "PQN": (PQN, "MinAtar/Breakout-v1", 20_000, CONSTANT_RATE | {"normalize_observations": False}),
    "PQN, no CNN": (PQN, "MinAtar/Breakout-v1", 60_000, CONSTANT_RATE | FLAT),
    "DQN": (DQN, "CartPole-v1", 30_000, CONSTANT_RATE | {"n_step": 1, "learning_starts": 256}),
    "SAC": (SAC, "Pendulum-v1", 2000, {"learning_starts": 40}),
}


def compiled(train: Callable[[jax.Array], Any]) -> tuple[Callable[[], Any], float]:
    """The run of seed 0, and the seconds that tracing and compiling it took."""
    key = jax.block_until_ready(jax.random.key(0))
    jax.clear_caches()
    began = time.perf_counter()
    program = jax.jit(train).lower(key).compile()
    return functools.partial(program, key), time.perf_counter() - began


def peak_rate(size: int = 2048) -> float:
    """The floating-point operations a second of one large matrix product."""
    x = jax.random.normal(jax.random.key(0), (size, size))
    return 2 * size**3 / in_turns({"": functools.partial(jax.jit(jnp.matmul), x, x)})[""]


def matrix_operations(jaxpr: Any) -> int:
    """Those of the matrix products that a CPU runs. A loop of unknown length counts once."""
    total = 0
    for equation in jaxpr.eqns:
        programs = [x for x in jax.tree.leaves(equation.params) if isinstance(x, (ClosedJaxpr, Jaxpr))]
        inner = list(map(matrix_operations, programs))
        if equation.primitive.name == "dot_general":
            (contracted, _), _ = equation.params["dimension_numbers"]
            depth = math.prod(equation.invars[0].aval.shape[axis] for axis in contracted)
            total += 2 * depth * equation.outvars[0].aval.size
        elif equation.primitive.name == "cond":
            total += inner[0] if equation.params.get("branches_platforms") else max(inner)
        else:
            total += sum(inner) * equation.params.get("length", 1)
    return total


def race(name: str, share_of_steps: float, peak: float) -> str:
    from benchmarks import rejax_peer

    kind, id, steps, settings = RACES[name]
    agent = kind.tuned(id, total_steps=int(steps * share_of_steps), **settings)
    peer = rejax_peer.without_evaluations(rejax_peer.like(agent, id))
    (own, own_compile), (theirs, their_compile) = compiled(agent.train), compiled(peer.train)
    seconds = in_turns({"jaxenv": own, "rejax": theirs})
    operations = matrix_operations(jax.make_jaxpr(agent.train)(jax.random.key(0)).jaxpr)
    cells = [f"{each / peer.total_timesteps * 1e6:.3g}" for each in seconds.values()]
    cells += [f"{seconds['rejax'] / seconds['jaxenv']:.2f}", f"{own_compile:.1f}", f"{their_compile:.1f}"]
    cells += [f"{operations / each / peak:.0%}" for each in seconds.values()]
    return f"| {name} | {id} | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--races", nargs="+", choices=RACES, default=list(RACES))
    parser.add_argument("--share-of-steps", type=float, default=1, help="below 1 for shorter runs")
    arguments = parser.parse_args()
    peak = peak_rate()
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in ("rejax", "gymnax"))
    print(f"{machine()}, {versions}; a large matrix product reaches {peak / 1e9:.0f} GFLOP/s\n")
    print("| Learner | Task | µs a step | rejax's | Ratio | Compile, s | rejax's | Share of peak | rejax's |")
    print("|---|---|--:|--:|--:|--:|--:|--:|--:|")
    for name in arguments.races:
        print(race(name, arguments.share_of_steps, peak), flush=True)


if __name__ == "__main__":
    main()
