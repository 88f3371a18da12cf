"""dm_env's interface and specs. This imports dm_env, so import it only after `_extras.require`."""

from typing import Any

import dm_env
import jax
import numpy as np
from dm_env import specs

from jaxenv import spaces
from jaxenv.core.env import Env
from jaxenv.interop._plain import fields_of, from_plain, require_array_space, to_plain
from jaxenv.interop._stepper._stepper import SeededAsOne
from jaxenv.spaces import Space
from jaxenv.spaces._bounds import map_values
from jaxenv.spaces._padded import PaddedSpace


class DmEnv(dm_env.Environment):
    def __init__(self, env: Env, seed: int | None) -> None:
        self._stepper, self._is_running = SeededAsOne(env, (), seed), False
        self._observations, self._actions = env.observation_space, env.action_space
        self._observation_spec = to_spec(self._observations, "observation", strings=True)
        self._action_spec = to_spec(self._actions, "action", strings=True)
        self._reward_spec = to_spec(env.reward_space, "reward")

    def reset(self) -> Any:
        obs, self._is_running = self._stepper.reset().obs, True
        return dm_env.restart(map_values(_observed, self._observations, obs))

    def step(self, action: Any) -> Any:
        if not self._is_running:
            return self.reset()
        report = self._stepper.step(from_plain(self._actions, action, "action"))
        self._is_running = not (report.terminated or report.truncated)
        return dm_env.TimeStep(
            dm_env.StepType.MID if self._is_running else dm_env.StepType.LAST,
            jax.tree.map(lambda reward: reward[()], report.reward),
            np.float32(not report.terminated),
            map_values(_observed, self._observations, report.obs),
        )

    def render(self) -> Any:
        """The present state as a uint8 RGB array."""
        return self._stepper.render()

    def observation_spec(self) -> Any:
        return self._observation_spec

    def action_spec(self) -> Any:
        return self._action_spec

    def reward_spec(self) -> Any:
        return self._reward_spec

    def discount_spec(self) -> Any:
        return dm_env.specs.BoundedArray((), np.float32, 0, 1, "discount")


def _observed(space: Space, value: Any) -> Any:
    return np.array(space.decode(value), object) if isinstance(space, spaces.Text) else to_plain(value)


def to_spec(space: Space, name: str, *, strings: bool = False) -> Any:
    """With `strings`, a `Text` outside any `Sequence` or `Graph` is a string rather than padded bytes."""
    if isinstance(space, (spaces.Dict, spaces.Tuple)):
        return space._map(lambda index, part: to_spec(part, f"{name}/{index}", strings=strings))
    if strings and isinstance(space, spaces.Text):
        return specs.StringArray(space.batch_shape, name=name)
    if isinstance(space, PaddedSpace):
        return to_spec(fields_of(space), name)
    if isinstance(space, spaces.Discrete) and not space.shape:
        return specs.DiscreteArray(space.n, space.dtype, name)
    array = require_array_space(space, "dm_env.specs")
    if np.all(array._low == -np.inf) and np.all(array._high == np.inf):
        return specs.Array(array.shape, array.dtype, name)
    return specs.BoundedArray(array.shape, array.dtype, array._low, array._high, name)
