"""Snake beside jumanji's, with the same board of floats for an observation: `python -m benchmarks.snake`."""

import argparse
import importlib.metadata

from jumanji.environments import Snake

from benchmarks.contestants import draw_actions, from_jumanji, ours
from benchmarks.timing import machine, race_cells


def compare(lanes: int, total_steps: int) -> str:
    contestants = {"jaxenv": ours("Snake-v1", lanes), "jumanji": from_jumanji(Snake(), lanes)}
    actions = draw_actions("Snake-v1", lanes, total_steps)
    return f"| Snake-v1 | {lanes} | {race_cells(contestants, actions)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lanes", nargs="+", type=int, default=[64, 1024, 4096])
    parser.add_argument("--total-steps", type=int, default=2**18, help="steps of all lanes in one timed run")
    arguments = parser.parse_args()
    print(f"{machine()}, jumanji {importlib.metadata.version('jumanji')}\n")
    print(
        "| Task | Lanes | jaxenv, M steps/s | jumanji, M steps/s | Ratio | jaxenv compile, s "
        "| jumanji compile, s |"
    )
    print("|---|" + "--:|" * 6)
    for lanes in arguments.lanes:
        print(compare(lanes, arguments.total_steps), flush=True)


if __name__ == "__main__":
    main()
