"""TSP beside jumanji's, with the same number of cities in every episode: `python -m benchmarks.tsp`."""

import argparse
import importlib.metadata

import jax
import jax.numpy as jnp
import numpy as np
from jumanji.environments.routing.tsp import TSP
from jumanji.environments.routing.tsp.generator import UniformGenerator

from benchmarks.contestants import from_jumanji, ours
from benchmarks.timing import machine, race_cells

# Steps times cities, over all lanes, in one timed run: a step's cost grows with the cities.
WORK = 2**24


def random_tours(cities: int, lanes: int, total_steps: int) -> jax.Array:
    """Uniform legal actions, shaped (steps, lanes): a shuffle of the cities for each episode."""
    episodes = max(1, total_steps // (lanes * cities))
    in_order = np.broadcast_to(np.arange(cities, dtype=np.int32)[:, None], (episodes, cities, lanes))
    return jnp.asarray(np.random.default_rng(2).permuted(in_order, axis=1).reshape(-1, lanes))


def compare(cities: int, lanes: int, total_steps: int) -> str:
    contestants = {
        "jaxenv": ours("TSP-v0", lanes, min_cities=cities, max_cities=cities),
        "jumanji": from_jumanji(TSP(UniformGenerator(cities)), lanes),
    }
    actions = random_tours(cities, lanes, total_steps)
    return f"| TSP-v0 | {cities} | {lanes} | {race_cells(contestants, actions)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cities", nargs="+", type=int, default=[20, 200])
    parser.add_argument("--lanes", nargs="+", type=int, default=[64, 1024, 4096])
    parser.add_argument("--total-steps", type=int, help="steps of all lanes in one timed run")
    arguments = parser.parse_args()
    print(f"{machine()}, jumanji {importlib.metadata.version('jumanji')}\n")
    print(
        "| Task | Cities | Lanes | jaxenv, M steps/s | jumanji, M steps/s | Ratio | jaxenv compile, s "
        "| jumanji compile, s |"
    )
    print("|---|" + "--:|" * 7)
    for cities in arguments.cities:
        for lanes in arguments.lanes:
            print(compare(cities, lanes, arguments.total_steps or WORK // cities), flush=True)


if __name__ == "__main__":
    main()
