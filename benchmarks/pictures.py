"""GIFs and batched rendering, beside gymnax's Visualizer: `python -m benchmarks.pictures`."""

import argparse
import functools
import importlib.metadata
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnax
import jax
from gymnax.visualize import Visualizer

import jaxenv
from benchmarks.timing import in_turns, machine
from jaxenv import render

TASKS = (
    *("Acrobot-v1", "CartPole-v1", "FrozenLake-v1", "FrozenLake8x8-v1"),
    *("MountainCar-v0", "MountainCarContinuous-v0", "Pendulum-v1"),
)
GRID_LANES, RENDER_LANES = 16, 256


def states_of(env: jaxenv.Env, frames: int) -> Any:
    return jaxenv.rollout(env, None, jax.random.key(0), frames, keep=(), keep_states=True).trajectory.states


def our_gif(env: jaxenv.Env, frames: int, path: Path) -> Callable[[], Any]:
    return functools.partial(render.gif, env, jax.block_until_ready(states_of(env, frames)), path)


def their_gif(frames: int, path: Path) -> Callable[[], Any]:
    env, params = gymnax.make("CartPole-v1")
    states = [env.reset(jax.random.key(0), params)[1]]
    for key in jax.random.split(jax.random.key(1), frames - 1):
        states.append(env.step(key, states[-1], env.action_space(params).sample(key), params)[1])
    return lambda: Visualizer(env, params, states).animate(str(path))


def seconds(program: Callable[[], Any]) -> float:
    began = time.perf_counter()
    program()
    return time.perf_counter() - began


def measure(tasks: list[str], frames: int, path: Path) -> None:
    print(f"A GIF of {frames} frames, written to a file; then `render` on {RENDER_LANES} lanes:\n")
    print(f"| Task | GIF, s | First call, s | KB | GIF of {GRID_LANES} lanes, s | `render`, frames/s |")
    print("|---|--:|--:|--:|--:|--:|")
    for task in tasks:
        batch = jaxenv.make_vec(task, RENDER_LANES)
        state = jax.tree.map(lambda leaf: leaf[-1], states_of(batch, frames))
        programs = {
            "single": our_gif(jaxenv.make(task), frames, path),
            "grid": our_gif(jaxenv.make_vec(task, GRID_LANES), frames, path),
            "render": functools.partial(jax.jit(lambda env, state: env.render(state)), batch, state),
        }
        jax.clear_caches()
        first, size = seconds(programs["single"]), path.stat().st_size
        single, grid, rendering = in_turns(programs).values()
        print(
            f"| {task} | {single:.2f} | {first:.2f} | {size / 1000:.0f} | {grid:.2f} "
            f"| {RENDER_LANES / rendering:,.0f} |",
            flush=True,
        )


def compare(frames: int, path: Path) -> None:
    print("\ngymnax draws 600 by 500 pixels with Gymnasium and Matplotlib; jaxenv draws 240 by 160:\n")
    print("| Task | Frames | jaxenv, s | gymnax's Visualizer, s | Ratio |")
    print("|---|--:|--:|--:|--:|")
    programs = {
        "jaxenv": our_gif(jaxenv.make("CartPole-v1"), frames, path),
        "gymnax": their_gif(frames, path),
    }
    own, peer = in_turns(programs).values()
    print(f"| CartPole-v1 | {frames} | {own:.2f} | {peer:.2f} | {peer / own:.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=jaxenv.list_envs(), default=TASKS, metavar="ID")
    parser.add_argument("--frames", type=int, default=200)
    arguments = parser.parse_args()
    for name, value in (("SDL_VIDEODRIVER", "dummy"), ("SDL_AUDIODRIVER", "dummy")):
        os.environ.setdefault(name, value)  # the peer's pygame needs no screen or sound
    versions = (f"{name} {importlib.metadata.version(name)}" for name in ("pillow", "gymnax", "gymnasium"))
    print(", ".join([machine(), *versions]) + "\n")
    with tempfile.TemporaryDirectory() as folder:
        measure(arguments.tasks, arguments.frames, Path(folder, "picture.gif"))
        compare(arguments.frames, Path(folder, "picture.gif"))


if __name__ == "__main__":
    main()
