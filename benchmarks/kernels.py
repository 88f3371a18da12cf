"""The kernels and waits of a step on a GPU, from XLA's compiler: `make bench BENCH=kernels`.

It needs the CUDA plugin, but no GPU. These are counts, and not speeds.
"""

import argparse
import functools
from collections.abc import Iterator

import gymnax
import jax
import jax.numpy as jnp

import jaxenv
from benchmarks import (
    accelerator,
    classic_control,
    craftax,
    games,
    grid_worlds,
    mpe,
    multi_agent,
    suites,
    tree_search,
)
from benchmarks.contestants import from_jaxmarl, of_peer, ours
from benchmarks.legal_play import legal_action
from benchmarks.timing import Contestant
from jaxenv.run import _gpu
from jaxenv.run._launches import Launches

LANES = 4096
WITH_JUMANJI = {id: task for id, task in accelerator.TASKS.items() if id in ("TSP-v0", "Snake-v1")}
SUITES = suites.MINATAR | suites.SMALL
TASKS = [
    *classic_control.TASKS,
    *SUITES,
    *grid_worlds.TASKS,
    *games.SETTINGS | tree_search.SETTINGS,
    *mpe.TASKS,
    *multi_agent.SETTINGS,
    *WITH_JUMANJI,
    *craftax.TASKS,
    *("MaxCut-v0", "PassOrdering-v0", "LunarLander-v3"),
]


def contestants(task: str) -> Iterator[tuple[str, Contestant]]:
    """Ours, and then each peer's, as the benchmarks of speed race them."""
    if task in tree_search.SETTINGS:
        yield from tree_search.contestants(task, LANES).items()
    elif task in games.SETTINGS:
        yield from games.contestants_for(task, LANES).items()
    elif task in mpe.TASKS:
        yield "jaxenv", mpe.from_jaxenv(task, LANES)
        yield "JaxMARL", from_jaxmarl(mpe.TASKS[task], LANES)
    elif task in multi_agent.SETTINGS:
        yield from multi_agent.contestants_for(task, LANES).items()
    elif task in grid_worlds.TASKS:
        xminigrids, navixs = grid_worlds.TASKS[task]
        yield "jaxenv", ours(task, LANES, view="image")
        yield "xminigrid", of_peer("xminigrid", xminigrids, LANES)
        yield "navix", grid_worlds.from_navix(navixs, LANES, jaxenv.make(task).max_episode_steps)
    elif task in craftax.TASKS:
        yield "jaxenv", ours(task, LANES)
        yield "craftax", of_peer("craftax", task, LANES)
    elif task in WITH_JUMANJI:
        yield "jaxenv", ours(task, LANES, **WITH_JUMANJI[task].params)
        yield "jumanji", of_peer("jumanji", WITH_JUMANJI[task].peers_id, LANES)
    else:
        ids = SUITES.get(task, suites.Peers(task if task in gymnax.registered_envs else None))
        yield "jaxenv", ours(task, LANES, **ids.params)
        for package, id in (("gymnax", ids.gymnax), ("pgx", ids.pgx)):
            if id:
                yield package, of_peer(package, id, LANES)


def launches(task: str, gpu: str = "H100") -> dict[str, Launches]:
    """Each contestant's, for a step whose state, observation and reward are kept."""
    key = jax.eval_shape(jax.random.key, 0)

    def action_of(contestant):
        if task in mpe.TASKS:
            return mpe.draw_actions(task, LANES, LANES)[0]
        if task in multi_agent.SETTINGS:
            return legal_action(task, jax.random.key(0), *contestant.reset(jax.random.key(0)))
        return jaxenv.make(task).action_space.expand((LANES,)).zeros()

    def start(contestant, key, action):
        state, obs = contestant.reset(key)
        return state, obs, jnp.zeros_like(contestant.step(key, state, action)[2])

    def count(contestant):
        action = jax.eval_shape(lambda: action_of(contestant))
        carry = jax.eval_shape(functools.partial(start, contestant), key, action)
        return _gpu.scan_launches(
            lambda carry, inputs: contestant.step(inputs[0], carry[0], inputs[1]), carry, (key, action), gpu
        )

    return {name: count(contestant) for name, contestant in contestants(task)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS, metavar="ID")
    parser.add_argument("--gpu", choices=_gpu.GPUS, default="H100")
    arguments = parser.parse_args()
    print(f"Counts from the compiler of jax {jax.__version__}, for {LANES:,} lanes on an {arguments.gpu}\n")
    print("| Task | Kernels | Waits | Peer | Its kernels | Its waits |\n|---|--:|--:|---|--:|--:|")
    for task in arguments.tasks:
        counts = launches(task, arguments.gpu)
        own = counts.pop("jaxenv")
        waits = f"{own.waits}" + f", and {own.sparse_waits} to reset" * bool(own.sparse_waits)
        peer = min(counts, key=counts.get, default=None)
        theirs = f"{peer} | {counts[peer].kernels:,} | {counts[peer].waits}" if peer else "none | |"
        print(f"| {task} | {own.kernels:,} | {waits} | {theirs} |", flush=True)


if __name__ == "__main__":
    main()
