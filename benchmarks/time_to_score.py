"""Seconds until a policy earns a stated score, beside the best peer: `python -m benchmarks.time_to_score`."""

import argparse
import time
from typing import Any, NamedTuple

import jax
import numpy as np

import jaxenv
from benchmarks import rejax_peer
from benchmarks.learners import CONSTANT_RATE, compiled
from benchmarks.timing import Contestant, compile_scan, in_turns, machine
from jaxenv.agents import PPO, PQN, SAC

EVALUATIONS, EPISODES, MAX_STEPS = 25, 128, 1000  # rejax plays as many episodes, and no longer ones


class Goal(NamedTuple):
    kind: Any
    id: str
    score: float
    settings: dict[str, Any]  # a run's length is a whole number of updates for each evaluation


GOALS = (
    Goal(PPO, "CartPole-v1", 475, CONSTANT_RATE | {"total_steps": 102_400}),
    Goal(SAC, "Pendulum-v1", -200, {"total_steps": 10_000}),
    Goal(
        PQN,
        "MinAtar/Breakout-v1",
        3,
        CONSTANT_RATE | {"total_steps": 153_600, "normalize_observations": False},
    ),
    Goal(PPO, "HalfCheetah-v5", 3000, {}),
)


def share_until(score: float, curve: Any) -> float:
    """Of the run, up to the first evaluation that reaches `score`."""
    reached = np.flatnonzero(np.asarray(curve) >= score)
    return (reached[0] + 1) / len(curve) if reached.size else np.inf


def seconds_of(train: Any) -> tuple[float, float]:
    """To compile and to run."""
    program, compiling = compiled(train)
    began = time.perf_counter()
    jax.block_until_ready(program())
    return compiling, time.perf_counter() - began


def beside_rejax(goal: Goal, agent: Any, seeds: int) -> tuple[float, float, float]:
    """The steps to the score come from runs with evaluations, and the seconds from one without."""
    peer = rejax_peer.like(agent, goal.id)
    judged = peer.replace(eval_freq=peer.total_timesteps // EVALUATIONS, skip_initial_evaluation=True)
    train, greedy = jax.jit(judged.train), goal.kind is PQN  # rejax's others are judged as they sample

    def own_curve(key: jax.Array) -> list[float]:
        state, curve = agent.init(key), []
        for _ in range(EVALUATIONS):
            for _ in range(agent.num_updates // EVALUATIONS):
                state = agent.update(state)[0]
            scores = agent.evaluate(state, key, EPISODES, greedy=greedy, max_steps=MAX_STEPS)
            curve.append(scores.returns.mean())
        return curve

    keys = [jax.random.key(seed) for seed in range(seeds)]
    own = np.median([share_until(goal.score, own_curve(key)) for key in keys])
    theirs = np.median([share_until(goal.score, train(key)[1][1].mean(-1)) for key in keys])
    compiling, running = seconds_of(agent.train)
    peers = seconds_of(rejax_peer.without_evaluations(peer).train)
    return compiling + own * running, own * agent.total_steps, peers[0] + theirs * peers[1]


def by_the_clock(goal: Goal, agent: Any, seed: int) -> tuple[float, float]:
    """The seconds and steps until training episodes earn the score."""
    jax.clear_caches()
    began, state = time.perf_counter(), agent.init(jax.random.key(seed))
    for _ in range(agent.num_updates):
        state, metrics = agent.update(state)
        if metrics["episode_return"] >= goal.score:
            return time.perf_counter() - began, float(metrics["steps"])
    return np.inf, np.inf


def beside_envpool(goal: Goal, agent: Any, seeds: int) -> tuple[float, float, float]:
    """gymnax has no physics, and on a CPU EnvPool is far faster than MJX. Both sides have our learner."""
    own, theirs = [], []
    for seed in range(seeds):
        own.append(by_the_clock(goal, agent, seed))
        with jaxenv.interop.from_envpool(goal.id, agent.num_envs) as pool:
            theirs.append(by_the_clock(goal, agent.replace(env=pool), seed)[0])
    return *np.median(own, axis=0), np.median(theirs)


def seconds_of_a_step(agent: Any, steps: int = 1000) -> float:
    """Of the environment alone, in as many lanes as the learner has, with random actions."""
    env = jaxenv.make_vec(agent.env, agent.num_envs)

    def step(key: jax.Array, state: Any, action: Any) -> Any:
        state, timestep = env.step(key, state, action)
        return state, timestep.obs, timestep.reward

    def reset(key: jax.Array) -> Any:
        state, timestep = env.reset(key)
        return state, timestep.obs

    actions = env.action_space.expand(steps).sample(jax.random.key(0))
    return in_turns({"": compile_scan(Contestant(reset, step), actions)[0]})[""] / (steps * agent.num_envs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", default=[goal.id for goal in GOALS])
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    print(f"{machine()}\n")
    print("| Task | Learner | Score | Seconds | Environment's share | Peer | Its seconds | Steps |")
    print("|---|---|--:|--:|--:|---|--:|--:|")
    for goal in (goal for goal in GOALS if goal.id in arguments.tasks):
        agent, has_physics = goal.kind.tuned(goal.id, **goal.settings), "Cheetah" in goal.id
        seconds, steps, theirs = (beside_envpool if has_physics else beside_rejax)(
            goal, agent, arguments.seeds
        )
        share = steps * seconds_of_a_step(agent) / seconds
        peer = "our PPO on EnvPool" if has_physics else "rejax on gymnax"
        cells = goal.id, goal.kind.__name__, f"{goal.score:,}", f"{seconds:.1f}", f"{100 * share:.2g}%", peer
        print(f"| {' | '.join(cells)} | {theirs:.1f} | {steps:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
