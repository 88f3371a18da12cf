"""A gymnax `Environment` around one of ours."""

import copy
import dataclasses
import functools
import math
from typing import Any, Self

import gymnax
import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from gymnax.environments import environment
from gymnax.environments import spaces as their_spaces
from jax import Array

from jaxenv import spaces
from jaxenv._util import _tracing, _trees
from jaxenv._util._messages import INT32_MAX, describe
from jaxenv._util._strictness import marking
from jaxenv.core import _auditing
from jaxenv.core._auditing import STEP_FAULT
from jaxenv.core.env import Env
from jaxenv.core.timestep import Outcome, TimeStep
from jaxenv.interop._plain import to_plain, unbounded
from jaxenv.spaces._base import ArraySpace
from jaxenv.spaces._bounds import parts_of
from jaxenv.wrappers import AutoReset, DomainRandomization
from jaxenv.wrappers._base import Wrapper
from jaxenv.wrappers._time_limit import TimeLimit, TimeLimitState

# For a task without a time limit. Trainers scan this many steps, and gymnax's usual 1,000 would cut Freeway.
_DEFAULT_LIMIT = 10_000


@struct.dataclass
class EnvState(gymnax.EnvState):
    inner: Any  # our environment's state. `time` comes from the base


class _Params(gymnax.EnvParams):
    def __reduce__(self) -> tuple[Any, ...]:
        return _params_of, (vars(self),)  # the class is made on demand, so pickle cannot find it by name


def _params_of(values: dict[str, Any]) -> Any:
    return _params_class(tuple(values))(**values)


@functools.cache
def _params_class(names: tuple[str, ...]) -> Any:
    body = {"__annotations__": dict.fromkeys(names, Any), "__module__": __name__}
    return struct.dataclass(type("EnvParams", (_Params,), body | dict.fromkeys(names)))


class _TracedLimit(TimeLimit):
    """Ends at `max_steps_in_episode`, which gymnax traces. `max_episode_steps` stays the default."""

    max_steps_in_episode: Any  # an int, or a float such as 1e3

    def __post_init__(self) -> None:
        super().__post_init__()
        if _trees.is_concrete(wanted := self.max_steps_in_episode):
            if np.min(wanted) < 1:
                raise ValueError(f"max_steps_in_episode must be at least 1, got {wanted!s}")
            self._refuse_void("max_steps_in_episode", int(np.max(wanted)))

    def transition(self, key: Array, state: TimeLimitState, action: Any) -> tuple[TimeLimitState, Outcome]:
        inner, outcome = self.env.transition(key, state.inner, action)
        after = TimeLimitState(inner, state.steps + 1)
        return after, outcome._replace(
            truncated=outcome.truncated | (after.steps >= self.max_steps_in_episode)
        )


class GymnaxEnv(environment.Environment):
    """It resets in the step that ends an episode, whose last observation is `info["final_observation"]`."""

    supports_transition_gradients = True
    transition_gradients_enabled = False

    def __init__(self, env: Env, six_values: bool, is_unlimited: bool) -> None:
        self._env = _with_traced_limit(env, INT32_MAX if is_unlimited else _DEFAULT_LIMIT)
        self._six_values = six_values
        for part in parts_of(env.action_space):
            if not isinstance(part, ArraySpace):
                raise TypeError(
                    f"gymnax has no space for actions in {part}. Give the environment actions that are "
                    "arrays, with jaxenv.wrappers.TransformAction."
                )
        defaults = _traced_params(self._env)
        limit = int(defaults.pop("max_steps_in_episode"))
        self._default_params = _params_of({"max_steps_in_episode": limit} | defaults)

    @property
    def default_params(self) -> Any:
        return self._default_params

    @property
    def name(self) -> str:
        return type(self._env.unwrapped).__name__

    @property
    def num_actions(self) -> int:
        actions = self._env.action_space
        is_choice = isinstance(actions, spaces.Discrete) and not actions.shape
        return actions.flat_size if is_choice else sum(math.prod(part.shape) for part in parts_of(actions))

    def with_transition_gradients(self) -> Self:
        """A copy whose steps let gradients through to the next observation and state, as in gymnax 1.x."""
        twin = copy.copy(self)
        twin.transition_gradients_enabled = True
        return twin

    def observation_space(self, params: Any = None) -> Any:
        return _as_theirs(self._with(params).observation_space)

    def action_space(self, params: Any = None) -> Any:
        return _as_theirs(self._with(params).action_space)

    def reset(self, key: Array, params: Any = None) -> tuple[Any, EnvState]:
        # Outside `jit`, so that an impossible parameter is refused by name.
        return _reset(self._with(params), key)

    @marking
    def step(self, key: Array, state: EnvState, action: Any, params: Any = None) -> tuple[Any, ...]:
        return _step(self._with(params), key, state, action, *self._options)

    def reset_env(self, key: Array, params: Any) -> tuple[Any, EnvState]:
        return self.reset(key, params)

    def step_env(self, key: Array, state: EnvState, action: Any, params: Any) -> tuple[Any, ...]:
        """One step with no reset. As in gymnax, its flag covers the time limit in 0.0.9 and not in 1.x."""
        env = self._with(params)
        inner, timestep = env.step(key, state.inner, _shaped(env, action))
        ended = timestep.terminated if hasattr(self, "is_truncated") else timestep.done
        after = timestep.obs, EnvState(state.time + 1, inner)
        obs, state = after if self.transition_gradients_enabled else jax.lax.stop_gradient(after)
        return obs, state, timestep.reward, ended, _info(timestep)

    def get_obs(self, state: EnvState, params: Any = None, key: Array | None = None) -> Any:
        return self._with(params).observe(state.inner)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, GymnaxEnv) and (self._env, self._options) == (other._env, other._options)

    def __hash__(self) -> int:
        return hash((jax.tree.structure(self._env), self._options))

    @property
    def _options(self) -> tuple[bool, bool]:
        return self._six_values, self.transition_gradients_enabled

    def _with(self, params: Any) -> Env:
        return self._env.with_params(**self._checked(params))

    def _checked(self, params: Any) -> dict[str, Any]:
        params, names = self._default_params if params is None else params, vars(self._default_params).keys()
        if not dataclasses.is_dataclass(params) or vars(params).keys() != names:
            raise TypeError(
                f"params must be this environment's default_params, or come from their replace(...), with "
                f"the fields {', '.join(names)}. Got {describe(params)}."
            )
        return vars(params)


@_tracing.jit
def _reset(env: Env, key: Array) -> tuple[Any, EnvState]:
    state, timestep = env.reset(key)
    return timestep.obs, EnvState(jnp.int32(0), state)


@functools.partial(_tracing.jit, static_argnums=(4, 5))
def _step(
    env: Env, key: Array, state: EnvState, action: Any, six_values: bool, gradients: bool
) -> tuple[Any, ...]:
    inner, timestep = AutoReset(env).step(key, state.inner, _shaped(env, action))
    obs, final_obs = timestep.obs, timestep.final_obs
    if not gradients:  # gymnax stops them at what a step gives, and not at what a reset gives
        obs, inner = _trees.select(timestep.done, (obs, inner), jax.lax.stop_gradient((obs, inner)))
        final_obs = jax.lax.stop_gradient(final_obs)
    state = EnvState(jnp.where(timestep.done, 0, state.time + 1), inner)
    ends = {"terminated": timestep.terminated, "truncated": timestep.truncated}
    flags = ends.values() if six_values else [timestep.done]
    info = _info(timestep) | ends | {"final_observation": final_obs}
    # Trainers for gymnax sum the rewards themselves, so that is where a broken episode must show.
    reward = _auditing.nan_where(_auditing.raises(timestep.info[STEP_FAULT]), timestep.reward)
    return obs, state, reward, *flags, info


def _info(timestep: TimeStep) -> dict[str, Any]:
    info = {name: value for name, value in timestep.info.items() if name != STEP_FAULT}
    return info | {"discount": timestep.discount}


def _shaped(env: Env, action: Any) -> Any:
    """`action` with the axes of length 1 that its space has. rejax squeezes them out."""
    space = env.action_space
    if isinstance(space, ArraySpace) and jnp.squeeze(jnp.asarray(action)).shape == _squeezed(space.shape):
        return jnp.reshape(jnp.asarray(action), space.shape)
    return action


def _squeezed(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(size for size in shape if size != 1)


def _with_traced_limit(env: Env, default: int) -> Env:
    if isinstance(env, TimeLimit):
        limit = env.max_episode_steps
        return _TracedLimit(env.env, limit, limit or default)
    assert isinstance(env, Wrapper)  # around a time limit, which `to_gymnax` adds
    return env._copy(env=_with_traced_limit(env.env, default))


def _traced_params(env: Env) -> dict[str, Any]:
    """The parameters that are numbers, and that `with_params` reaches."""
    found: dict[str, Any] = {}
    for layer in reversed(list(env._layers())):
        for name, value in layer._own_params().items():
            parts = value if type(value) is tuple else (value,)
            is_numbers = parts and all(isinstance(part, (jax.Array, np.generic)) for part in parts)
            found[name] = value if is_numbers and not layer._is_static(name) else None
        if isinstance(layer, DomainRandomization):
            found |= dict.fromkeys(layer._drawn_shapes())
    return {name: value for name, value in found.items() if value is not None}


def _as_theirs(space: spaces.Space) -> Any:
    if isinstance(space, spaces.Dict):
        return their_spaces.Dict({name: _as_theirs(part) for name, part in space.items()})
    if isinstance(space, spaces.Tuple):
        return their_spaces.Tuple([_as_theirs(part) for part in space.spaces])
    if isinstance(space, spaces.Discrete) and not space.shape:
        return their_spaces.Discrete(space.n)
    if isinstance(space, ArraySpace):
        return their_spaces.Box(space._low, space._high, space.shape, space.dtype)
    # The fields of a sequence, a text or a graph have no bounds: padding need not lie within any.
    return _as_theirs(unbounded(to_plain(space._template())))
