"""The multi-particle tasks beside JaxMARL's: `python -m benchmarks.mpe`. A step is one of all agents."""

import argparse
import importlib.metadata
import statistics

import jax
import jax.numpy as jnp

import jaxenv
from benchmarks.contestants import from_jaxmarl, ours, summed
from benchmarks.timing import Contestant, machine, race

TASKS = {
    "mpe/SimpleSpread-v4": "MPE_simple_spread_v3",
    "mpe/SimpleTag-v4": "MPE_simple_tag_v3",
    "mpe/SimpleAdversary-v3": "MPE_simple_adversary_v3",
    "mpe/SimpleReference-v3": "MPE_simple_reference_v3",
    "mpe/SimpleSpeakerListener-v4": "MPE_simple_speaker_listener_v4",
}


def columns_by_team(task: str) -> dict[str, slice]:
    teams = [name.rpartition("_")[0] for name in jaxenv.make(task).metadata["agent_names"]]
    return {team: slice(teams.index(team), teams.index(team) + teams.count(team)) for team in teams}


def from_jaxenv(task: str, lanes: int) -> Contestant:
    contestant, columns = ours(task, lanes), columns_by_team(task)

    def step(key, state, action):
        by_team = {team: action[:, own] for team, own in columns.items()}
        state, obs, reward = contestant.step(key, state, by_team if len(columns) > 1 else action)
        return state, obs, summed(reward)

    return Contestant(contestant.reset, step)


def draw_actions(task: str, lanes: int, total_steps: int) -> jax.Array:
    """Uniform actions, shaped (steps, lanes, agents), with the agents in the order of both libraries."""
    space = jaxenv.make(task).action_space.expand((max(1, total_steps // lanes), lanes))
    drawn = jax.jit(space.sample)(jax.random.key(2))
    return jnp.concatenate([drawn[t] for t in columns_by_team(task)], 2) if isinstance(drawn, dict) else drawn


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS), metavar="ID")
    parser.add_argument("--lanes", type=int, default=1024)
    parser.add_argument("--total-steps", type=int, default=2**18, help="steps of all lanes in one timed run")
    arguments = parser.parse_args()
    lanes, ratios = arguments.lanes, []
    print(f"{machine()}, jaxmarl {importlib.metadata.version('jaxmarl')}, {lanes:,} lanes\n")
    print("| Task | jaxenv, M steps/s | JaxMARL, M steps/s | Ratio | Compile, s |\n|---|--:|--:|--:|--:|")
    for task in arguments.tasks:
        actions = draw_actions(task, lanes, arguments.total_steps)
        contestants = {"jaxenv": from_jaxenv(task, lanes), "jaxmarl": from_jaxmarl(TASKS[task], lanes)}
        timings = race(contestants, actions)
        own, peer = (len(actions) * lanes / 1e6 / timings[name].run_seconds for name in contestants)
        ratios.append(own / peer)
        seconds = timings["jaxenv"].compile_seconds
        print(f"| {task} | {own:.3g} | {peer:.3g} | {own / peer:.1f} | {seconds:.1f} |", flush=True)
    print(
        f"\nGeometric mean {statistics.geometric_mean(ratios):.1f} times JaxMARL; lowest {min(ratios):.1f}."
    )


if __name__ == "__main__":
    main()
