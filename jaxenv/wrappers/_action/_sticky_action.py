"""Actions that sometimes outlast their step."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxenv import random
from jaxenv._util import _trees
from jaxenv._util._messages import as_count
from jaxenv.core._masks import has_mask, is_allowed
from jaxenv.core._params import param, static
from jaxenv.core.timestep import Outcome
from jaxenv.ops._fusion import computed_once
from jaxenv.wrappers._base import EpisodeWrapper, refuse_turns
from jaxenv.wrappers._keys import own_key


class StickyActionState(NamedTuple):
    inner: Any
    last_action: Any  # like an action: the one that the wrapped environment last got
    has_acted: Array  # bool (): there is a last action in this episode
    repeats_left: Array  # int32 (): steps for which it is sure to be taken again


class StickyAction(EpisodeWrapper):
    """With `repeat_action_probability`, takes the last action again in place of the given one.

    It then sticks for `repeat_action_duration` steps: an int, or a pair `(shortest, longest)` to draw
    from, ends included. An episode's first action is always the given one, and an action stops sticking
    once the `action_mask` forbids it.
    """

    repeat_action_probability: float = param(at_least=0, below=1)
    repeat_action_duration: int | tuple[int, int] = static(1)

    def __post_init__(self) -> None:
        refuse_turns(self, "repeat one player's move for the next")
        name = type(self).__name__
        durations = [as_count(f"{name}.repeat_action_duration", steps) for steps in self._durations]
        if len(durations) != 2 or durations[0] > durations[1]:
            raise ValueError(
                f"{name}.repeat_action_duration must be an int or a pair (shortest, longest), "
                f"got {self.repeat_action_duration}"
            )

    def wrap_state(self, key: Array, inner: Any) -> StickyActionState:
        return StickyActionState(inner, self.action_space.zeros(), jnp.bool_(False), jnp.int32(0))

    def transition(
        self, key: Array, state: StickyActionState, action: Any
    ) -> tuple[StickyActionState, Outcome]:
        drawn = jnp.where(state.has_acted, self._draw_repeats(own_key(self, key)), 0)
        repeats = jnp.where(state.repeats_left > 0, state.repeats_left, drawn)
        if has_mask(self.env.observation_space):
            obs = self.env.observe(state.inner)
            repeats = jnp.where(is_allowed(self.action_space, obs, state.last_action), repeats, 0)
        action = _trees.select(repeats > 0, state.last_action, self.action_space._conform(action, "action"))
        inner, outcome = self.env.transition(key, state.inner, action)
        return StickyActionState(inner, action, jnp.bool_(True), jnp.maximum(repeats - 1, 0)), outcome

    @property
    def _durations(self) -> tuple[int, int]:
        duration = self.repeat_action_duration
        return duration if isinstance(duration, tuple) else (duration, duration)

    def _draw_repeats(self, key: Array) -> Array:
        """How long the last action sticks, if it is free to: 0 where it does not."""
        shortest, longest = self._durations
        duration = jnp.int32(shortest)
        if longest > shortest:
            key, duration_key = random.split(key)
            duration += random.randint(duration_key, (), 0, longest - shortest + 1)
        # Every field of the state depends on this draw, and would make it again.
        return jnp.where(computed_once(random.bernoulli(key, self.repeat_action_probability)), duration, 0)
