"""One agent's spaces and values as PettingZoo has them, which are Gymnasium's."""

from typing import Any

import gymnasium
import jax
import numpy as np

from jaxenv import spaces
from jaxenv.core._masks import MASK, mask_of
from jaxenv.interop._gymnasium import _data as data
from jaxenv.interop._gymnasium._spaces import to_space
from jaxenv.interop._gymnasium._values import as_value
from jaxenv.spaces import Space
from jaxenv.spaces._bounds import map_values


class Agent:
    def __init__(self, name: str, observations: Space, actions: Space) -> None:
        self.name, self._observations, self._actions = name, observations, actions
        self.observation_space, self.action_space = to_space(observations), to_space(actions)
        self._has_mask = mask_of(observations) is not None
        if self._has_mask:
            template = jax.tree.map(lambda leaf: np.zeros(leaf.shape), observations._template()[MASK])
            self.observation_space[MASK] = _mask_space(self._mask(template))

    def observation(self, obs: Any) -> Any:
        """A copy of `obs`, which has an axis of one lane."""
        plain = map_values(_of_the_lane, self._observations, obs)
        return plain | {MASK: self._mask(plain[MASK])} if self._has_mask else plain

    def action(self, action: Any) -> Any:
        return as_value(self._actions, self.action_space, action, f"the action of {self.name}")

    def idle_action(self) -> Any:
        return jax.device_get(self._actions._clip(self._actions.zeros()))

    def _mask(self, mask: Any) -> Any:
        """As the action space's `sample` takes it: int8, with no entries beyond the agent's own actions."""
        if isinstance(self._actions, spaces.Discrete) and not self._actions.shape:
            return mask[: self._actions.n].astype(np.int8)
        if isinstance(self.action_space, gymnasium.spaces.MultiDiscrete) and len(self._actions.shape) == 1:
            return tuple(row[:n].astype(np.int8) for row, n in zip(mask, self.action_space.nvec, strict=True))
        return jax.tree.map(lambda leaf: leaf.astype(np.int8), mask)


def _of_the_lane(space: Space, x: Any) -> Any:
    value = data.as_lanes(space, x, 1)[0]
    return np.int64(value) if isinstance(value, int) else value  # PettingZoo's test asks for a dtype


def _mask_space(mask: Any) -> Any:
    if isinstance(mask, dict):
        return gymnasium.spaces.Dict({name: _mask_space(part) for name, part in mask.items()})
    if isinstance(mask, tuple):
        return gymnasium.spaces.Tuple(map(_mask_space, mask))
    return gymnasium.spaces.Box(0, 1, mask.shape, np.int8)
