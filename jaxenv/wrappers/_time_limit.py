"""Truncation after a number of steps."""

from typing import Any, NamedTuple, Self

import jax.numpy as jnp
from jax import Array

from jaxenv._messages import as_count
from jaxenv._params import static
from jaxenv.timestep import Outcome
from jaxenv.wrappers._base import EpisodeWrapper

NO_LIMIT = -1


class TimeLimitState(NamedTuple):
    inner: Any
    steps: Array  # int32 (): steps taken in this episode


class TimeLimit(EpisodeWrapper):
    """Sets `truncated` from step `max_episode_steps` on. None or -1 means no limit."""

    max_episode_steps: int | None = static()

    def __post_init__(self) -> None:
        if self.max_episode_steps == NO_LIMIT:
            object.__setattr__(self, "max_episode_steps", None)
        if self.max_episode_steps is not None:
            as_count("max_episode_steps (or -1 for no limit)", self.max_episode_steps)

    def initial(self, key: Array) -> TimeLimitState:
        return TimeLimitState(self.env.initial(key), jnp.int32(0))

    def transition(self, key: Array, state: TimeLimitState, action: Any) -> tuple[TimeLimitState, Outcome]:
        inner, outcome = self.env.transition(key, state.inner, action)
        steps = state.steps + 1
        if self.max_episode_steps is not None:
            outcome = outcome._replace(truncated=outcome.truncated | (steps >= self.max_episode_steps))
        return TimeLimitState(inner, steps), outcome

    def _with_known_params(self, params: dict[str, Any]) -> Self:
        changed = super()._with_known_params(params)
        was_default = self.max_episode_steps == self.env.max_episode_steps
        # None asks for the default, as in `make`. A default may depend on the parameters that changed.
        is_default = params["max_episode_steps"] is None if "max_episode_steps" in params else was_default
        return changed._copy(max_episode_steps=changed.env.max_episode_steps) if is_default else changed
