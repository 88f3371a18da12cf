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
    """Sets `truncated` from step `max_episode_steps` on. None or -1 adds no limit.

    The attribute `max_episode_steps` is the limit that binds: this one, or a shorter one further in.
    """

    max_episode_steps: int | None = static()

    def __post_init__(self) -> None:
        if self._own_limit == NO_LIMIT:
            object.__setattr__(self, "max_episode_steps", None)
        if self._own_limit is not None:
            as_count("max_episode_steps (or -1 for no limit)", self._own_limit)

    @property
    def _own_limit(self) -> int | None:
        return vars(self)["max_episode_steps"]

    @property
    def _enforces_limit(self) -> bool:
        return True

    def initial(self, key: Array) -> TimeLimitState:
        return TimeLimitState(self.env.initial(key), jnp.int32(0))

    def transition(self, key: Array, state: TimeLimitState, action: Any) -> tuple[TimeLimitState, Outcome]:
        inner, outcome = self.env.transition(key, state.inner, action)
        steps = state.steps + 1
        if self._own_limit is not None:
            outcome = outcome._replace(truncated=outcome.truncated | (steps >= self._own_limit))
        return TimeLimitState(inner, steps), outcome

    def _with_known_params(self, params: dict[str, Any]) -> Self:
        changed = super()._with_known_params(params)
        was_default = self._own_limit == self.env.max_episode_steps
        # None asks for the default, as in `make`. A default may depend on the parameters that changed.
        is_default = params["max_episode_steps"] is None if "max_episode_steps" in params else was_default
        return changed._copy(max_episode_steps=changed.env.max_episode_steps) if is_default else changed


class _BindingLimit:
    """Reads as the shortest limit. The parameter stays as given, since `with_params` can lift the others."""

    def __get__(self, layer: TimeLimit | None, owner: type | None = None) -> Any:
        if layer is None:
            return self
        inner = layer.env.max_episode_steps if layer.env._enforces_limit else None
        return min((limit for limit in (layer._own_limit, inner) if limit is not None), default=None)

    def __set__(self, layer: TimeLimit, limit: int | None) -> None:
        vars(layer)["max_episode_steps"] = limit


# In the class's body it would be taken for the parameter's default.
TimeLimit.max_episode_steps = _BindingLimit()  # type: ignore[assignment]
