"""The five control tasks beside gymnax: `python -m benchmarks.classic_control`."""

import argparse
import importlib.metadata
import statistics

import gymnax
import jax

import jaxenv
from benchmarks.timing import Contestant, machine, race

TASKS = ("CartPole-v1", "Pendulum-v1", "Acrobot-v1", "MountainCar-v0", "MountainCarContinuous-v0")
SCALING_LANES = (64, 256, 1024, 4096, 16384, 65536)


def ours(task: str, lanes: int) -> Contestant:
    env = jaxenv.make_vec(task, lanes)

    def reset(key):
        state, timestep = env.reset(key)
        return state, timestep.obs

    def step(key, state, action):
        state, timestep = env.step(key, state, action)
        return state, timestep.obs, timestep.reward

    return Contestant(reset, step)


def theirs(task: str, lanes: int) -> Contestant:
    env, params = gymnax.make(task)

    def reset(key):
        obs, state = jax.vmap(env.reset, (0, None))(jax.random.split(key, lanes), params)
        return state, obs

    def step(key, state, action):
        keys = jax.random.split(key, lanes)
        obs, state, reward, *_ = jax.vmap(env.step, (0, 0, 0, None))(keys, state, action, params)
        return state, obs, reward

    return Contestant(reset, step)


def draw_actions(task: str, lanes: int, total_steps: int) -> jax.Array:
    steps = max(1, min(total_steps // lanes, 20_000))
    return jax.jit(jaxenv.make(task).action_space.expand((steps, lanes)).sample)(jax.random.key(2))


def compare(tasks: list[str], lane_counts: list[int], total_steps: int) -> None:
    print("| Task | Lanes | jaxenv, M steps/s | gymnax, M steps/s | Ratio | Compile, s | gymnax's, s |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    ratios = []
    for task in tasks:
        for lanes in lane_counts:
            actions = draw_actions(task, lanes, total_steps)
            own, peer = race({"jaxenv": ours(task, lanes), "gymnax": theirs(task, lanes)}, actions).values()
            own_rate, peer_rate = (len(actions) * lanes / 1e6 / each.run_seconds for each in (own, peer))
            ratios.append(peer.run_seconds / own.run_seconds)
            print(
                f"| {task} | {lanes:,} | {own_rate:.1f} | {peer_rate:.1f} "
                f"| {ratios[-1]:.1f} | {own.compile_seconds:.2f} | {peer.compile_seconds:.2f} |",
                flush=True,
            )
    print(
        f"\nGeometric mean {statistics.geometric_mean(ratios):.1f} times gymnax; lowest {min(ratios):.1f}.\n"
    )


def scale(tasks: list[str], total_steps: int) -> None:
    print("Nanoseconds per step of one lane, by lanes:\n")
    print("| Task | " + " | ".join(f"{lanes:,}" for lanes in SCALING_LANES) + " |")
    print("|---|" + "--:|" * len(SCALING_LANES))
    for task in tasks:
        cells = []
        for lanes in SCALING_LANES:
            actions = draw_actions(task, lanes, total_steps)
            timing = race({"jaxenv": ours(task, lanes)}, actions)["jaxenv"]
            cells.append(f"{1e9 * timing.run_seconds / (len(actions) * lanes):.1f}")
        print(f"| {task} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS, metavar="ID")
    parser.add_argument("--lanes", nargs="+", type=int, default=[64, 4096])
    parser.add_argument("--total-steps", type=int, default=2**23, help="steps of all lanes in one timed run")
    parser.add_argument("--no-scaling", action="store_true")
    arguments = parser.parse_args()
    print(f"{machine()}, gymnax {importlib.metadata.version('gymnax')}\n")
    compare(arguments.tasks, arguments.lanes, arguments.total_steps)
    if not arguments.no_scaling:
        scale(arguments.tasks, arguments.total_steps)


if __name__ == "__main__":
    main()
