"""Timing a program: its compiling, and its steps."""

import functools
import math
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax

Repeat = Callable[[int], Any]  # runs that many steps

_SECONDS_A_CALL = 0.004  # long beside the cost of a call, and short enough that some go undisturbed
_FEWEST_ROUNDS, _MOST_ROUNDS = 3, 25
_SECONDS_OF_ROUNDS = 0.5


class Compiled(NamedTuple):
    program: Any
    seconds: float  # of tracing, and of compiling or loading
    is_cached: bool  # it was loaded from JAX's persistent cache, so `seconds` is not the time to compile


def compiled(function: Callable[..., Any], *arguments: Any) -> Compiled:
    began = time.perf_counter()
    lowered = jax.jit(function).lower(*arguments)
    hits = _cache_hits()
    before = hits.count
    program = lowered.compile()
    return Compiled(program, time.perf_counter() - began, hits.count > before)


class _CacheHits:
    count = 0

    def __call__(self, event: str, **_: Any) -> None:
        self.count += event == "/jax/compilation_cache/cache_hits"


@functools.cache  # one listener for good, since jax 0.7.2 cannot remove one
def _cache_hits() -> _CacheHits:
    jax.monitoring.register_event_listener(hits := _CacheHits())
    return hits


def seconds_a_step(programs: Sequence[Repeat], fewest_steps: Sequence[int]) -> list[float]:
    """Each program's least time. They take turns, so that a change of load falls on all of them.

    Each is timed over a multiple of its `fewest_steps`.
    """
    steps = list(map(_steps_a_call, programs, fewest_steps))
    least, began = [math.inf] * len(programs), time.perf_counter()
    for rounds in range(1, _MOST_ROUNDS + 1):
        for index, (program, count) in enumerate(zip(programs, steps, strict=True)):
            least[index] = min(least[index], _seconds(program, count) / count)
        if rounds >= _FEWEST_ROUNDS and time.perf_counter() - began > _SECONDS_OF_ROUNDS:
            break
    return least


def _steps_a_call(program: Repeat, steps: int) -> int:
    _seconds(program, 1)  # the first call loads the program
    # Twice, or one interruption would leave a count so low that the cost of the call outweighs the steps.
    while any(_seconds(program, steps) < _SECONDS_A_CALL / 2 for _ in range(2)) and steps < 2**20:
        steps *= 4
    return steps


def _seconds(program: Repeat, steps: int) -> float:
    began = time.perf_counter()
    jax.block_until_ready(program(steps))
    return time.perf_counter() - began
