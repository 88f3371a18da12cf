"""An environment of jumanji, whose observations are dicts and whose `extras` are the `info`."""

import copy
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import spaces
from jaxenv._util._extras import require
from jaxenv.core._masks import MASK
from jaxenv.core.env import Env
from jaxenv.core.timestep import Outcome
from jaxenv.interop import _foreign
from jaxenv.registry import resolve_in
from jaxenv.wrappers._time_limit import with_time_limit


def from_jumanji(id_or_env: Any, *, max_episode_steps: int | None = None, **options: Any) -> Env:
    """A jumanji environment as `jaxenv.make` would give it.

    `options` go to its constructor, and need an id. `max_episode_steps` cannot exceed its `time_limit`.
    """
    if isinstance(id_or_env, str):
        source = _foreign.source_of(_make, resolve_in("jumanji", id_or_env, ids()), options)
    else:
        source = _foreign.given_source(id_or_env, _jumanji().Environment, "from_jumanji", options)
        _refuse_streams(source.env)
    env = FromJumanji(source)
    return with_time_limit(env, max_episode_steps)


def ids() -> set[str]:
    return _jumanji().registered_environments()


class FromJumanji(_foreign.Foreign):
    """A last step is terminated if jumanji's discount would be 0 without the time limit, else truncated."""

    _limit_name = "time_limit"

    @property
    def observation_space(self) -> spaces.Space:
        return _space_of(self._layout.state.obs, self.source.env.observation_spec)

    @property
    def action_space(self) -> spaces.Space:
        spec, obs = self.source.env.action_spec, self._layout.state.obs
        if not hasattr(spec, "shape"):
            raise TypeError(f"from_jumanji needs an action that is one array, got the spec {spec}")
        if (counts := self._counts) is None:
            return _foreign.box_like(spec.generate_value(), *_bounds(spec))
        mask = obs.get(MASK) if isinstance(obs, dict) else None
        if mask is not None and mask.shape == (counts.prod(),):
            return spaces.Discrete(mask.size)
        if not spec.shape:
            return spaces.Discrete(int(counts))
        # MultiCVRP declares one choice more than it has.
        return spaces.MultiDiscrete(counts if mask is None else np.minimum(counts, mask.shape[-1]))

    @property
    def reward_space(self) -> spaces.Space:
        return spaces.Box(-np.inf, np.inf, self.source.env.reward_spec.shape)

    @property
    def max_episode_steps(self) -> int | None:
        limit = getattr(self.source.env, "time_limit", None)
        return None if limit is None else int(limit)

    @property
    def _enforces_limit(self) -> bool:
        return True

    def _begin(self, key: Array) -> tuple[Any, Any]:
        theirs, timestep = self.source.env.reset(_foreign.raw_key(key))
        return theirs, self._observed(timestep)

    def _advance(self, key: Array, theirs: Any, obs: Any, action: Any) -> tuple[Any, Any, Outcome]:
        spec = self.source.env.action_spec
        if action.shape != spec.shape:
            action = jnp.stack(jnp.unravel_index(action, np.ravel(self._counts).tolist()))
        action = action.astype(spec.dtype)
        after, timestep = self.source.env.step(theirs, action)
        # Most tasks give their time limit a discount of 0 too, and the limit can enter the reward. So only
        # the task's own end comes from a step with a later limit. The compiler merges what the two share.
        unlimited = timestep
        if self.max_episode_steps is not None:
            unlimited = _with_later_limit(self.source.env).step(theirs, action)[1]
        terminated = unlimited.last() & jnp.all(unlimited.discount == 0)
        outcome = Outcome(timestep.reward, terminated, timestep.last() & ~terminated, timestep.extras or {})
        return after, self._observed(timestep), outcome

    @property
    def _counts(self) -> Any:
        """How many values each entry of an action can take, or None if they are not choices."""
        spec = self.source.env.action_spec
        low, high = _bounds(spec)
        if low is None or not jnp.issubdtype(spec.dtype, jnp.integer) or np.any(low):
            return None
        return np.broadcast_to(high, spec.shape).astype(int) + 1

    def _observed(self, timestep: Any) -> Any:
        obs, counts = _foreign.plain(timestep.observation), self._counts
        if not isinstance(obs, dict) or MASK not in obs or counts is None:
            return obs
        # A mask of whole actions, such as (row, column), cannot be split into one for each entry. So those
        # actions are numbered, and become one choice.
        by_agent = obs[MASK].shape[:-1] == (getattr(self.source.env, "num_agents", None),)
        is_joint = obs[MASK].shape == tuple(counts.ravel()) and not by_agent
        return obs | {MASK: obs[MASK].ravel()} if is_joint else obs


def _jumanji() -> Any:
    return require("jumanji", "jumanji")


def _make(id: str, options: dict[str, Any]) -> Any:
    return _jumanji().make(id, **options)


def _with_later_limit(env: Any) -> Any:
    twin = copy.copy(env)
    vars(twin)["time_limit"] = env.time_limit + 1
    if isinstance(env, require("jumanji.wrappers", "jumanji").Wrapper) and hasattr(env._env, "time_limit"):
        twin._env = _with_later_limit(env._env)
    return twin


def _refuse_streams(env: Any) -> None:
    wrappers = require("jumanji.wrappers", "jumanji")
    while isinstance(env, wrappers.Wrapper):
        if isinstance(env, (wrappers.AutoResetWrapper, wrappers.VmapWrapper, wrappers.VmapAutoResetWrapper)):
            raise TypeError(
                f"from_jumanji takes one episode of one environment, so leave out {type(env).__name__}. "
                "jaxenv.make_vec batches and resets it."
            )
        env = env._env


def _bounds(spec: Any) -> tuple[Any, Any]:
    return (np.asarray(spec.minimum), np.asarray(spec.maximum)) if hasattr(spec, "minimum") else (None, None)


def _space_of(obs: Any, spec: Any) -> spaces.Space:
    if isinstance(obs, dict):
        return spaces.Dict({name: _space_of(part, getattr(spec, name, None)) for name, part in obs.items()})
    if isinstance(obs, tuple):
        return spaces.Tuple(_space_of(part, None) for part in obs)
    # What is declared as a choice leaves its range: a step count at the limit, or a position of -1 for none.
    return _foreign.box_like(obs, *_bounds(None if hasattr(spec, "num_values") else spec))
