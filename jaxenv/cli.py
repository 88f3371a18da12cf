"""The command line: `jaxenv list`, `jaxenv info ID` and `jaxenv run ID`."""

import argparse
import ast
import inspect
import json
import math
import os
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

import jaxenv
from jaxenv._messages import INT32_MAX
from jaxenv.registry import resolve

__all__ = ["main"]

_BAD_INPUT = 2
_INTERRUPTED = 130
_WORDS = {"true": True, "false": False, "none": None, "null": None}


def main(argv: Sequence[str] | None = None) -> int:
    """Runs one command and returns the exit status."""
    arguments = _parser().parse_args(argv)
    try:
        facts, text = arguments.command(arguments)
        print(json.dumps(_plain(facts), indent=2) if arguments.json else text, flush=True)
    except (TypeError, ValueError, MemoryError) as error:
        print(f"jaxenv: error: {error}", file=sys.stderr)
        return _BAD_INPUT
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:  # as under `| head`; Python would complain again when it flushes at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("jaxenv", description=jaxenv.__doc__, allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"jaxenv {jaxenv.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(name: str, command: Callable[..., Any]) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=command.__doc__, description=command.__doc__, allow_abbrev=False)
        sub.add_argument("--json", action="store_true", help="print JSON")
        sub.set_defaults(command=command)
        return sub

    add("list", _list)
    info, run = add("info", _info), add("run", _run)
    for sub in (info, run):
        sub.add_argument("id", metavar="ID", help="such as CartPole-v1; `jaxenv list` shows them all")
        sub.add_argument(
            "--param",
            action="append",
            default=[],
            type=_name_and_value,
            metavar="NAME=VALUE",
            help="a parameter, such as gravity=3.7 or max_episode_steps=50; may be repeated",
        )
    run.add_argument("--num-envs", type=_int_from(1), default=4096, metavar="N", help="lanes (default 4096)")
    run.add_argument(
        "--num-steps", type=_int_from(1), default=1000, metavar="N", help="steps of each lane (default 1000)"
    )
    run.add_argument("--seed", type=_int_from(0), default=0, metavar="N", help="the random seed (default 0)")
    return parser


def _list(arguments: argparse.Namespace) -> tuple[Any, str]:
    """List the ids of the environments."""
    ids = jaxenv.list_envs()
    return ids, "\n".join(ids)


def _info(arguments: argparse.Namespace) -> tuple[Any, str]:
    """Show an environment's spaces, time limit and parameters."""
    id, env = _make(arguments)
    task = type(env.unwrapped)
    docs = (inspect.getmodule(task).__doc__, task.__doc__)
    description = "\n\n".join(inspect.cleandoc(doc) for doc in docs if doc)
    spaces = {name: repr(getattr(env, name)) for name in ("observation_space", "action_space")}
    facts = spaces | {"max_episode_steps": env.max_episode_steps}
    params = _plain(env.unwrapped._own_params())
    text = f"{id}\n\n{description}\n\n{_table(facts)}\n\nParameters\n{_table(params, indent=2)}"
    return {"id": id, "description": description, **facts, "params": params}, text


def _run(arguments: argparse.Namespace) -> tuple[Any, str]:
    """Time a fused rollout of random actions, and measure their mean return."""
    id, env = _make(arguments)
    lanes, steps = arguments.num_envs, arguments.num_steps
    batch = jaxenv.make_vec(env, lanes)
    rollout_key, evaluation_key = jax.random.split(jax.random.key(arguments.seed))

    began = time.perf_counter()
    program = jax.jit(lambda key: jaxenv.rollout(batch, None, key, steps, keep=()))
    compiled = program.lower(rollout_key).compile()
    compile_seconds = time.perf_counter() - began
    began = time.perf_counter()
    jax.block_until_ready(compiled(rollout_key))
    run_seconds = time.perf_counter() - began

    # The episodes that end within a rollout are more often the short ones, so play a whole one in each lane.
    episodes = jaxenv.evaluate(env, None, evaluation_key, lanes, max_steps=env.max_episode_steps or steps)
    mean_return = jax.tree.map(lambda returns: np.mean(np.asarray(returns, float), 0), episodes.returns)
    unfinished = int(np.sum(~episodes.finished))
    facts = {
        "id": id,
        "num_envs": lanes,
        "num_steps": steps,
        "seed": arguments.seed,
        "device": jax.devices()[0].device_kind,
        "compile_seconds": compile_seconds,
        "run_seconds": run_seconds,
        "steps_per_second": lanes * steps / run_seconds,
        "episodes": lanes,
        "unfinished_episodes": unfinished,
        "mean_return": None if unfinished else mean_return,
        "mean_length": None if unfinished else np.mean(np.asarray(episodes.lengths)),
    }
    return facts, _run_summary(facts)


def _run_summary(facts: dict[str, Any]) -> str:
    episodes, unfinished = facts["episodes"], facts["unfinished_episodes"]
    if unfinished:
        returns = f"unknown: {unfinished:,} of {episodes:,} episodes had not ended; raise --num-steps"
    else:
        mean = jax.tree.map(lambda value: np.round(value, 3).tolist(), facts["mean_return"])
        returns = f"{mean} over {episodes:,} whole episodes, of mean length {facts['mean_length']:.1f}"
    rows = {
        "steps per second": f"{facts['steps_per_second']:,.0f}",
        "mean return": returns,
        "time": f"{facts['run_seconds']:.3f} s, after {facts['compile_seconds']:.2f} s of compiling",
    }
    heading = "{id}: {num_envs:,} lanes, {num_steps:,} random steps each, on {device}".format(**facts)
    return f"{heading}\n{_table(rows, indent=2)}"


def _make(arguments: argparse.Namespace) -> tuple[str, jaxenv.Env]:
    return resolve(arguments.id), jaxenv.make(arguments.id, **dict(arguments.param))


def _name_and_value(text: str) -> tuple[str, Any]:
    """A Python literal, true, false or none in any case, or else the text itself."""
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals or not name:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, got {text!r}")
    try:
        return name, ast.literal_eval(value)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return name, _WORDS.get(value.lower(), value)


def _int_from(least: int) -> Callable[[str], int]:
    def integer(text: str) -> int:
        if not least <= int(text) <= INT32_MAX:
            raise argparse.ArgumentTypeError(f"must be from {least} to {INT32_MAX:,}, got {text}")
        return int(text)

    return integer


def _plain(value: Any) -> Any:
    """`value` in the types that JSON has."""
    if isinstance(value, dict):
        return {name: _plain(part) for name, part in value.items()}
    if isinstance(value, (list, tuple)) or np.ndim(value) > 0:
        return [_plain(part) for part in value]
    if isinstance(value, (np.generic, np.ndarray, jax.Array)):
        # By way of its text, so that a float32's 9.8 does not become 9.800000190734863.
        scalar = np.asarray(value)[()]
        value = float(str(scalar)) if scalar.dtype.kind == "f" else scalar.item()
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return value if value is None or isinstance(value, (bool, int, float, str)) else repr(value)


def _table(rows: dict[str, Any], indent: int = 0) -> str:
    width = max(map(len, rows), default=0)
    return "\n".join(f"{' ' * indent}{name:{width}}  {value}" for name, value in rows.items())
