"""Clipped and scaled rewards. `episode_return` goes on summing the task's own."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxenv._util._trees import is_concrete, numpy_for
from jaxenv.core._params import param
from jaxenv.core.timestep import Outcome
from jaxenv.spaces import Box, Space
from jaxenv.spaces._bounds import map_parts, parts_of
from jaxenv.wrappers._base import EpisodeWrapper, admit_bound


class ClipReward(EpisodeWrapper):
    """Clips rewards to `min_reward` and `max_reward`: each a number, one for each agent, or None."""

    min_reward: ArrayLike | Sequence[float] | None = None
    max_reward: ArrayLike | Sequence[float] | None = None

    def __post_init__(self) -> None:
        owner = type(self).__name__
        given = [name for name in ("min_reward", "max_reward") if getattr(self, name) is not None]
        if not given:
            raise ValueError(f"{owner} needs min_reward, max_reward or both")
        for name in given:
            for part in parts_of(self.env.reward_space):
                admit_bound(self, name, part.shape)
        low, high = self._limits
        if is_concrete(low, high) and np.any(np.asarray(low) > np.asarray(high)):
            raise ValueError(f"{owner}.min_reward ({low!s}) must not exceed max_reward ({high!s})")

    @property
    def reward_space(self) -> Space:
        return map_parts(lambda box: Box(self._clip(box.low), self._clip(box.high)), self.env.reward_space)

    def transition(self, key: Array, state: Any, action: Any) -> tuple[Any, Outcome]:
        state, outcome = super().transition(key, state, action)
        return state, outcome._replace(reward=jax.tree.map(self._clip, outcome.reward))

    @property
    def _limits(self) -> tuple[Any, Any]:
        low, high = self.min_reward, self.max_reward
        return -np.inf if low is None else low, np.inf if high is None else high

    def _clip(self, reward: Any) -> Any:
        low, high = self._limits
        xp = numpy_for(reward, low, high)
        # Not clip, which halves the gradient of a reward that lies on a limit.
        return xp.where(xp.less(reward, low), low, xp.where(xp.greater(reward, high), high, reward))


class ScaleReward(EpisodeWrapper):
    """Multiplies rewards by `scale`."""

    scale: float = param()

    @property
    def reward_space(self) -> Space:
        def scaled(box: Box) -> Box:
            xp = numpy_for(box.low, box.high, self.scale)
            with np.errstate(over="ignore"):
                # Zero times an infinite bound would be NaN.
                ends = [self.scale * xp.where(self.scale == 0, 0, bound) for bound in (box.low, box.high)]
            return Box(xp.minimum(*ends), xp.maximum(*ends))

        return map_parts(scaled, self.env.reward_space)

    def transition(self, key: Array, state: Any, action: Any) -> tuple[Any, Outcome]:
        state, outcome = super().transition(key, state, action)
        return state, outcome._replace(reward=jax.tree.map(lambda part: self.scale * part, outcome.reward))
