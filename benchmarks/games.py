"""The games beside pgx, with random legal moves: `python -m benchmarks.games`."""

import argparse
import importlib.metadata
import statistics
from typing import Any, NamedTuple

import jax
import pgx

from benchmarks.contestants import from_pgx, ours
from benchmarks.legal_play import legal_actions
from benchmarks.timing import Contestant, compile_scan, in_turns, machine


class Setting(NamedTuple):
    pgx: str
    lanes: int
    steps: int  # of each lane in one timed run: enough for the games to fall out of step


SETTINGS = {
    "TicTacToe-v0": Setting("tic_tac_toe", 1024, 1024),
    "ConnectFour-v0": Setting("connect_four", 1024, 512),
    "Othello-v0": Setting("othello", 1024, 256),
    "Hex-v0": Setting("hex", 256, 1024),
    "Go9x9-v0": Setting("go_9x9", 256, 256),
    "KuhnPoker-v0": Setting("kuhn_poker", 1024, 1024),
    "LeducPoker-v0": Setting("leduc_holdem", 1024, 512),
    "2048-v0": Setting("2048", 1024, 512),
}


def with_mask(contestant: Contestant, shown: Any) -> Contestant:
    """`contestant`, observing what `shown(state, obs)` gives, and with one reward for each lane."""

    def reset(key):
        state, obs = contestant.reset(key)
        return state, shown(state, obs)

    def step(key, state, action):
        state, obs, reward = contestant.step(key, state, action)
        return state, shown(state, obs), reward.reshape(len(action), -1)[:, 0]

    return Contestant(reset, step)


def contestants_for(
    task: str, lanes: int, pgxs_id: str | None = None, **params: Any
) -> dict[str, Contestant]:
    def as_ours(state, obs):
        return {"observation": obs, "action_mask": state.legal_action_mask}

    return {
        "jaxenv": with_mask(ours(task, lanes, **params), lambda state, obs: obs),
        "pgx": with_mask(from_pgx(pgx.make(pgxs_id or SETTINGS[task].pgx), lanes), as_ours),
    }


def compare(task: str, lanes: int, steps: int) -> float:
    """Prints the task's row, and returns its ratio."""
    programs, compile_seconds, sizes = {}, {}, {}
    for name, contestant in contestants_for(task, lanes).items():
        actions = legal_actions(task, contestant, steps)
        programs[name], compile_seconds[name] = compile_scan(contestant, actions)
        sizes[name] = jax.eval_shape(contestant.reset, jax.random.key(0))[1]["observation"].size // lanes
    own, peer = (lanes * steps / 1e6 / seconds for seconds in in_turns(programs).values())
    cells = f"{lanes:,}", "{jaxenv}, {pgx}".format(**sizes), f"{own:.3g}", f"{peer:.3g}", f"{own / peer:.1f}"
    print(f"| {task} | {' | '.join(cells)} | {compile_seconds['jaxenv']:.1f} |", flush=True)
    return own / peer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=SETTINGS, default=SETTINGS, metavar="ID")
    parser.add_argument("--lanes", type=int, help="by default 1,024, or 256 for Hex and Go")
    parser.add_argument("--total-steps", type=int, help="steps of all lanes in one timed run")
    arguments = parser.parse_args()
    print(f"{machine()}, pgx {importlib.metadata.version('pgx')}\n")
    print("| Task | Lanes | Entries of obs | jaxenv, M steps/s | pgx, M steps/s | Ratio | Compile, s |")
    print("|---|" + "--:|" * 6)
    ratios = []
    for task in arguments.tasks:
        lanes = arguments.lanes or SETTINGS[task].lanes
        steps = max(1, arguments.total_steps // lanes) if arguments.total_steps else SETTINGS[task].steps
        ratios.append(compare(task, lanes, steps))
    print("\nEntries of obs: the size of each library's observation, ours first, without the mask.")
    print(f"\nGeometric mean {statistics.geometric_mean(ratios):.1f} times pgx; lowest {min(ratios):.1f}.")


if __name__ == "__main__":
    main()
