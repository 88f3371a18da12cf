"""Other bounds for continuous actions."""

from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxenv._util._trees import is_concrete
from jaxenv.core.timestep import Outcome
from jaxenv.spaces import Box
from jaxenv.spaces._bounds import widest
from jaxenv.wrappers._base import EpisodeWrapper, admit_bound


class ClipAction(EpisodeWrapper):
    """Takes actions of any size, and clips them to the wrapped environment's `Box`."""

    def __post_init__(self) -> None:
        _wrapped_box(self)

    @property
    def action_space(self) -> Box:
        box = _wrapped_box(self)
        return Box(*widest(box.dtype), box.shape, box.dtype)

    def transition(self, key: Array, state: Any, action: Any) -> tuple[Any, Outcome]:
        return super().transition(key, state, self.env.action_space._clip(action))


class RescaleAction(EpisodeWrapper):
    """Takes actions from `min_action` to `max_action`, and maps them linearly onto the wrapped `Box`.

    Both broadcast to the action's shape. Where the wrapped bound is infinite the new one must be too, and
    that entry is only shifted.
    """

    min_action: ArrayLike | Sequence[float]
    max_action: ArrayLike | Sequence[float]

    def __post_init__(self) -> None:
        owner, box = type(self).__name__, _wrapped_box(self)
        if not jnp.issubdtype(box.dtype, jnp.floating):
            raise TypeError(f"{owner} needs actions that are floats, got {box}")
        for name, old in (("min_action", box.low), ("max_action", box.high)):
            admit_bound(self, name, box.shape)
            new = getattr(self, name)
            if is_concrete(old, new) and np.any(np.isinf(old) != np.isinf(new)):
                raise ValueError(
                    f"{owner}.{name} must be infinite exactly where the bound of {box} is, got {new!s}. If "
                    f"DomainRandomization draws that bound, put {owner} inside it."
                )
        low, high = self.min_action, self.max_action
        if is_concrete(low, high) and np.any(np.asarray(low) >= np.asarray(high)):
            raise ValueError(f"{owner}.min_action ({low!s}) must be below max_action ({high!s})")

    @property
    def action_space(self) -> Box:
        box = _wrapped_box(self)
        return Box(self.min_action, self.max_action, box.shape, box.dtype)

    def transition(self, key: Array, state: Any, action: Any) -> tuple[Any, Outcome]:
        own, wrapped = self.action_space, _wrapped_box(self)
        (own_origin, own_width), (origin, width) = _origin_and_width(own), _origin_and_width(wrapped)
        # Rounding may overshoot a bound.
        return super().transition(
            key, state, wrapped._clip(origin + (action - own_origin) / own_width * width)
        )


def _wrapped_box(wrapper: EpisodeWrapper) -> Box:
    space = wrapper.env.action_space
    if not isinstance(space, Box):
        raise TypeError(f"{type(wrapper).__name__} needs a Box of actions, got {space}")
    return space


def _origin_and_width(box: Box) -> tuple[Array, Array]:
    """Each entry's first finite bound, else 0, and its width, or 1 where that is infinite."""
    has_low, has_high = jnp.isfinite(box.low), jnp.isfinite(box.high)
    low, high = jnp.where(has_low, box.low, 0), jnp.where(has_high, box.high, 0)
    return jnp.where(has_low, low, high), jnp.where(has_low & has_high, high - low, 1)
