"""Many lanes of one environment."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxenv import _memory, _trees
from jaxenv._messages import as_count, as_shape
from jaxenv._params import static
from jaxenv._threefry import as_key, lane_key
from jaxenv.env import RESET, RESET_TO, RESET_WHERE, STEP
from jaxenv.spaces import Space
from jaxenv.timestep import TimeStep
from jaxenv.wrappers._base import StreamWrapper


class Batch(StreamWrapper):
    """Runs `num_envs` lanes, an int or a shape, from one key per call.

    A lane's randomness depends on that key and its row-major index alone, so lane `i` is the same in a
    batch of any size. States are those of the wrapped environment, with the batch axes in front.
    """

    num_envs: int | tuple[int, ...] = static()

    def __post_init__(self) -> None:
        if any(isinstance(layer, Batch) for layer in self.env._layers()):
            raise TypeError(
                "this environment is a batch already. For several batch axes, give the unbatched "
                "environment a shape such as num_envs=(2, 3)."
            )
        as_count("the number of lanes", math.prod(as_shape("num_envs", self.num_envs, least=1)))

    @property
    def batch_shape(self) -> tuple[int, ...]:
        return self.num_envs if isinstance(self.num_envs, tuple) else (self.num_envs,)

    @property
    def observation_space(self) -> Space:
        return self.env.observation_space.expand(self.batch_shape)

    @property
    def action_space(self) -> Space:
        return self.env.action_space.expand(self.batch_shape)

    @property
    def reward_space(self) -> Space:
        return self.env.reward_space.expand(self.batch_shape)

    @property
    def single_observation_space(self) -> Space:
        return self.env.observation_space

    @property
    def single_action_space(self) -> Space:
        return self.env.action_space

    def reset(self, key: Array) -> tuple[Any, TimeStep]:
        key, lanes = as_key(key, RESET), math.prod(self.batch_shape)
        size = lanes * _trees.size_in_bytes(jax.eval_shape(lambda: self.env.reset(key)))
        _memory.require(size, f"A batch of {lanes:,} lanes", "Use fewer lanes.")
        return self._in_lanes(self.env.reset, key)

    def step(self, key: Array, state: Any, action: Any) -> tuple[Any, TimeStep]:
        key = as_key(key, STEP)
        self._check_state(state, STEP)
        return self._in_lanes(self.env.step, key, state, self._as_action(action))

    def reset_where(self, key: Array, state: Any, mask: Any) -> tuple[Any, TimeStep]:
        key = as_key(key, RESET_WHERE)
        self._check_state(state, RESET_WHERE)
        return self._in_lanes(self.env.reset_where, key, state, self._as_mask(mask))

    def reset_to(self, key: Array, state: Any) -> tuple[Any, TimeStep]:
        key = as_key(key, RESET_TO)
        return self._in_lanes(self.env.reset_to, key, self._as_innermost(key, state))

    def render(self, state: Any) -> Array:
        return self._over_batch_axes(self.env.render)(state)

    def _check_state(self, state: Any, usage: str) -> None:
        advice = (
            f"{usage} takes the state that this batch's reset or step returned; check the arguments' order."
        )
        _trees.check_leading_axes(state, self.batch_shape, "state", advice)
        self.env._check_state(state, usage)

    def _in_lanes(self, call: Callable[..., Any], key: Array, *arguments: Any) -> Any:
        def in_lane(lane: Array, *arguments: Any) -> Any:
            return call(lane_key(key, lane), *arguments)

        lanes = jnp.arange(math.prod(self.batch_shape), dtype=jnp.uint32).reshape(self.batch_shape)
        return self._over_batch_axes(in_lane)(lanes, *arguments)

    def _over_batch_axes(self, function: Callable[..., Any]) -> Callable[..., Any]:
        for _ in self.batch_shape:
            function = jax.vmap(function)
        return function
