"""What `profile` found, and how it reads."""

import dataclasses
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

from jaxenv.run._launches import Launches
from jaxenv.run._parts import Loop


class Speed(NamedTuple):
    num_envs: int
    steps_per_second: float
    compile_seconds: float
    compile_cached: bool  # the program came from JAX's persistent cache, so that is the time to load it


@dataclasses.dataclass(frozen=True, repr=False)
class Profile:
    """What `profile` measured. It prints as a report.

    Attributes:
        name: The id, or the name of the environment's class.
        device: The kind of device that was timed.
        speeds: For each number of lanes, `num_envs`, `steps_per_second`, `compile_seconds`, and
            `compile_cached`, which is true if the program was loaded from JAX's persistent cache.
        num_envs: The lanes at which `shares`, `loops` and `launches` were found.
        shares: Of `dynamics`, `observation` and `reset` in their time together.
        state_bytes: Of one lane's state, with those of its wrappers, time limit and running totals.
        observation_bytes: Of one lane's observation.
        loops: The `while_loop`s whose trips differ by lane. Each has its `place` in the source, its `part`,
            `mean_trips`, the slowest lane's `most_trips`, and the share of a step that goes in `waiting`.
        gpu: The GPU that `launches` is for, or None without the CUDA plugin.
        launches: The compiler's counts for one step: `kernels`, `waits` for the host, and apart from those,
            a sparse reset's `sparse_waits` and an opponent's `reply_waits`.
        advice: Sentences, by their cause: `reset`, `observation`, `loop` or `waits`. Empty if none applies.
    """

    name: str
    device: str
    speeds: tuple[Speed, ...]
    num_envs: int
    shares: dict[str, float]
    state_bytes: int
    observation_bytes: int
    loops: tuple[Loop, ...]
    gpu: str | None
    launches: Launches | None
    advice: dict[str, str]

    def __repr__(self) -> str:
        return "\n".join(_lines(self))


def _lines(found: Profile) -> Iterator[str]:
    yield f"{found.name} on {found.device}, with random actions\n"
    yield f"{'lanes':>11}  {'steps a second':>14}  compiling"
    for lanes, speed, seconds, is_cached in found.speeds:
        note = " (loaded from the cache)" if is_cached else ""
        yield f"{lanes:11,}  {speed:14,.0f}  {seconds:7.1f} s{note}"
    yield f"\nA step of {counted(found.num_envs, 'lane')}"
    for part, share in found.shares.items():
        yield f"  {part:11}  {share:4.0%}"
    for loop in found.loops:
        trips = f"{loop.mean_trips:,.1f} trips in a lane, {loop.most_trips:,.1f} in the slowest"
        yield f"  {'a loop':11}  {loop.waiting:4.0%} waiting, within the {loop.part}: {trips}"
        yield f"  {'':11}  at {loop.place}"
    sizes = f"{counted(found.state_bytes, 'byte')} of state, {found.observation_bytes:,} of observation"
    yield f"  {'a lane':11}  {sizes}"
    if found.launches is None:
        yield f"  {'on a GPU':11}  not counted: JAX's CUDA plugin is missing or did not start"
    else:
        yield f"  {f'on {found.gpu}':11}  {_in_words(found.launches)} (the compiler's counts, not times)"
    if found.advice:
        yield "\nAdvice"
    for sentences in found.advice.values():
        # A path stays whole, so that a terminal can link it.
        lines = textwrap.wrap(sentences, 96, break_long_words=False, break_on_hyphens=False)
        yield "  - " + "\n    ".join(lines)


def _in_words(launches: Launches) -> str:
    apart = {"a sparse reset": launches.sparse_waits, "an opponent's replies": launches.reply_waits}
    others = "".join(f", and {count} for {cause}" for cause, count in apart.items() if count)
    return f"{counted(launches.kernels, 'kernel')}, {counted(launches.waits, 'wait')}{others}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
