"""All that is worth knowing on a GPU or TPU, in one short run: `python -m benchmarks.accelerator`.

It checks a task of each family against the CPU, times PPO over one seed and many, and times each task's steps
beside whichever peers are installed. On a CPU the sizes are small.
"""

import argparse
import functools
import importlib.metadata
import importlib.util
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

import jaxenv
from benchmarks import contestants
from benchmarks.agreement import TOLERANCE, agreement
from benchmarks.timing import RUNS, Contestant, cores, machine
from jaxenv.agents import PPO


class Task(NamedTuple):
    peer: str | None = None  # its package
    peers_id: str | None = None
    params: dict[str, Any] = {}  # noqa: RUF012 (ours, to match the peer's)
    most_lanes: int = 2**20
    most_steps: int = 256  # of a lane, in one call
    needs: str = "jaxenv"


TASKS = {
    "CartPole-v1": Task("gymnax", "CartPole-v1"),
    "FrozenLake-v1": Task("gymnax", "FrozenLake-misc"),
    "bsuite/Catch-v0": Task("gymnax", "Catch-bsuite"),
    "MinAtar/Breakout-v1": Task("pgx", "minatar-breakout"),
    "MinAtar/Seaquest-v1": Task("pgx", "minatar-seaquest"),
    "MiniGrid-DoorKey-8x8-v0": Task("xminigrid", "MiniGrid-DoorKey-8x8", {"view": "image"}),
    "Othello-v0": Task("pgx", "othello"),
    "Go9x9-v0": Task("pgx", "go_9x9"),
    "mpe/SimpleSpread-v4": Task("jaxmarl", "MPE_simple_spread_v3"),
    "smax/2s3z-v0": Task("jaxmarl", "HeuristicEnemySMAX/2s3z", most_lanes=2**17, most_steps=64),
    "overcooked/cramped_room-v2": Task("jaxmarl", "overcooked_v2", most_lanes=2**17),
    "Hanabi-v0": Task("jaxmarl", "hanabi", most_lanes=2**17),
    "rware-small-4ag-v2": Task("jumanji", "RobotWarehouse-v0", {"request_queue_size": 8}, most_lanes=2**17),
    "Foraging-8x8-2p-2f-coop-v3": Task("jumanji", "LevelBasedForaging-v0"),
    "TSP-v0": Task("jumanji", "TSP-v1", {"min_cities": 20, "max_cities": 20}),
    "Snake-v1": Task("jumanji", "Snake-v1", most_lanes=2**17),
    "Craftax-Classic-Symbolic-v1": Task(
        "craftax", "Craftax-Classic-Symbolic-v1", most_lanes=2**15, most_steps=64
    ),
    "PassOrdering-v0": Task(),
    "LunarLander-v3": Task(),
    "HalfCheetah-v5": Task(most_lanes=2**15, most_steps=32, needs="mujoco"),
    "dm_control/walker-walk-v0": Task(most_lanes=2**15, most_steps=32, needs="dm_control"),
}
LANES = (2**15, 2**20, 2**10)  # in the order in which they are given time
SEEDS, TOTAL_STEPS = (1, 256), 100_000
ON_A_CPU = {"lanes": [2**10], "seeds": [1, 4], "checked_steps": 16}
COMPILING_SHARE = 0.6  # of the time that is left for the races, after which no program is begun
STEPS_A_CALL, FEWEST_STEPS = 2**24, 16  # of all lanes, and of one
WARM_UP_STEPS = 256  # so that the episodes fall out of step
PATIENCE = 1.0  # seconds, after which the warm-up, or the timing, makes no further call
MOST_DIFFERING = 0.01  # a last bit can decide whether two bodies touch, or which side of an edge a pixel is


class Race(NamedTuple):
    """A contestant's compiled programs."""

    start: Callable[[], Any]
    advance: Callable[[Any], Any]
    lanes: int
    steps: int


def entrants(id: str, lanes: int) -> dict[str, Contestant]:
    task = TASKS[id]
    found = {"jaxenv": contestants.ours(id, lanes, **task.params)}
    if task.peer and importlib.util.find_spec(task.peer):
        found[task.peer] = contestants.of_peer(task.peer, task.peers_id, lanes)
    return found


def legal(mask: jax.Array, bits: jax.Array) -> jax.Array:
    """The legal action with the highest hash, at a fraction of the cost of a draw for each action."""
    salts = np.random.default_rng(0).integers(2**32, size=mask.shape[-1], dtype=np.uint32)
    return jnp.argmax(jnp.where(mask, (bits[..., None] ^ salts) * (salts | 1) | 1, 0), axis=-1)


def lowered(id: str, contestant: Contestant, lanes: int) -> Race:
    """A scan that goes on from where it last stopped. Its actions are drawn beforehand, or their bits are."""
    steps = min(TASKS[id].most_steps, max(STEPS_A_CALL // lanes, FEWEST_STEPS))
    space = jaxenv.make(id, **TASKS[id].params).action_space.expand((steps, lanes))

    def start():
        key, reset_key, action_key = jax.random.split(jax.random.key(0), 3)
        state, obs = contestant.reset(reset_key)
        mask = contestants.mask_in(state, obs)
        drawn = (
            space.sample(action_key)
            if mask is None
            else jax.random.bits(action_key, (steps, *mask.shape[:-1]))
        )
        return key, drawn, (state, obs, jnp.zeros(lanes))

    def step(carry, inputs):
        (state, obs, total), (key, drawn) = carry, inputs
        mask = contestants.mask_in(state, obs)
        state, obs, reward = contestant.step(key, state, drawn if mask is None else legal(mask, drawn))
        return (state, obs, total + reward.reshape(lanes, -1)[:, 0]), None

    def advance(position):
        key, drawn, carry = position
        keys = jax.random.split(key, steps + 1)
        return keys[0], drawn, jax.lax.scan(step, carry, (keys[1:], drawn))[0]

    def strong(tree):  # a compiled call must be able to take its own results
        return jax.tree.map(lambda x: x.astype(x.dtype) if jax.typeof(x).weak_type else x, tree)

    first = jax.jit(lambda: strong(start())).trace()
    later = jax.jit(lambda position: strong(advance(position)), donate_argnums=0).lower(first.out_info)
    return Race(first.lower(), later, lanes, steps)


def compiled(race: Race) -> Race:
    return race._replace(start=race.start.compile(), advance=race.advance.compile())


def steps_a_second(race: Race) -> float | None:
    """The median of a few calls, after a warm-up. None if the device's memory cannot hold the batch."""

    def calls(most: int) -> list[float]:
        nonlocal position
        seconds: list[float] = []
        while len(seconds) < most and sum(seconds) < PATIENCE:
            began = time.perf_counter()
            position = jax.block_until_ready(race.advance(position))
            seconds.append(time.perf_counter() - began)
        return seconds

    try:
        position = race.start()
        calls(1 + WARM_UP_STEPS // race.steps)
        return race.lanes * race.steps / statistics.median(calls(RUNS))
    except jax.errors.JaxRuntimeError as error:
        if "RESOURCE_EXHAUSTED" not in str(error):
            raise
        return None


def check(ids: list[str], lanes: int, steps: int) -> bool:
    with ThreadPoolExecutor(cores()) as pool:
        found = list(pool.map(functools.partial(agreement, lanes=lanes, steps=steps), ids))
    print(f"Results on the {jax.devices()[0].platform.upper()}, beside the CPU's\n")
    print(f"| Task | Steps | Off by over {TOLERANCE:g} | Largest error of the rest | Pixels that differ |")
    print("|---|--:|--:|--:|--:|")
    for id, (count, differing, error, pixels) in zip(ids, found, strict=True):
        print(f"| {id} | {count:,} | {differing} | {error:.1g} | {pixels:.2%} |", flush=True)
    print()
    return all(
        each.differing <= MOST_DIFFERING * each.steps * (each.largest_error > 0)  # exact tasks stay exact
        and each.differing_pixels <= MOST_DIFFERING
        for each in found
    )


def time_steps(ids: list[str], lane_counts: list[int], deadline: float) -> None:
    """All is compiled before anything is timed. A row that there is no time for is left out."""
    rows = [(id, lanes) for lanes in lane_counts for id in ids if lanes <= TASKS[id].most_lanes]
    entered = {row: entrants(*row) for row in rows}  # imports the peers, which is not safe from threads
    last_start = time.monotonic() + COMPILING_SHARE * (deadline - time.monotonic())

    def prepare(row: tuple[str, int]) -> dict[str, Race]:
        if time.monotonic() > last_start:
            return {}
        return {name: compiled(lowered(row[0], each, row[1])) for name, each in entered[row].items()}

    with ThreadPoolExecutor(cores()) as pool:
        races = dict(zip(rows, pool.map(prepare, rows), strict=True))
    rates = {
        row: {name: steps_a_second(race) for name, race in by_name.items()}
        for row, by_name in races.items()
        if by_name and time.monotonic() < deadline
    }
    print("Speed, beside those of gymnax, pgx, jumanji, xminigrid and jaxmarl that are installed\n")
    print("| Task | Lanes | jaxenv, M steps/s | Peer | Its M steps/s | Ratio |\n|---|--:|--:|---|--:|--:|")
    for id, lanes in sorted(rates, key=lambda row: (ids.index(row[0]), row[1])):
        (_, own), *peers = rates[id, lanes].items()
        peer, theirs = peers[0] if peers else ("none", None)
        cells = in_millions(own), peer, in_millions(theirs) if peers else ""
        ratio = f"{own / theirs:.1f}" if own and theirs else ""
        print(f"| {id} | {lanes:,} | {' | '.join(cells)} | {ratio} |")
    if missing := len(rows) - len(rates):
        print(f"\nThere was no time for {missing} more rows: give more --minutes, or fewer --tasks.")


def in_millions(rate: float | None) -> str:
    return "no room" if rate is None else f"{rate / 1e6:,.0f}" if rate >= 1e8 else f"{rate / 1e6:.3g}"


def time_ppo(seed_counts: list[int], total_steps: int) -> None:
    agent = PPO.tuned("CartPole-v1", total_steps=total_steps)
    score = jax.jit(jax.vmap(lambda state: agent.evaluate(state, jax.random.key(1), 32).returns.mean()))
    print("Training\n\n| PPO on | Seeds | Steps a seed | Compile, s | Run, s | M steps/s | Median return |")
    print("|---|" + "--:|" * 6)
    for seeds in seed_counts:
        keys = jax.block_until_ready(jax.random.split(jax.random.key(0), seeds))
        began = time.perf_counter()
        train = jax.jit(jax.vmap(agent.train)).lower(keys).compile()
        compile_seconds = time.perf_counter() - began
        for _ in range(2):  # the first call loads the program
            began = time.perf_counter()
            states, metrics = jax.block_until_ready(train(keys))
            seconds = time.perf_counter() - began
        steps = int(metrics["steps"][0, -1])
        cells = f"{steps:,}", f"{compile_seconds:.1f}", f"{seconds:.2f}", in_millions(seeds * steps / seconds)
        print(f"| CartPole-v1 | {seeds} | {' | '.join(cells)} | {np.median(score(states)):.0f} |", flush=True)
    print()


def main(options: list[str] | None = None) -> None:
    began, parser = time.monotonic(), argparse.ArgumentParser(description=__doc__)
    installed = [id for id, task in TASKS.items() if importlib.util.find_spec(task.needs)]
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=installed, metavar="ID")
    parser.add_argument("--lanes", nargs="+", type=int, default=LANES)
    parser.add_argument("--checked-steps", type=int, default=128, help="of each of 32 lanes")
    parser.add_argument("--seeds", nargs="+", type=int, default=SEEDS, help="how many PPO trains at once")
    parser.add_argument("--total-steps", type=int, default=TOTAL_STEPS, help="of each seed")
    parser.add_argument("--minutes", type=float, default=7.5, help="after which no more races are run")
    parser.set_defaults(**ON_A_CPU if jax.devices()[0].platform == "cpu" else {})
    arguments = parser.parse_args(options)
    peers = {peer for id in arguments.tasks if (peer := TASKS[id].peer) and importlib.util.find_spec(peer)}
    print(", ".join([machine(), *(f"{p} {importlib.metadata.version(p)}" for p in sorted(peers))]) + "\n")
    agrees = check(arguments.tasks, 32, arguments.checked_steps)
    time_ppo(arguments.seeds, arguments.total_steps)
    time_steps(arguments.tasks, arguments.lanes, began + 60 * arguments.minutes)
    if not agrees:
        sys.exit("The device's results differ from the CPU's: see the first table.")


if __name__ == "__main__":
    main()
