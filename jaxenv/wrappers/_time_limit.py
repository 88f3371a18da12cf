"""Truncation after a number of steps."""

from typing import Any, NamedTuple, Self

import jax.numpy as jnp
from jax import Array

from jaxenv._util._messages import as_count
from jaxenv.core._params import static
from jaxenv.core.env import Env
from jaxenv.core.timestep import Outcome
from jaxenv.wrappers._base import ComputedParameter, EpisodeWrapper

NO_LIMIT = -1


class TimeLimitState(NamedTuple):
    inner: Any
    steps: Array  # int32 (): steps taken in this episode


class TimeLimit(EpisodeWrapper):
    """Sets `truncated` from step `max_episode_steps` on. None or -1 adds no limit.

    A limit further in would end the episode first, so a longer one, or -1, is refused. With None, the
    attribute `max_episode_steps` is that inner limit.
    """

    max_episode_steps: int | None = static()

    _enforces_limit = True

    def __post_init__(self) -> None:
        wanted = self._own_limit
        if wanted == NO_LIMIT:
            object.__setattr__(self, "max_episode_steps", None)
        if self._own_limit is not None:
            as_count("max_episode_steps (or -1 for no limit)", self._own_limit)
        if wanted is not None:
            self._refuse_void("max_episode_steps", wanted)

    def _refuse_void(self, name: str, limit: int) -> None:
        if (most := self._inner_limit) is not None and (limit == NO_LIMIT or limit > most):
            inner = _binding_layer(self.env)
            raise ValueError(
                f"{name}={limit} would have no effect, since the {type(inner).__name__} inside ends the "
                f"episode after {most:,} steps. Make that with a longer {inner._limit_name}=."
            )

    @property
    def _own_limit(self) -> int | None:
        return vars(self)["max_episode_steps"]

    @property
    def _inner_limit(self) -> int | None:
        return self.env.max_episode_steps if self.env._enforces_limit else None

    def wrap_state(self, key: Array, inner: Any) -> TimeLimitState:
        return TimeLimitState(inner, jnp.int32(0))

    def transition(self, key: Array, state: TimeLimitState, action: Any) -> tuple[TimeLimitState, Outcome]:
        inner, outcome = self.env.transition(key, state.inner, action)
        steps = state.steps + 1
        if self._own_limit is not None:
            outcome = outcome._replace(truncated=outcome.truncated | (steps >= self._own_limit))
        return TimeLimitState(inner, steps), outcome

    def _with_known_params(self, params: dict[str, Any]) -> Self:
        was_default = self._own_limit == self.env.max_episode_steps
        # None asks for the default, as in `make`. A default may depend on the parameters that changed.
        is_default = params["max_episode_steps"] is None if "max_episode_steps" in params else was_default
        if not is_default:
            return super()._with_known_params(params)
        changed = super()._with_known_params(params | {"max_episode_steps": None})
        return changed._copy(max_episode_steps=changed.env.max_episode_steps)


def _binding_layer(env: Env) -> Env:
    """The layer whose limit ends the episodes of `env`."""
    for layer in env._layers():
        if isinstance(layer, TimeLimit) and layer.max_episode_steps != layer._inner_limit:
            return layer
    return env.unwrapped


def _shortest_limit(layer: TimeLimit) -> int | None:
    limits = layer._own_limit, layer._inner_limit
    return min((limit for limit in limits if limit is not None), default=None)


# The parameter stays as given, since `with_params` can lift the limits further in.
TimeLimit.max_episode_steps = ComputedParameter("max_episode_steps", _shortest_limit)  # type: ignore[assignment]


def with_time_limit(env: Env, max_episode_steps: int | None = None) -> Env:
    """`env` with exactly one time limit: the given one, else the one it has, else its default."""
    if not any(isinstance(layer, TimeLimit) for layer in env._layers()):
        return TimeLimit(env, env.max_episode_steps if max_episode_steps is None else max_episode_steps)
    return env if max_episode_steps is None else env.with_params(max_episode_steps=max_episode_steps)
