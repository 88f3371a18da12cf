"""PPO on CartPole beside rejax on gymnax, compile included: `python -m benchmarks.ppo`."""

import argparse
import importlib.metadata
import json
import statistics
import subprocess
import sys
import time

import jax
import numpy as np

from benchmarks.timing import machine
from jaxenv.agents import PPO

TASK = "CartPole-v1"
EPISODES = 100


def ours(agent: PPO):
    """A function from a key to a trained state, and one from that state to its mean return."""
    return (
        lambda key: agent.train(key)[0],
        lambda state: agent.evaluate(state, jax.random.key(1), EPISODES, greedy=False).returns.mean(),
    )


def theirs(agent: PPO):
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
        eval_freq=steps,
        skip_initial_evaluation=True,
        clip_eps=agent.clip_range,
        vf_coef=agent.value_weight,
        ent_coef=agent.entropy_weight,
        **{name: getattr(agent, name) for name in same},
    )
    # rejax evaluates as it trains, which is not the work being timed.
    silent = peer.replace(eval_callback=lambda *_: ())
    return (
        lambda key: silent.train(key)[0],
        lambda state: peer.eval_callback(peer, state, jax.random.key(1))[1].mean(),
    )


def measure(name: str, total_steps: int, seeds: int) -> dict[str, float]:
    # rejax has no falling learning rate.
    agent = PPO.tuned(TASK, total_steps=total_steps, anneal_learning_rate=False)
    train, score = {"jaxenv": ours, "rejax": theirs}[name](agent)
    keys = jax.block_until_ready(jax.random.split(jax.random.key(0), seeds))
    program, argument = (train, keys[0]) if seeds == 1 else (jax.vmap(train), keys)
    began = time.perf_counter()
    compiled = jax.jit(program).lower(argument).compile()
    compiled_at = time.perf_counter()
    state = jax.block_until_ready(compiled(argument))
    seconds = {"compile": compiled_at - began, "run": time.perf_counter() - compiled_at}
    mean_return = np.median(jax.jit(score if seeds == 1 else jax.vmap(score))(state))
    return seconds | {"total": seconds["compile"] + seconds["run"], "return": float(mean_return)}


def in_a_new_process(name: str, total_steps: int, seeds: int) -> dict[str, float]:
    """So that neither library finds anything traced or compiled already."""
    options = ["--only", name, "--total-steps", str(total_steps), "--seeds", str(seeds)]
    return json.loads(subprocess.check_output([sys.executable, "-m", "benchmarks.ppo", *options]))


def compare(step_counts: list[int], seeds: int, runs: int) -> None:
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in ("rejax", "gymnax"))
    print(f"{machine()}, {versions}\n")
    print("| Steps | Library | Compile, s | Run, s | Total, s | Share of rejax's | Return |")
    print("|--:|---|--:|--:|--:|--:|--:|")
    for total_steps in step_counts:
        turns = [
            {name: in_a_new_process(name, total_steps, seeds) for name in ("jaxenv", "rejax")}
            for _ in range(runs)
        ]
        medians = {
            name: {what: statistics.median(turn[name][what] for turn in turns) for what in figures}
            for name, figures in turns[0].items()
        }
        for name, row in medians.items():
            seconds = " | ".join(f"{row[what]:.2f}" for what in ("compile", "run", "total"))
            share = row["total"] / medians["rejax"]["total"]
            print(f"| {total_steps:,} | {name} | {seconds} | {share:.2f} | {row['return']:.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--total-steps", type=int, nargs="+", default=[200_000, 1_000_000])
    parser.add_argument("--seeds", type=int, default=1, help="trained together, with vmap")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--only", choices=("jaxenv", "rejax"), help="one run of one library, as JSON")
    arguments = parser.parse_args()
    if arguments.only:
        print(json.dumps(measure(arguments.only, arguments.total_steps[0], arguments.seeds)))
    else:
        compare(arguments.total_steps, arguments.seeds, arguments.runs)


if __name__ == "__main__":
    main()
