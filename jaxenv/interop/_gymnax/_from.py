"""An environment of gymnax, with the numbers of its `EnvParams` as parameters."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import spaces
from jaxenv._util import _compat
from jaxenv._util._extras import require
from jaxenv._util._messages import INT32_MAX, describe
from jaxenv.core.env import Env
from jaxenv.core.timestep import Outcome
from jaxenv.interop import _foreign
from jaxenv.interop._env_params import WithEnvParams, imported, or_default
from jaxenv.registry import resolve_in
from jaxenv.spaces._bounds import packed

# These give observations outside the bounds that they declare.
_WRONG_BOUNDS = {"GaussianBandit", "MemoryChain", "MetaMaze", "UmbrellaChain"}


def from_gymnax(
    id_or_env: Any, params: Any = None, *, max_episode_steps: int | None = None, **options: Any
) -> Env:
    """A gymnax environment, of version 1.x or 0.0.9, as `jaxenv.make` would give it.

    `params` are its `EnvParams`, by default its `default_params`. Each of `options` replaces the field of
    that name, or else goes to the constructor, which needs an id.

    - The fields of `EnvParams` are parameters like ours, for `with_params`, `vmap` and `DomainRandomization`.
      They act as in gymnax, where CartPole's `total_mass` does not follow `masscart`.
    - `max_episode_steps` may be shorter or longer than `max_steps_in_episode`, which is its default and is
      static. An observation that shows the time left, as DiscountingChain's does, follows the latter.
    - 0.0.9 has one flag for both kinds of end, so each step is also taken with no limit, to find whether the
      task itself ended. In both versions, a task that gymnax ends only by its limit is truncated and never
      terminated.
    - An observation space has the shape and dtype of what the environment really gives, which for Catch and
      FourRooms is not what gymnax declares. GaussianBandit, MemoryChain, MetaMaze and UmbrellaChain break
      their declared bounds, and have none here.
    - `info` is gymnax's without `discount`, which `TimeStep` has.
    """
    if isinstance(id_or_env, str):
        source = _source_by_id(resolve_in("gymnax", id_or_env, ids()), params, options)
        fields = _names(or_default(source, params))
        options = {name: value for name, value in options.items() if name in fields}
    else:
        _refuse_others(id_or_env)
        source = _foreign.given_source(id_or_env, object, "from_gymnax", {})
    return imported(FromGymnax, source, params, max_episode_steps, options)


def ids() -> list[str]:
    return require("gymnax", "gymnax").registered_envs


class FromGymnax(WithEnvParams):
    """gymnax's time limit is lifted, and is the default of `max_episode_steps`."""

    _limit_field = "max_steps_in_episode"

    @property
    def observation_space(self) -> spaces.Space:
        is_wrong = type(self.source.env).__name__ in _WRONG_BOUNDS
        return _space_of(self._layout.state.obs, None if is_wrong else self._declared("observation_space"))

    @property
    def action_space(self) -> spaces.Space:
        return _as_space(self._declared("action_space"))

    def _begin(self, key: Array) -> tuple[Any, Any]:
        obs, theirs = self.source.env.reset_env(key, self._params())
        return theirs, _foreign.plain(obs)

    def _advance(self, key: Array, theirs: Any, obs: Any, action: Any) -> tuple[Any, Any, Outcome]:
        # The time limit is left to TimeLimit, so that it can be made longer too.
        env, unlimited = self.source.env, self._params(INT32_MAX)
        if hasattr(env, "is_truncated") or self.max_episode_steps is None:
            obs, after, reward, terminated, info = env.step_env(key, theirs, action, self._params())
            truncated = env.is_truncated(after, unlimited) if hasattr(env, "is_truncated") else False
        else:
            # In 0.0.9 one flag covers both ends, and the limit can enter the observation, the reward and the
            # state. So those come from a step with the limit, and the task's own end from one without.
            limit = jnp.maximum(self.max_episode_steps, getattr(theirs, "time", 0) + 1)
            obs, after, reward, done, info = env.step_env(key, theirs, action, self._params(limit))
            _, going_on, _, terminated, _ = env.step_env(key, theirs, action, unlimited)
            after, truncated = jax.tree.map(lambda a, b: jnp.where(done, a, b), going_on, after), False
        info = {name: value for name, value in info.items() if name != "discount"}  # TimeStep has its own
        return after, _foreign.plain(obs), Outcome(reward, terminated, truncated, info)

    def _declared(self, name: str) -> Any:
        with _compat.enable_x64(False), jax.ensure_compile_time_eval():
            return getattr(self.source.env, name)(self._params())


def _source_by_id(id: str, params: Any, options: dict[str, Any]) -> _foreign.Source:
    """The source, made with the options that are not fields of its parameters."""
    try:
        usual = _foreign.source_of(_make, id, {})
    except TypeError:  # its constructor needs some of them
        return _foreign.source_of(_make, id, options)
    fields = _names(params if dataclasses.is_dataclass(params) else usual.env.default_params)
    others = {name: value for name, value in options.items() if name not in fields}
    try:
        return _foreign.source_of(_make, id, others)
    except TypeError:
        _foreign.refuse_unknown_options(id, others, type(usual.env), *fields)
        raise


def _make(id: str, options: dict[str, Any]) -> Any:
    return require("gymnax", "gymnax").make(id, **options)[0]


def _names(params: Any) -> list[str]:
    return [field.name for field in dataclasses.fields(params)]


def _refuse_others(env: Any) -> None:
    if hasattr(type(env), "step_env"):
        return
    if hasattr(env, "step_env"):
        raise TypeError(
            f"from_gymnax steps one episode at a time, which would leave out {type(env).__name__}. Pass the "
            "environment inside it, and use jaxenv.wrappers."
        )
    raise TypeError(f"from_gymnax takes an id, or a gymnax environment and its params, got {describe(env)}")


def _space_of(obs: Any, declared: Any) -> spaces.Space:
    """The space of what the source gives, with the declared bounds. Declared shapes and dtypes can be off."""
    if isinstance(obs, (dict, tuple)):
        parts = getattr(declared, "spaces", {})
        parts = parts if isinstance(parts, dict) else dict(enumerate(parts))
        if isinstance(obs, dict):
            return spaces.Dict({name: _space_of(part, parts.get(name)) for name, part in obs.items()})
        return spaces.Tuple(_space_of(part, parts.get(index)) for index, part in enumerate(obs))
    if hasattr(declared, "n") and obs.dtype == np.int32:
        return spaces.Discrete(declared.n, shape=obs.shape)
    return _foreign.box_like(obs, getattr(declared, "low", None), getattr(declared, "high", None))


def _as_space(declared: Any) -> spaces.Space:
    if hasattr(declared, "spaces"):
        parts = declared.spaces
        return packed(jax.tree.map(_as_space, dict(parts) if isinstance(parts, dict) else tuple(parts)))
    if hasattr(declared, "n"):
        return spaces.Discrete(declared.n)
    if not hasattr(declared, "low"):
        raise TypeError(
            f"actions must be in a Discrete, Box, Dict or Tuple of gymnax, got {describe(declared)}"
        )
    shape = tuple(map(int, np.ravel(declared.shape)))
    array = jax.ShapeDtypeStruct(shape, jax.dtypes.canonicalize_dtype(declared.dtype))
    return _foreign.box_like(array, declared.low, declared.high)
