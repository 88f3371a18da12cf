"""PPO on CartPole beside rejax on gymnax, compile included: `python -m benchmarks.ppo`."""

import argparse
import importlib.metadata
import itertools
import json
import statistics
import subprocess
import sys
import time

import jax

from benchmarks.timing import machine
from jaxenv.agents import PPO

TASK = "CartPole-v1"
EPISODES = 100


def ours(agent: PPO, curve: bool):
    """A function from a key to a trained state and its curve, and one from that state to its mean return."""
    return (
        lambda key: agent.train(key) if curve else (agent.train(key)[0], ()),
        lambda state: agent.evaluate(state, jax.random.key(1), EPISODES, greedy=False).returns.mean(),
    )


def theirs(agent: PPO, curve: bool):
    import gymnax
    import rejax

    class FiveValues:
        """rejax was written for the step of gymnax 0.0.9, which had one flag for both kinds of end."""

        def __init__(self, env):
            self.reset, self.observation_space, self.action_space = (
                env.reset,
                env.observation_space,
                env.action_space,
            )
            self.default_params, self._step = env.default_params, env.step

        def step(self, key, state, action, params):
            obs, state, reward, terminated, truncated, info = self._step(key, state, action, params)
            return obs, state, reward, terminated | truncated, info

    same = ("num_envs", "num_steps", "num_epochs", "num_minibatches", "learning_rate", "gamma", "gae_lambda")
    same += ("max_grad_norm", "normalize_observations", "normalize_rewards")
    steps = agent.num_updates * agent.num_envs * agent.num_steps
    peer = rejax.PPO.create(
        env=FiveValues(gymnax.make(TASK)[0]),
        agent_kwargs={"activation": "tanh", "hidden_layer_sizes": agent.hidden_sizes},
        total_timesteps=steps,
        clip_eps=agent.clip_range,
        vf_coef=agent.value_weight,
        ent_coef=agent.entropy_weight,
        **{name: getattr(agent, name) for name in same},
    )
    # rejax's curve comes from evaluations, by default of 128 episodes every 4,096 steps.
    silent = peer.replace(eval_callback=lambda *_: (), eval_freq=steps, skip_initial_evaluation=True)
    return (
        (peer if curve else silent).train,
        lambda state: peer.eval_callback(peer, state, jax.random.key(1))[1].mean(),
    )


def measure(name: str, total_steps: int, curve: bool) -> dict[str, float]:
    # rejax has no falling learning rate.
    agent = PPO.tuned(TASK, total_steps=total_steps, anneal_learning_rate=False)
    train, score = {"jaxenv": ours, "rejax": theirs}[name](agent, curve)
    key = jax.block_until_ready(jax.random.key(0))
    began = time.perf_counter()
    compiled = jax.jit(train).lower(key).compile()
    compiled_at = time.perf_counter()
    state, _ = jax.block_until_ready(compiled(key))
    seconds = {"compile": compiled_at - began, "run": time.perf_counter() - compiled_at}
    return seconds | {"total": sum(seconds.values()), "return": float(jax.jit(score)(state))}


def in_a_new_process(name: str, total_steps: int, curve: bool) -> dict[str, float]:
    """So that neither library finds anything traced or compiled already."""
    options = ["--only", name, "--total-steps", str(total_steps), *["--curve"] * curve]
    return json.loads(subprocess.check_output([sys.executable, "-m", "benchmarks.ppo", *options]))


def compare(step_counts: list[int], runs: int) -> None:
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in ("rejax", "gymnax"))
    print(f"{machine()}, {versions}\n")
    print("| Work | Steps | Library | Compile, s | Run, s | Total, s | Share of rejax's | Return |")
    print("|---|--:|---|--:|--:|--:|--:|--:|")
    for curve, total_steps in itertools.product((True, False), step_counts):
        names = ("jaxenv", "rejax")
        turns = [{name: in_a_new_process(name, total_steps, curve) for name in names} for _ in range(runs)]
        medians = {
            name: {what: statistics.median(turn[name][what] for turn in turns) for what in figures}
            for name, figures in turns[0].items()
        }
        for name, row in medians.items():
            figures = [f"{row[what]:.2f}" for what in ("compile", "run", "total")]
            figures += [f"{row['total'] / medians['rejax']['total']:.2f}", f"{row['return']:.0f}"]
            work = "with a curve" if curve else "training alone"
            print(f"| {work} | {total_steps:,} | {name} | {' | '.join(figures)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--total-steps", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--only", choices=("jaxenv", "rejax"), help="one run of one library, as JSON")
    parser.add_argument("--curve", action="store_true", help="with --only: keep the learning curve")
    arguments = parser.parse_args()
    if arguments.only:
        print(json.dumps(measure(arguments.only, arguments.total_steps[0], arguments.curve)))
    else:
        compare(arguments.total_steps, arguments.runs)


if __name__ == "__main__":
    main()
