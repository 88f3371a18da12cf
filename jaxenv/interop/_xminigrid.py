"""An environment of XLand-MiniGrid, whose rule set is a traced parameter."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import spaces
from jaxenv._util import _compat, _trees
from jaxenv._util._messages import describe
from jaxenv.core.env import Env
from jaxenv.core.timestep import Outcome
from jaxenv.interop import _foreign
from jaxenv.interop._env_params import WithEnvParams, imported
from jaxenv.interop._plain import unbounded
from jaxenv.registry import resolve_in


def from_xminigrid(
    id_or_env: Any, params: Any = None, *, max_episode_steps: int | None = None, **options: Any
) -> Env:
    """An environment of xminigrid as `jaxenv.make` would give it.

    `params` are its `EnvParams`, which an id has by default. Each of `options` replaces the field of that
    name. XLand's `ruleset` is traced, and the other fields are static.

    `max_episode_steps` cannot exceed `max_steps`, which also scales the reward.
    """
    if isinstance(id_or_env, str):
        id = resolve_in("xminigrid", id_or_env, ids())
        source = _foreign.source_of(_make, id)
        with _compat.enable_x64(False), jax.ensure_compile_time_eval():
            params = _module().make(id)[1] if params is None else params
    else:
        source = _foreign.given_source(id_or_env, _module(".environment").Environment, "from_xminigrid", {})
        _refuse_streams(source.env)
    if not isinstance(params, _module(".environment").EnvParams):
        raise TypeError(
            f"params must be the EnvParams that xminigrid.make gives beside the environment, got "
            f"{describe(params)}"
        )
    return imported(FromXminigrid, source, params, max_episode_steps, options)


def ids() -> tuple[str, ...]:
    return _module().registered_environments()


class FromXminigrid(WithEnvParams):
    """A last step is terminated if its discount is 0, else truncated."""

    sparse_reset = "cpu"
    _limit_field = _limit_name = "max_steps"

    @property
    def observation_space(self) -> spaces.Space:
        obs = self._layout.state.obs
        if not self._is_stock:
            return unbounded(obs)
        if isinstance(obs, dict):
            return spaces.Dict({name: _space_of(part) for name, part in obs.items()})
        return _space_of(obs)

    @property
    def action_space(self) -> spaces.Discrete:
        return spaces.Discrete(self.source.env.num_actions(self._params()))

    @property
    def _enforces_limit(self) -> bool:
        return True

    def _begin(self, key: Array) -> tuple[Any, Any]:
        return self._kept(self.source.env.reset(self._params(), _foreign.raw_key(key)))

    def _advance(self, key: Array, theirs: Any, obs: Any, action: Any) -> tuple[Any, Any, Outcome]:
        params, types = self._params(), _module(".types")
        if self._follows_ruleset:
            theirs = theirs.replace(goal_encoding=params.ruleset.goal, rule_encoding=params.ruleset.rules)
        before = types.TimeStep(theirs, types.StepType.MID, jnp.float32(0), jnp.float32(1), obs)
        after = self.source.env.step(params, before, action)
        terminated = after.last() & (after.discount == 0)
        return *self._kept(after), Outcome(after.reward, terminated, after.last() & ~terminated)

    def _kept(self, timestep: Any) -> tuple[Any, Any]:
        theirs = timestep.state
        # XLand copies the rule set into its state. Without the copy, a state fits rule sets of any size.
        if self._follows_ruleset:
            theirs = theirs.replace(goal_encoding=None, rule_encoding=None)
        return theirs, _foreign.plain(timestep.observation)

    @property
    def _is_stock(self) -> bool:
        """False with a user's class, which may change the observation or draw its own rule sets."""
        return all(type(layer).__module__.startswith("xminigrid.") for layer in _layers(self.source.env))

    @property
    def _follows_ruleset(self) -> bool:
        return "ruleset" in self.traced and self._is_stock

    def _check_arguments(self, arguments: dict[str, Any]) -> None:
        super()._check_arguments(arguments)
        if dict(arguments["fixed"])["max_steps"] is None:
            raise ValueError("max_steps must be an int, since xminigrid scales the reward by it, got None")
        if "ruleset" in (traced := arguments["traced"]):
            arguments["traced"] = traced | {"ruleset": _as_ruleset(traced["ruleset"])}


def _module(name: str = "") -> Any:
    _foreign.library("xminigrid", "xminigrid")
    return _foreign.library(f"xminigrid{name}", "xminigrid")


def _make(id: str) -> Any:
    return _module().make(id)[0]


def _layers(env: Any) -> Iterator[Any]:
    yield env
    if isinstance(env, _module(".wrappers").Wrapper):
        yield from _layers(env._env)


def _refuse_streams(env: Any) -> None:
    wrappers = _module(".wrappers")
    for layer in _layers(env):
        if isinstance(layer, (wrappers.GymAutoResetWrapper, wrappers.DmEnvAutoResetWrapper)):
            raise TypeError(
                f"from_xminigrid takes one episode of one environment, so leave out {type(layer).__name__}. "
                "jaxenv.make_vec batches and resets it."
            )


def _as_ruleset(ruleset: Any) -> Any:
    """One rule set, in the dtype of xminigrid's own, so that no other compiles anew."""
    if not isinstance(ruleset, _module(".types").RuleSet):
        raise TypeError(f"ruleset must be an xminigrid.types.RuleSet, got {describe(ruleset)}")
    layouts = {  # the number of axes, and the length of the last
        "goal": (1, _module(".core.goals").MAX_GOAL_ENCODING_LEN),
        "rules": (2, _module(".core.rules").MAX_RULE_ENCODING_LEN),
        "init_tiles": (2, _module(".core.constants").NUM_LAYERS),
    }
    arrays = {}
    for name, (ndim, width) in layouts.items():
        array = _trees.numpy_for(given := getattr(ruleset, name)).asarray(given)
        if not jnp.issubdtype(array.dtype, jnp.integer):
            raise TypeError(f"ruleset.{name} must be ints, got {describe(given)}")
        if array.ndim != ndim or array.shape[-1] < width:
            shape = f"({width},)" if ndim == 1 else f"(n, {width})"
            hint = ". For a rule set in each lane, pass make_vec per_lane=." if array.ndim > ndim else ""
            raise ValueError(f"ruleset.{name} must have shape {shape}, got {array.shape}{hint}")
        arrays[name] = array.astype(np.uint8)
    return dataclasses.replace(ruleset, **arrays)


def _space_of(obs: Any) -> spaces.Space:
    constants = _module(".core.constants")
    if obs.ndim == 3 and obs.shape[-1] == constants.NUM_LAYERS:
        return spaces.MultiDiscrete(
            [constants.NUM_TILES, constants.NUM_COLORS], shape=obs.shape, dtype=np.uint8
        )
    return unbounded(obs)
