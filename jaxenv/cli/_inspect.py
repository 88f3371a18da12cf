"""The commands that look at environments: `list`, `info`, `run` and `profile`."""

import argparse
import dataclasses
import inspect
import re
import sys
import time
from typing import Any

import jax
import numpy as np

import jaxenv
from jaxenv.cli._loading import load
from jaxenv.cli._output import plain, table
from jaxenv.run._timing import compiled


def list_ids(arguments: argparse.Namespace) -> tuple[Any, str]:
    """List the ids of the environments."""
    ids = jaxenv.list_envs()
    return ids, "\n".join(ids)


def info(arguments: argparse.Namespace) -> tuple[Any, str]:
    """Show an environment's spaces, time limit and parameters."""
    id, env = _make(arguments)
    description = _description(type(env.unwrapped))
    spaces = {name: repr(getattr(env, name)) for name in ("observation_space", "action_space")}
    facts = spaces | {"max_episode_steps": env.max_episode_steps}
    params = plain(env.unwrapped._own_params())
    shown = dict(params)
    if isinstance(task := env.unwrapped, jaxenv.MultiViewEnv):
        views = [view.name for view in task.views]
        shown["view"] = f"{params['view'] or views[0]} (on offer: {', '.join(views)})"
    text = f"{id}\n\n{description}\n\n{table(facts)}\n\nParameters\n{table(shown, indent=2)}"
    return {"id": id, "description": description, **facts, "params": params}, text


def _description(task: type) -> str:
    """What the catalogue says of a built-in task: its family's text, then its own."""
    module = sys.modules[task.__module__]
    if task.__module__.startswith("jaxenv.envs."):
        docs = sys.modules[task.__module__.rpartition(".")[0]].__doc__, module.__doc__
    else:
        docs = module.__doc__, task.__doc__
    text = "\n\n".join(inspect.cleandoc(doc) for doc in docs if doc)
    return re.sub(r"\[([^]]+)\]\(\.\./([^)]+)\)", r"\1 (docs/\2)", text)  # links are from the catalogue


def run(arguments: argparse.Namespace) -> tuple[Any, str]:
    """Time a fused rollout of random actions, and measure their mean return."""
    id, env = _make(arguments)
    lanes, steps = arguments.num_envs, arguments.num_steps
    batch = jaxenv.make_vec(env, lanes)
    rollout_key, evaluation_key = jax.random.split(jax.random.key(arguments.seed))

    rollout = compiled(lambda key: jaxenv.rollout(batch, None, key, steps, keep=()), rollout_key)
    began = time.perf_counter()
    jax.block_until_ready(rollout.program(rollout_key))
    run_seconds = time.perf_counter() - began

    # The episodes that end within a rollout are more often the short ones, so play a whole one in each lane.
    episodes = jaxenv.evaluate(env, None, evaluation_key, lanes, max_steps=env.max_episode_steps or steps)
    mean_return = jax.tree.map(lambda returns: np.mean(np.asarray(returns, float), 0), episodes.returns)
    diverged, is_known = int(np.sum(episodes.diverged)), bool(episodes.finished.all())
    unfinished = int(np.sum(~episodes.finished)) - diverged
    facts = {
        "id": id,
        "num_envs": lanes,
        "num_steps": steps,
        "seed": arguments.seed,
        "device": jax.devices()[0].device_kind,
        "compile_seconds": rollout.seconds,
        "compile_cached": rollout.is_cached,
        "run_seconds": run_seconds,
        "steps_per_second": lanes * steps / run_seconds,
        "episodes": lanes,
        "unfinished_episodes": unfinished,
        "diverged_episodes": diverged,
        "mean_return": mean_return if is_known else None,
        "mean_length": np.mean(np.asarray(episodes.lengths)) if is_known else None,
    }
    return facts, _run_summary(facts)


def _run_summary(facts: dict[str, Any]) -> str:
    episodes, unfinished = facts["episodes"], facts["unfinished_episodes"]
    if diverged := facts["diverged_episodes"]:
        returns = f"unknown: the physics diverged in {diverged:,} of {episodes:,} episodes"
    elif unfinished:
        returns = f"unknown: {unfinished:,} of {episodes:,} episodes had not ended; raise --num-steps"
    else:
        mean = jax.tree.map(lambda value: np.round(value, 3).tolist(), facts["mean_return"])
        returns = f"{mean} over {episodes:,} whole episodes, of mean length {facts['mean_length']:.1f}"
    before = "tracing and loading from the cache" if facts["compile_cached"] else "compiling"
    rows = {
        "steps per second": f"{facts['steps_per_second']:,.0f}",
        "mean return": returns,
        "time": f"{facts['run_seconds']:.3f} s, after {facts['compile_seconds']:.2f} s of {before}",
    }
    heading = "{id}: {num_envs:,} lanes, {num_steps:,} random steps each, on {device}".format(**facts)
    return f"{heading}\n{table(rows, indent=2)}"


def profile(arguments: argparse.Namespace) -> tuple[Any, str]:
    """Show where the time of a step goes, and what would make it faster."""
    id, env = _make(arguments)
    found = jaxenv.profile(env, arguments.num_envs, gpu=arguments.gpu, seed=arguments.seed)
    facts = {"id": id, "seed": arguments.seed} | vars(found)
    del facts["name"]
    facts |= {name: [row._asdict() for row in facts[name]] for name in ("speeds", "loops")}
    facts["launches"] = found.launches and found.launches._asdict()
    return facts, str(dataclasses.replace(found, name=id))


def _make(arguments: argparse.Namespace) -> tuple[str, jaxenv.Env]:
    return load(arguments.id, dict(arguments.param))
