"""MinAtar, toy text and bsuite beside the faster of gymnax and pgx: `python -m benchmarks.suites`."""

import argparse
import importlib.metadata
import statistics
from typing import Any, NamedTuple

import gymnax
import pgx

from benchmarks.contestants import draw_actions, from_gymnax, from_pgx, ours
from benchmarks.timing import machine, race


class Peers(NamedTuple):
    gymnax: str | None = None
    pgx: str | None = None
    params: dict[str, Any] = {}  # noqa: RUF012 (ours, to match the sizes that gymnax has by default)


MINATAR = {
    "MinAtar/Breakout-v1": Peers("Breakout-MinAtar", "minatar-breakout"),
    "MinAtar/Asterix-v1": Peers("Asterix-MinAtar", "minatar-asterix"),
    "MinAtar/Freeway-v1": Peers("Freeway-MinAtar", "minatar-freeway"),
    "MinAtar/SpaceInvaders-v1": Peers("SpaceInvaders-MinAtar", "minatar-space_invaders"),
    "MinAtar/Seaquest-v1": Peers("Seaquest-MinAtar", "minatar-seaquest"),
}
SMALL = {
    "FrozenLake-v1": Peers("FrozenLake-misc"),
    "Blackjack-v1": Peers(),
    "CliffWalking-v1": Peers(),
    "Taxi-v4": Peers(),
    "bsuite/CartpoleSwingup-v0": Peers(),
    "bsuite/Catch-v0": Peers("Catch-bsuite"),
    "bsuite/DeepSea-v0": Peers("DeepSea-bsuite", params={"size": 8}),
    "bsuite/DiscountingChain-v0": Peers("DiscountingChain-bsuite"),
    "bsuite/MemoryChain-v0": Peers("MemoryChain-bsuite", params={"memory_length": 5, "num_bits": 1}),
    "bsuite/SimpleBandit-v0": Peers("SimpleBandit-bsuite"),
    "bsuite/UmbrellaChain-v0": Peers("UmbrellaChain-bsuite", params={"chain_length": 10, "n_distractor": 0}),
}
# The steps of all lanes in one timed run. gymnax takes half a minute over these in Seaquest.
SUITES = ((MINATAR, 2**18), (SMALL, 2**22))


def compare(suite: dict[str, Peers], lanes: int, total_steps: int) -> None:
    libraries = ["jaxenv", "gymnax", *["pgx"] * any(peers.pgx for peers in suite.values())]
    print("| Task | " + "".join(f"{name}, M steps/s | " for name in libraries) + "Ratio | Compile, s |")
    print("|---|" + "--:|" * (len(libraries) + 2))
    ratios = []
    for task, peers in suite.items():
        contestants = {"jaxenv": ours(task, lanes, **peers.params)}
        if peers.gymnax:
            contestants["gymnax"] = from_gymnax(*gymnax.make(peers.gymnax), lanes)
        if peers.pgx:
            contestants["pgx"] = from_pgx(pgx.make(peers.pgx), lanes)
        actions = draw_actions(task, lanes, total_steps)
        timings = race(contestants, actions)
        rates = {name: actions.size / 1e6 / timing.run_seconds for name, timing in timings.items()}
        cells = [f"{rates[name]:.3g}" if name in rates else "none" for name in libraries]
        own = rates.pop("jaxenv")
        if rates:
            ratios.append(own / max(rates.values()))
        cells += f"{ratios[-1]:.1f}" if rates else "", f"{timings['jaxenv'].compile_seconds:.1f}"
        print(f"| {task} | {' | '.join(cells)} |", flush=True)
    if ratios:
        mean = statistics.geometric_mean(ratios)
        print(f"\nGeometric mean {mean:.1f} times the faster peer; lowest {min(ratios):.1f}.\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    every_task = [*MINATAR, *SMALL]
    parser.add_argument("--tasks", nargs="+", choices=every_task, default=every_task, metavar="ID")
    parser.add_argument("--lanes", type=int, default=1024)
    parser.add_argument("--total-steps", type=int, help="steps of all lanes in one timed run")
    arguments = parser.parse_args()
    peers = (f"{name} {importlib.metadata.version(name)}" for name in ("gymnax", "pgx"))
    print(", ".join([machine(), *peers, f"{arguments.lanes:,} lanes"]) + "\n")
    for suite, total_steps in SUITES:
        if chosen := {task: peers for task, peers in suite.items() if task in arguments.tasks}:
            compare(chosen, arguments.lanes, arguments.total_steps or total_steps)


if __name__ == "__main__":
    main()
