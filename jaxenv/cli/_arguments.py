"""The commands' options, and how their values are read."""

import argparse
import ast
import contextlib
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jaxenv
from jaxenv._util._messages import INT32_MAX
from jaxenv.cli import _comparing, _inspect, _playing, _training, _window
from jaxenv.run._gpu import GPUS

_WORDS = {"true": True, "false": False, "none": None, "null": None}


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser("jaxenv", description=jaxenv.__doc__, allow_abbrev=False)
    top.add_argument("--version", action="version", version=f"jaxenv {jaxenv.__version__}")
    commands = top.add_subparsers(required=True, metavar="COMMAND")

    def add(name: str, command: Callable[..., Any]) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=command.__doc__, description=command.__doc__, allow_abbrev=False)
        sub.add_argument("--json", action="store_true", help="print JSON")
        sub.set_defaults(command=command)
        return sub

    add("list", _inspect.list_ids)
    info, run = add("info", _inspect.info), add("run", _inspect.run)
    profile, play = add("profile", _inspect.profile), add("play", _window.play)
    train = add("train", _training.train)
    evaluate, render = add("eval", _playing.evaluate), add("render", _playing.render)
    compare = add("compare", _comparing.compare)
    for sub in (info, run, profile, play, train):
        meaning = (
            "such as CartPole-v1; `jaxenv list` shows them all. Or your own environment, as my_module:Snake"
        )
        sub.add_argument("id", metavar="ID", help=meaning)
        _add_pairs(sub, "--param", "a parameter, such as gravity=3.7 or max_episode_steps=50")
    for sub in (evaluate, render):
        sub.add_argument(
            "run", type=Path, metavar="RUN", help="the folder that train wrote, or its checkpoint"
        )
        sub.add_argument("--stochastic", action="store_true", help="sample actions as in training")
        meaning = "names your own environment again; a run never imports it by itself"
        sub.add_argument("--env", dest="id", metavar="MODULE:NAME", help=meaning)
    for sub in (run, profile, play, train, evaluate, render, compare):
        _add_count(sub, "--seed", 0, "the random seed", least=0)

    _add_count(run, "--num-envs", 4096, "lanes")
    _add_count(run, "--num-steps", 1000, "steps of each lane")

    _add_count(profile, "--num-envs", None, "numbers of lanes; up to three by default", nargs="+")
    meaning = "count kernels and waits for it, present or not; H100 by default, with the CUDA plugin"
    profile.add_argument("--gpu", type=str.upper, choices=GPUS, help=meaning)

    _add_count(play, "--fps", None, "steps a second; by default, one step for each key pressed", most=1000)
    meaning = "who plays the other seat of a game: a folder that train wrote, mcts or random"
    play.add_argument("--opponent", metavar="RUN", help=meaning)
    _add_count(
        play, "--seat", None, "yours against an opponent: 0, which is the default, or 1", least=0, most=1
    )
    _add_count(play, "--simulations", None, f"the opponent's for each move (default {_window.SIMULATIONS})")

    learners = "ppo", "mappo", "pqn", "sac", "dqn", "alphazero"
    meaning = "by default alphazero for a board game, and else ppo"
    train.add_argument("--agent", type=str.lower, choices=learners, help=meaning)
    _add_count(train, "--seeds", 1, "how many seeds to train in one program, from --seed on")
    train.add_argument("--out", type=Path, metavar="FOLDER", help="default runs/ID-AGENT-SEED")
    _add_count(train, "--total-steps", None, "steps over all lanes; tuned by default", most=2**62)
    _add_count(train, "--num-envs", None, "lanes; tuned by default")
    _add_pairs(train, "--set", "a setting of the agent, such as learning_rate=3e-4")
    _add_count(train, "--devices", 1, "devices to spread the lanes, or several seeds, over")
    train.add_argument("--checkpoint-every", type=_seconds, default=30, metavar="SECONDS", help="default 30")
    train.add_argument("--overwrite", action="store_true", help="start anew, in place of what FOLDER holds")
    meaning = "resume although the code of your own environment has changed"
    train.add_argument("--same-task", action="store_true", help=meaning)
    train.add_argument("--quiet", action="store_true", help="show no progress bar")

    _add_count(evaluate, "--num-episodes", _playing.EPISODES, "whole episodes")
    _add_count(evaluate, "--max-steps", None, "where to give up on an episode; the time limit by default")

    render.add_argument("--out", type=Path, metavar="FILE", help="default rollout.gif in the run's folder")
    _add_count(render, "--num-envs", _playing.LANES, "lanes, shown as a grid")
    _add_count(render, "--num-steps", _playing.FRAMES, "frames")

    meaning = "a folder that train wrote, or its checkpoint; as LABEL=RUN, with the name of its method"
    compare.add_argument("runs", nargs="+", metavar="RUN", help=meaning)
    meaning = "the figure: a PDF, PNG or SVG (default comparison.pdf)"
    compare.add_argument("--out", type=Path, default=Path("comparison.pdf"), metavar="FILE", help=meaning)
    meaning = "the scores of a task that count as 0 and 1; repeat it for each task"
    compare.add_argument(
        "--range", action="append", default=[], type=_range, metavar="TASK=LOW,HIGH", help=meaning
    )
    return top


def _add_pairs(sub: argparse.ArgumentParser, flag: str, meaning: str) -> None:
    text = f"{meaning}; may be repeated"
    sub.add_argument(flag, action="append", default=[], type=_name_and_value, metavar="NAME=VALUE", help=text)


def _add_count(
    sub: argparse.ArgumentParser,
    flag: str,
    default: int | None,
    meaning: str,
    least: int = 1,
    most: int = INT32_MAX,
    **options: Any,
) -> None:
    def integer(text: str) -> int:
        value = float(text) if "e" in text.lower() else int(text)  # 1e6 is how people write a million
        if not least <= value <= most or value != int(value):
            raise argparse.ArgumentTypeError(f"must be from {least} to {most:,} and whole, got {text}")
        return int(value)

    meaning += "" if default is None else f" (default {default})"
    sub.add_argument(flag, type=integer, default=default, metavar="N", help=meaning, **options)


def _seconds(text: str) -> float:
    with contextlib.suppress(ValueError):
        if float(text) >= 0:
            return float(text)
    raise argparse.ArgumentTypeError(f"must be a number of seconds, 0 or more, got {text!r}")


def _range(text: str) -> tuple[str, tuple[float, float]]:
    task, _, ends = text.rpartition("=")
    with contextlib.suppress(ValueError):
        low, high = map(float, ends.split(","))
        return task.strip(), (low, high)
    raise argparse.ArgumentTypeError(f"expected TASK=LOW,HIGH, got {text!r}")


class _Infinities(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Constant(math.inf) if node.id.lower() == "inf" else node


def _name_and_value(text: str) -> tuple[str, Any]:
    """A Python literal, inf, true, false or none in any case, or else the text itself."""
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals or not name:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, got {text!r}")
    try:
        return name, ast.literal_eval(_Infinities().visit(ast.parse(value, mode="eval")))
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return name, _WORDS.get(value.lower(), value)
