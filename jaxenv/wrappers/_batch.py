"""Many lanes of one environment."""

import dataclasses
import functools
import math
from collections.abc import Callable, Hashable
from dataclasses import KW_ONLY
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import Array
from jax.sharding import NamedSharding

from jaxenv._util import _axes, _memory, _sharding, _trees
from jaxenv._util._messages import as_count, as_shape
from jaxenv.core._fitting import fitted_task
from jaxenv.core._params import is_scalar, static
from jaxenv.core.env import _RESET, _RESET_TO, _RESET_WHERE, _STEP, Env, _is_host_side
from jaxenv.core.timestep import TimeStep
from jaxenv.ops._threefry import as_key, batch_key, lane_key
from jaxenv.spaces import Dict, Space
from jaxenv.wrappers._base import StreamWrapper

_Space = TypeVar("_Space", bound=Space)


class Batch(StreamWrapper):
    """Runs `num_envs` lanes, an int or a shape, from one key per call.

    A lane's randomness depends on that key and its row-major index alone, so lane `i` is the same in a
    batch of any size. States are those of the wrapped environment, with the batch axes in front.

    With `sharding`, `num_envs` counts all lanes, which are spread over its devices. With `axis_name`, inside
    `pmap` or `shard_map`, it counts this device's, which follow those of the devices before it.
    """

    num_envs: int | tuple[int, ...] = static()
    _: KW_ONLY
    sharding: NamedSharding | None = static(None)
    axis_name: Hashable = static(None)

    _has_own_actions = False

    def __post_init__(self) -> None:
        if _is_host_side(self.env):
            raise TypeError(f"{self.env} is a batch already")
        if batch_of(self.env) is not None:
            raise TypeError(
                "this environment is a batch already. For several batch axes, give the unbatched "
                "environment a shape such as num_envs=(2, 3)."
            )
        _refuse_stacked(self.env)
        as_count("the number of lanes", math.prod(as_shape("num_envs", self.num_envs, least=1)))
        if self.sharding is not None and self.axis_name is not None:
            raise ValueError(
                "give sharding or axis_name, not both: sharding is for code that handles all lanes, and "
                "axis_name for code inside pmap or shard_map"
            )
        if self.sharding is not None:
            _sharding.check(self.sharding, self.batch_shape)

    @property
    def batch_shape(self) -> tuple[int, ...]:
        return self.num_envs if isinstance(self.num_envs, tuple) else (self.num_envs,)

    @property
    def observation_space(self) -> Space:
        return self._expanded(self.env.observation_space)

    @property
    def action_space(self) -> Space:
        return self._expanded(self.env.action_space)

    @property
    def reward_space(self) -> Space:
        return self._expanded(self.env.reward_space)

    @property
    def info_space(self) -> Dict:
        return self._expanded(super().info_space)

    @property
    def single_observation_space(self) -> Space:
        return self.env.observation_space

    @property
    def single_action_space(self) -> Space:
        return self.env.action_space

    def reset(self, key: Array) -> tuple[Any, TimeStep]:
        self._require_memory(key := as_key(key, _RESET))
        return self._in_lanes("reset", key)

    def step(self, key: Array, state: Any, action: Any) -> tuple[Any, TimeStep]:
        key = as_key(key, _STEP)
        self._check_state(state, _STEP)
        return self._in_lanes("step", key, state, self._as_action(action))

    def reset_where(self, key: Array, state: Any, mask: Any) -> tuple[Any, TimeStep]:
        key = as_key(key, _RESET_WHERE)
        self._check_state(state, _RESET_WHERE)
        return self._in_lanes("reset_where", key, state, self._as_mask(mask))

    def reset_to(self, key: Array, state: Any, **_: Any) -> tuple[Any, TimeStep]:
        key = as_key(key, _RESET_TO)
        return self._in_lanes("reset_to", key, fitted_task(self, state, self.batch_shape, _RESET_TO))

    def render(self, state: Any) -> Array:
        return _trees.over_axes(self.env.render, len(self.batch_shape))(state)

    def _check_state(self, state: Any, usage: str) -> None:
        advice = (
            f"{usage} takes the state that this batch's reset or step returned; check the arguments' order."
        )
        _trees.check_leading_axes(state, self.batch_shape, "state", advice)
        self.env._check_state(state, usage)

    def _require_memory(self, key: Array) -> None:
        lanes = math.prod(self.batch_shape)
        size = lanes * _trees.size_in_bytes(jax.eval_shape(lambda: self.env.reset(key)))
        _memory.require(size, f"A batch of {lanes:,} lanes", "Use fewer lanes.")

    def _expanded(self, space: _Space) -> _Space:
        return space.expand(self.batch_shape)._along(self.axis_name)

    def _in_lanes(self, method: str, key: Array, *arguments: Any) -> Any:
        shared, by_lane = (self.env, key), (self._lane_indices(), *arguments)
        run, batch_axes = _runner(method), len(self.batch_shape)
        sharding = self.sharding or _sharding.typed(arguments, batch_axes)
        if sharding is None:
            return run(shared, by_lane)
        return _sharding.on_each_device(run, sharding, batch_axes, shared, by_lane)

    def _lane_indices(self) -> Array:
        count = math.prod(self.batch_shape)
        lanes = jnp.arange(count, dtype=jnp.uint32).reshape(self.batch_shape)
        if self.axis_name is None:
            return lanes
        first = _axes.index(self.axis_name).astype(jnp.uint32) * count
        as_count("the number of lanes on all devices", count * (_axes.size(self.axis_name) or 1))
        return first + lanes


def batch_of(env: Env) -> Batch | None:
    """The `Batch` among the layers of `env`."""
    return next((layer for layer in env._layers() if isinstance(layer, Batch)), None)


def _refuse_stacked(env: Env) -> None:
    for layer in env._layers():
        for field in dataclasses.fields(layer):
            if getattr(vars(layer)[field.name], "ndim", 0) and is_scalar(type(layer), field):
                raise TypeError(
                    f"this is a stack of environments, as jax.vmap returns: {type(layer).__name__}."
                    f"{field.name} has an axis. For a value per lane, give make_vec one environment and "
                    "per_lane={name: values}."
                )


@functools.cache  # one function for each method, so that `jit` knows it again
def _runner(method: str) -> Callable[..., Any]:
    def run(shared: tuple[Env, Array], by_lane: tuple[Any, ...]) -> Any:
        env, key = shared[0], batch_key(shared[1])

        def in_lane(lane: Array, *arguments: Any) -> Any:
            return getattr(env, method)(lane_key(key, lane), *arguments)

        return _trees.over_axes(in_lane, by_lane[0].ndim)(*by_lane)

    return run
