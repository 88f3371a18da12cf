"""Where the time of a step goes."""

import dataclasses
import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import jax
import numpy as np

from jaxenv._util import _memory, _tracing, _trees
from jaxenv._util._messages import as_count
from jaxenv._util._strictness import marking
from jaxenv.core.env import Env, _is_host_side, _require_env
from jaxenv.registry import make, resolve
from jaxenv.run import _advice, _gpu, _parts, _timing
from jaxenv.run._play import Play
from jaxenv.run._report import Profile, Speed
from jaxenv.wrappers import AutoReset, Batch, EpisodeStats, EpisodeWrapper
from jaxenv.wrappers._checked import is_checked
from jaxenv.wrappers._time_limit import with_time_limit

_USAGE = "profile(id_or_env)"
_CPU_LANES, _ACCELERATOR_LANES = (64, 1024, 16_384), (1024, 16_384, 262_144)
_LONGEST_STEP = 0.1  # seconds; by default, no batch is tried whose step would take longer
_MOST_HOST_BYTES = 2**31
_FEWEST_STEPS = 4


@marking
def profile(
    id_or_env: str | Env,
    num_envs: int | Sequence[int] | None = None,
    *,
    gpu: str | None = None,
    seed: int = 0,
    **params: Any,
) -> Profile:
    """Measures an environment's step under random legal actions, and says what would make it faster.

    Args:
        id_or_env: An id, an environment in any episode wrappers, or a batch of one from `make_vec`.
        num_envs: The numbers of lanes to time, on one device. The middle one is looked into. By default a
            batch's own number, or else up to three, as far as they fit in memory and step quickly.
        gpu: "H100", "A100", "L4" or "T4", for which to count a step's kernels and waits. That needs JAX's
            CUDA plugin, but no GPU. By default an H100, if the plugin is installed.
        seed: Of the play.
        **params: The environment's parameters, and `max_episode_steps`, as in `make`.
    """
    if isinstance(id_or_env, str):
        name, env = resolve(id_or_env), make(id_or_env, **params)
    else:
        name, env = type(_require_env(id_or_env, _USAGE).unwrapped).__name__, id_or_env
        if num_envs is None and env.batch_shape:
            num_envs = math.prod(env.batch_shape)
        limit = params.pop("max_episode_steps", None)
        env = with_time_limit(_one_lane(env).with_params(**params), limit)
    if is_checked(env):
        raise TypeError(f"{_USAGE} would time the checks of Checked. Pass the environment without it.")
    if _tracing.is_staging() or not _trees.is_concrete(env):
        raise TypeError(f"{_USAGE} times programs, so it cannot be called under jit or vmap")
    sizes = None if num_envs is None else _as_sizes(num_envs)
    gpu = _gpu_to_count(gpu)

    lane = EpisodeStats(env)  # as `make_vec` runs it
    state, timestep = jax.eval_shape(lambda: lane.reset(jax.random.key(0)))
    with _memory.explaining_exhaustion(f"Profiling {name}", "Use fewer lanes."):
        timed = list(_timed(env, sizes, seed, _trees.size_in_bytes((state, timestep))))
        play, seconds = timed[len(timed) // 2]
        speeds = tuple(Speed(each.lanes, each.lanes / time, *each.compiled[1:]) for each, time in timed)
        del timed  # and with it the other batches' memory
        samples = play.samples(seconds)
        shares = _parts.shares(lane, samples)
        found = Profile(
            name=name,
            device=jax.devices()[0].device_kind,
            speeds=speeds,
            num_envs=play.lanes,
            shares=shares,
            state_bytes=_trees.size_in_bytes(state),
            observation_bytes=_trees.size_in_bytes(timestep.obs),
            loops=_parts.uneven_loops(lane, samples, shares),
            gpu=gpu,
            launches=None if gpu is None else _gpu.step_launches(env, play.lanes, gpu),
            advice={},
        )
        if _tracing.is_sealed(env):  # none of its code is the user's to change
            return found
        advice = _advice.advice(env, found, functools.partial(_sparse_gain, env, play, seed))
    return dataclasses.replace(found, advice=advice)


def _one_lane(env: Env) -> Env:
    """`env` without what `make_vec` adds."""
    if _is_host_side(env):
        raise TypeError(
            f"{env} runs on the host, where {_USAGE} cannot take its step apart. Time a rollout of it."
        )
    while type(env) in (Batch, AutoReset, EpisodeStats):
        env = env.env  # type: ignore[attr-defined]
    if env._is_stream:
        raise TypeError(
            f"{_USAGE} takes the step of one episode apart, but {type(env).__name__} spans episodes. Pass "
            "the environment inside it, which is its attribute `env`."
        )
    return env


def _as_sizes(num_envs: Any) -> list[int]:
    given = num_envs if isinstance(num_envs, (list, tuple, range)) or np.ndim(num_envs) else [num_envs]
    if len(given) == 0:
        raise ValueError("num_envs must hold at least one number of lanes")
    return sorted({as_count("num_envs", lanes) for lanes in given})


def _gpu_to_count(gpu: str | None) -> str | None:
    if gpu is None:
        return "H100" if _gpu.has_compiler() else None
    _gpu._device(str(gpu))  # refuses an unknown name or a missing plugin, before any timing
    return gpu.upper()


def _timed(env: Env, sizes: list[int] | None, seed: int, lane_bytes: int) -> Iterator[tuple[Play, float]]:
    """Each batch in the middle of play, and the seconds of its step."""
    if sizes is not None:
        for lanes in sizes:
            play = Play(env, lanes, seed)
            _memory.require(play.size_in_bytes, f"Profiling {lanes:,} lanes", "Use fewer lanes.")
            yield play, _seconds_a_step(play)[0]
        return
    is_cpu = jax.devices()[0].platform == "cpu"
    room = (_memory._capacity() or _MOST_HOST_BYTES) // 4
    room = min(room, _MOST_HOST_BYTES) if is_cpu else room // jax.device_count()
    first, *others = _CPU_LANES if is_cpu else _ACCELERATOR_LANES
    play = Play(env, min(first, max(1, room // lane_bytes)), seed)
    while play.size_in_bytes > room and play.lanes > 1:
        play = Play(env, max(1, play.lanes * room // play.size_in_bytes // 2), seed)
    yield play, (seconds := _seconds_a_step(play)[0])
    for lanes in others:
        growth = lanes / play.lanes
        # An accelerator's step may take no longer with more lanes.
        if growth * play.size_in_bytes > room or (growth if is_cpu else 1) * seconds > _LONGEST_STEP:
            return
        play = Play(env, lanes, seed)
        yield play, (seconds := _seconds_a_step(play)[0])


def _seconds_a_step(play: Play, *rivals: Play) -> list[float]:
    play.warm_up()
    plays = [play, *rivals]
    return _timing.seconds_a_step(plays, [math.ceil(_FEWEST_STEPS / x.period) * x.period for x in plays])


class _SparseReset(EpisodeWrapper):
    sparse_reset = True


def _sparse_gain(env: Env, play: Play, seed: int) -> float:
    with_it, without = _seconds_a_step(Play(_SparseReset(env), play.lanes, seed), play)
    return without / with_it
