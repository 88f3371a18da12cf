"""Lanes that a Python loop steps, each from a seed of its own, by one compiled call for each step.

A lane's episodes depend on its seed and its actions alone: not on the other lanes, nor on the way in which it
is reset. So `n` lanes give what `n` single environments would.
"""

import functools
import os
import time
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv._util import _memory, _trees
from jaxenv._util._messages import as_count, describe
from jaxenv.core.env import Env
from jaxenv.core.timestep import TimeStep
from jaxenv.interop._agents import ADVICE
from jaxenv.interop._stepper._program import Program, refuse_fork
from jaxenv.interop._stepper._raising import Steps, undone_if_faulty
from jaxenv.ops import _threefry
from jaxenv.wrappers import EpisodeWrapper
from jaxenv.wrappers._checked import is_checked

Autoreset = Literal["NextStep", "SameStep", "Disabled"]  # the values of Gymnasium's AutoresetMode

_AWAKE_SECONDS = 5e-4


class Lane(NamedTuple):
    state: Any
    # uint32 (): the words of the next key, which count up. Threefry is made for related keys.
    high: Array
    low: Array
    ended: Array  # bool (): the episode is over, and the next has not begun


class Report(NamedTuple):
    obs: Any
    reward: Any
    terminated: Any
    truncated: Any
    info: dict[str, Any]  # after a same-step reset, the new episode's
    final: tuple[Any, dict[str, Any]] | None  # with same-step resets, the observation and info before them


class SeededLanes:
    def __init__(self, env: Env, num_envs: int, autoreset: Autoreset, caller: str) -> None:
        self.env, self.num_envs = env, as_count("num_envs", num_envs)
        self._lanes: Lane | None = None
        self._steps = Steps()
        self._reset, self._render = Program(_reset, env), Program(_render, env)
        self._step = Program(_STEPS[autoreset], env, self.num_envs, donate_argnums=1)
        types = self._step.lane_types()
        size = self.num_envs * _trees.size_in_bytes(types)
        _memory.require(size, f"A batch of {self.num_envs:,} lanes", "Use fewer lanes.")
        if getattr(reward := types[1].reward, "shape", None) != ():
            raise TypeError(
                f"{caller} needs one number for a reward, but {type(env.unwrapped).__name__} gives "
                f"{describe(reward)}. {ADVICE} jaxenv.wrappers.TransformReward can combine rewards."
            )

    @property
    def is_started(self) -> bool:
        # A step uses up the state that it is given, so one that was interrupted leaves none.
        return self._lanes is not None and not self._lanes.low.is_deleted()

    def reset(self, seeds: Sequence[int | None], mask: Any = None) -> tuple[Any, dict[str, Any]]:
        """The observations and info once the lanes of `mask`, by default all, have begun an episode.

        A lane with a seed starts from nothing. The others go on from their past, as an automatic reset does.
        """
        refuse_fork()
        lanes = self._lanes
        if not self.is_started:
            entropy = np.random.default_rng().integers(2**63, size=self.num_envs).tolist()
            seeds = [drawn if seed is None else seed for seed, drawn in zip(seeds, entropy, strict=True)]
            state, timestep = self._step.lane_types()
            word: Any = jax.ShapeDtypeStruct((), np.uint32)
            lanes = jax.tree.map(self._zeros, Lane(state, word, word, timestep.terminated))
        numbers = np.array([(seed or 0) % 2**64 for seed in seeds], np.uint64)
        words = (numbers >> 32).astype(np.uint32), numbers.astype(np.uint32)
        is_seeded = np.array([seed is not None for seed in seeds])
        mask = np.ones(self.num_envs, bool) if mask is None else np.array(mask)
        self._lanes, obs, info = self._reset(lanes, mask, is_seeded, words)
        return obs, info

    def step(self, actions: Any) -> Report:
        self._lanes, report, fault = self._step(self._lanes, actions)
        _stay_awake_for(fault)
        self._steps.count(fault)
        return report

    def render(self) -> np.ndarray[Any, Any]:
        return np.array(self._render(self._lanes))

    def _zeros(self, like: Any) -> Any:
        is_key = jnp.issubdtype(like.dtype, jax.dtypes.prng_key)
        return (jnp if is_key else np).zeros((self.num_envs, *like.shape), like.dtype)


def _stay_awake_for(result: Any) -> None:
    """JAX computes on another thread. Being woken when it is done would add much to a short step."""
    if hasattr(os, "sched_yield"):
        deadline = time.perf_counter() + _AWAKE_SECONDS
        while not result.is_ready() and time.perf_counter() < deadline:
            os.sched_yield()


def can_render(env: Env) -> bool:
    return any(type(layer).render not in (Env.render, EpisodeWrapper.render) for layer in env._layers())


def _in_lanes(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function(env, lane, ...)` for each lane. Use it as a decorator: pickle finds the result by name."""

    @functools.wraps(function)
    def for_each(env: Env, *arguments: Any) -> Any:
        return jax.vmap(functools.partial(function, env))(*arguments)

    return for_each


def _as_step(function: Callable[..., Any]) -> Callable[..., Any]:
    """Likewise for a step, which also gives its fault."""

    @functools.wraps(function)
    def step(env: Env, lanes: Lane, actions: Any) -> tuple[Lane, Report, Array]:
        after, report, fault = _in_lanes(function)(env, lanes, actions)
        after, fault = undone_if_faulty(fault, lanes, after)
        return after, report, fault

    return step


@_in_lanes
def _render(env: Env, lane: Lane) -> Array:
    return env.render(lane.state)


def _key(high: Array, low: Array) -> Array:
    return _threefry.from_words(_threefry._pair(high, low))


def _after(lane: Lane, state: Any, ended: Array, used_key: Any = True) -> Lane:
    low = lane.low + jnp.asarray(used_key, jnp.uint32)
    return Lane(state, lane.high + (low < lane.low), low, ended)


@_in_lanes
def _reset(env: Env, lane: Lane, mask: Array, is_seeded: Array, seed: tuple[Array, Array]) -> Any:
    is_seeded &= mask
    # Hashed, since the keys of neighbouring seeds would otherwise be the same, one step apart.
    high, low = _trees.select(is_seeded, _threefry.block(_key(*seed), np.uint32(0)), (lane.high, lane.low))
    key = _key(high, low)
    later = env._restart_where(key, lane.state, mask)
    state, timestep = env._at_rest(
        key, _trees.select(is_seeded, _trees.strengthen(env.initial(key), "state"), later)
    )
    return (
        _after(lane._replace(high=high, low=low), state, lane.ended & ~mask, mask),
        timestep.obs,
        timestep.info,
    )


def _report(timestep: TimeStep) -> Report:
    return Report(*timestep[:4], timestep.info, None)


def _step_of_one(env: Env, lane: Lane, action: Any) -> tuple[Lane, Report, Array]:
    state, timestep, fault = env._step(_key(lane.high, lane.low), lane.state, action)
    return _after(lane, state, timestep.done), _report(timestep), fault


@_as_step
def _step(env: Env, lane: Lane, action: Any) -> tuple[Lane, Report, Array]:
    return _step_of_one(env, lane, action)


@_as_step
def _step_or_reset(env: Env, lane: Lane, action: Any) -> tuple[Lane, Report, Array]:
    key = _key(lane.high, lane.low)
    restarted = env._restart_where(key, lane.state, lane.ended)
    # Where a lane restarts, its step is dropped, but Checked would still object to one after the end.
    stepped, outcome = env._audited_transition(
        key, restarted if is_checked(env) else lane.state, env._as_action(action)
    )
    state = _trees.select(lane.ended, restarted, _trees.strengthen(stepped, "state"))
    outcome = _trees.select(lane.ended, jax.tree.map(jnp.zeros_like, outcome), outcome)
    state, timestep = env._report(state, outcome)
    return _after(lane, state, timestep.done), _report(timestep), outcome.fault


@_as_step
def _step_and_reset(env: Env, lane: Lane, action: Any) -> tuple[Lane, Report, Array]:
    lane, last, fault = _step_of_one(env, lane, action)
    state, first = env.reset_where(_key(lane.high, lane.low), lane.state, lane.ended)
    info = _trees.select(lane.ended, first.info, last.info)
    report = last._replace(obs=first.obs, info=info, final=(last.obs, last.info))
    return _after(lane, state, jnp.bool_(False), lane.ended), report, fault


_STEPS = {"NextStep": _step_or_reset, "SameStep": _step_and_reset, "Disabled": _step}
