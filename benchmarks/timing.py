"""The method that every benchmark shares."""

import functools
import os
import platform
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

RUNS = 5


class Contestant(NamedTuple):
    """A library's batched, auto-resetting environment, behind one interface."""

    reset: Callable[[jax.Array], tuple[Any, Any]]  # key -> (state, obs)
    step: Callable[[jax.Array, Any, Any], tuple[Any, Any, Any]]  # key, state, action -> (state, obs, reward)


class Timing(NamedTuple):
    compile_seconds: float
    run_seconds: float  # the median of RUNS


def race(contestants: dict[str, Contestant], actions: jax.Array) -> dict[str, Timing]:
    """Times one scan over `actions`, shaped (steps, lanes, ...), for each contestant."""
    programs, compile_seconds = {}, {}
    for name, contestant in contestants.items():
        programs[name], compile_seconds[name] = compile_scan(contestant, actions)
    return {name: Timing(compile_seconds[name], seconds) for name, seconds in in_turns(programs).items()}


def race_cells(contestants: dict[str, Contestant], actions: jax.Array) -> str:
    """For a table of jaxenv and one peer: the M steps/s of each, their ratio, and the seconds to compile."""
    timings = race(contestants, actions).values()
    own, peer = (actions.size / 1e6 / timing.run_seconds for timing in timings)
    compiles = " | ".join(f"{timing.compile_seconds:.1f}" for timing in timings)
    return f"{own:.3g} | {peer:.3g} | {own / peer:.1f} | {compiles}"


def compile_scan(contestant: Contestant, actions: jax.Array) -> tuple[Callable[[], Any], float]:
    """The contestant's scan, ready to run, and the seconds that tracing and compiling it took."""
    keys = jax.random.split(jax.random.key(1), len(actions))
    arguments = jax.block_until_ready((jax.jit(contestant.reset)(jax.random.key(0)), keys, actions))
    jax.clear_caches()
    began = time.perf_counter()
    compiled = jax.jit(scan_of(contestant)).lower(*arguments).compile()
    return functools.partial(compiled, *arguments), time.perf_counter() - began


def in_turns(programs: dict[str, Callable[[], Any]]) -> dict[str, float]:
    """Each program's median seconds after a warm-up. Taking turns spreads any change of load over all."""
    runs: dict[str, list[float]] = {name: [] for name in programs}
    for _ in range(1 + RUNS):
        for name, program in programs.items():
            began = time.perf_counter()
            jax.block_until_ready(program())
            runs[name].append(time.perf_counter() - began)
    return {name: statistics.median(seconds[1:]) for name, seconds in runs.items()}


def scan_of(contestant: Contestant) -> Callable[..., Any]:
    def step(carry: Any, inputs: Any) -> tuple[Any, None]:
        # The observation is carried, so that it has to be produced on every step.
        state, _, total = carry
        state, obs, reward = contestant.step(inputs[0], state, inputs[1])
        return (state, obs, total + reward.reshape(total.shape)), None

    def scan(start: Any, keys: jax.Array, actions: jax.Array) -> Any:
        return jax.lax.scan(step, (*start, jnp.zeros(actions.shape[1])), (keys, actions))[0]

    return scan


def cores() -> int | None:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()


def machine() -> str:
    processor = platform.processor() or platform.machine()
    if (cpuinfo := Path("/proc/cpuinfo")).exists():
        names = [line for line in cpuinfo.read_text().splitlines() if line.startswith("model name")]
        processor = names[0].partition(":")[2].strip() if names else processor
    device = jax.devices()[0]
    hardware = f"{processor}, {cores()} cores" if device.platform == "cpu" else device.device_kind
    return f"{hardware}; Python {platform.python_version()}, jax {jax.__version__}"
