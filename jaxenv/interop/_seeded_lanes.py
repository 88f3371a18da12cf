"""Lanes that a Python loop steps, each from a seed of its own, by one compiled call for each step.

A lane's episodes depend on its seed and its actions alone: not on the other lanes, nor on the way in which it
is reset. So `n` lanes give what `n` single environments would.
"""

import functools
import itertools
import os
import time
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.experimental import checkify

from jaxenv import _memory, _threefry, _trees
from jaxenv._captured import fingerprint
from jaxenv._messages import as_count, describe
from jaxenv.env import Env
from jaxenv.timestep import TimeStep
from jaxenv.wrappers import Checked, EpisodeWrapper

Autoreset = Literal["NextStep", "SameStep", "Disabled"]  # the values of Gymnasium's AutoresetMode

# For a batch below this many bytes, waking XLA's CPU threads takes longer than the work they would share.
_WORTH_THREADS = 2**20
_ON_ONE_THREAD = {
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner",  # which splits each loop
    # Updates the state in place. With a copy of each field, XLA has so many tasks that it hands some out.
    "xla_cpu_copy_insertion_use_region_analysis": True,
}
_AWAKE_SECONDS = 5e-4
_OWN_PROCESS = os.getpid()  # this module is imported for an adapter, which starts JAX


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
        self.env, self.num_envs, self._autoreset = env, as_count("num_envs", num_envs), autoreset
        self._lanes: Lane | None = None
        self._prepare()
        if getattr(reward := self._shapes[1].reward, "shape", None) != ():
            raise TypeError(
                f"{caller} needs one number for a reward, but {type(env.unwrapped).__name__} gives "
                f"{describe(reward)}. Combine them with jaxenv.wrappers.TransformReward."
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
            lanes = jax.tree.map(self._zeros, self._shapes[0])
        numbers = np.array([(seed or 0) % 2**64 for seed in seeds], np.uint64)
        words = (numbers >> 32).astype(np.uint32), numbers.astype(np.uint32)
        is_seeded = np.array([seed is not None for seed in seeds])
        mask = np.ones(self.num_envs, bool) if mask is None else np.array(mask)
        self._lanes, obs, info = self._programs.reset(self._params, lanes, mask, is_seeded, words)
        return obs, info

    def step(self, actions: Any) -> Report:
        self._lanes, report = self._programs.step(self._params, self._lanes, actions)
        _stay_awake_for(report.reward)
        return report

    def render(self) -> np.ndarray[Any, Any]:
        return np.array(self._programs.render(self._params, self._lanes))

    def __getstate__(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in ("env", "num_envs", "_autoreset", "_lanes")}

    def __setstate__(self, values: dict[str, Any]) -> None:
        vars(self).update(values)
        self._prepare()

    def _prepare(self) -> None:
        self._params, layout = _taken_apart(self.env)
        self._shapes = _first_lane.eval_shape(layout, self._params)
        size = self.num_envs * _trees.size_in_bytes(self._shapes)
        _memory.require(size, f"A batch of {self.num_envs:,} lanes", "Use fewer lanes.")
        self._programs = _programs(layout, self._autoreset, size < _WORTH_THREADS)

    def _zeros(self, like: Any) -> Any:
        is_key = jnp.issubdtype(like.dtype, jax.dtypes.prng_key)
        return (jnp if is_key else np).zeros((self.num_envs, *like.shape), like.dtype)


def _stay_awake_for(result: Any) -> None:
    """JAX computes on another thread. Being woken when it is done would add much to a short step."""
    if hasattr(os, "sched_yield"):
        deadline = time.perf_counter() + _AWAKE_SECONDS
        while not result.is_ready() and time.perf_counter() < deadline:
            os.sched_yield()


def refuse_fork() -> None:
    if os.getpid() != _OWN_PROCESS:
        raise RuntimeError(
            "JAX would hang in this process, which was forked after JAX had started. Start workers with "
            "'spawn', as in AsyncVectorEnv(..., context='spawn'), or use to_gymnasium_vector or to_sb3, "
            "which need none."
        )


def can_render(env: Env) -> bool:
    return any(type(layer).render not in (Env.render, EpisodeWrapper.render) for layer in env._layers())


class _Layout(NamedTuple):
    """How to put an environment together again. Equal layouts share their programs."""

    structure: Any
    is_number: tuple[bool, ...]  # for each leaf
    captured: Hashable

    def env(self, params: tuple[Array, list[Any]]) -> Env:
        numbers, others = iter(params[0]), iter(params[1])
        return jax.tree.unflatten(self.structure, [next(numbers if x else others) for x in self.is_number])


def _taken_apart(env: Env) -> tuple[Any, _Layout]:
    """Each argument of a call costs microseconds, and each layer more, so the numbers travel as one array."""
    leaves, structure = jax.tree.flatten(env)
    is_number = tuple(np.shape(leaf) == () and getattr(leaf, "dtype", None) == np.float32 for leaf in leaves)
    numbers = np.array(list(itertools.compress(leaves, is_number)), np.float32)
    others = [leaf for leaf, is_packed in zip(leaves, is_number, strict=True) if not is_packed]
    return (jax.device_put(numbers), others), _Layout(
        structure, is_number, fingerprint(structure) or object()
    )


@functools.partial(jax.jit, static_argnums=0)
def _first_lane(layout: _Layout, params: Any) -> tuple[Lane, TimeStep]:
    word = jnp.uint32(0)
    state, timestep = layout.env(params).reset(_key(word, word))
    return Lane(state, word, word, timestep.done), timestep


class _Programs(NamedTuple):
    """Each takes the environment's parameters and the lanes first."""

    reset: Callable[..., Any]
    step: Callable[..., Any]
    render: Callable[..., Any]


@functools.lru_cache(32)
def _programs(layout: _Layout, autoreset: Autoreset, is_small: bool) -> _Programs:
    is_checked = _is_checked(jax.tree.unflatten(layout.structure, layout.is_number))

    def compiled(function: Callable[..., Any], **options: Any) -> Any:
        def in_lanes(params: Any, *arguments: Any) -> Any:
            return jax.vmap(functools.partial(function, layout.env(params)))(*arguments)

        in_lanes.__name__ = function.__name__
        if not is_checked:
            return jax.jit(in_lanes, **options)
        program = jax.jit(checkify.checkify(in_lanes))

        def raising(*arguments: Any) -> Any:
            error, result = program(*arguments)
            error.throw()
            return result

        return raising

    step = {"NextStep": _step_or_reset, "SameStep": _step_and_reset, "Disabled": _step}[autoreset]
    step = compiled(step, donate_argnums=1, compiler_options=_one_thread_options() if is_small else None)
    return _Programs(compiled(_reset), step, compiled(_render))


@functools.cache
def _one_thread_options() -> dict[str, Any] | None:
    """They only save time, so an XLA that has dropped one of them does without."""
    try:
        jax.jit(lambda: None, compiler_options=_ON_ONE_THREAD).lower().compile()
    except jax.errors.JaxRuntimeError:
        return None
    return _ON_ONE_THREAD


def _is_checked(env: Env) -> bool:
    return any(isinstance(layer, Checked) for layer in env._layers())


def _render(env: Env, lane: Lane) -> Array:
    return env.render(lane.state)


def _key(high: Array, low: Array) -> Array:
    return jax.random.wrap_key_data(_threefry._pair(high, low), impl="threefry2x32")


def _after(lane: Lane, state: Any, ended: Array, used_key: Any = True) -> Lane:
    low = lane.low + jnp.asarray(used_key, jnp.uint32)
    return Lane(state, lane.high + (low < lane.low), low, ended)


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


def _step(env: Env, lane: Lane, action: Any) -> tuple[Lane, Report]:
    state, timestep = env.step(_key(lane.high, lane.low), lane.state, action)
    return _after(lane, state, timestep.done), _report(timestep)


def _step_or_reset(env: Env, lane: Lane, action: Any) -> tuple[Lane, Report]:
    key = _key(lane.high, lane.low)
    restarted = env._restart_where(key, lane.state, lane.ended)
    # Where a lane restarts, its step is dropped, but Checked would still object to one after the end.
    stepped, outcome = env.transition(
        key, restarted if _is_checked(env) else lane.state, env._as_action(action)
    )
    state = _trees.select(lane.ended, restarted, _trees.strengthen(stepped, "state"))
    state, timestep = env._report(
        state, _trees.select(lane.ended, jax.tree.map(jnp.zeros_like, outcome), outcome)
    )
    return _after(lane, state, timestep.done), _report(timestep)


def _step_and_reset(env: Env, lane: Lane, action: Any) -> tuple[Lane, Report]:
    lane, last = _step(env, lane, action)
    state, first = env.reset_where(_key(lane.high, lane.low), lane.state, lane.ended)
    info = _trees.select(lane.ended, first.info, last.info)
    report = last._replace(obs=first.obs, info=info, final=(last.obs, last.info))
    return _after(lane, state, jnp.bool_(False), lane.ended), report
