"""The episode's clock in the observation."""

from dataclasses import KW_ONLY
from typing import Any, ClassVar, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv._util._messages import INT32_MAX
from jaxenv.core._params import static
from jaxenv.core.timestep import Outcome
from jaxenv.spaces import Box, Space
from jaxenv.wrappers._observation._agent_axis import value_by_agent
from jaxenv.wrappers._observation._appending import Appending
from jaxenv.wrappers._time_limit import with_time_limit


class TimeAwareState(NamedTuple):
    inner: Any
    steps: Array  # int32 (): steps taken in this episode


class TimeAwareObservation(Appending):
    """Adds the steps taken so far to the observation; with `normalize_time`, as a share of the time limit.

    An environment without a `TimeLimit` gets its default one here, inside this wrapper. A later
    `max_episode_steps=`, to `make_vec` or `with_params`, then changes the limit that is observed.

    With `flatten=False`, the time joins a dict under its key, and a tuple as its last entry. Any other
    observation becomes `{"obs": ..., "time": ...}`.
    """

    flatten: bool = static(True)
    normalize_time: bool = static(False)
    _: KW_ONLY
    dict_time_key: str = static("time")

    _name: ClassVar[str] = "time"
    _key_param: ClassVar[str] = "dict_time_key"

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "env", with_time_limit(self.env))

    def wrap_state(self, key: Array, inner: Any) -> TimeAwareState:
        return TimeAwareState(inner, jnp.int32(0))

    def transition(self, key: Array, state: TimeAwareState, action: Any) -> tuple[TimeAwareState, Outcome]:
        inner, outcome = self.env.transition(key, state.inner, action)
        return TimeAwareState(inner, state.steps + 1), outcome

    def _added_space(self, actions: Space) -> Box:
        if self.normalize_time:
            return Box(0, 1, (1,))
        return Box(0, self.env.max_episode_steps or INT32_MAX, (1,), np.int32)

    def _added(self, state: TimeAwareState) -> Any:
        return value_by_agent(self.env, lambda: self._time(state), ())

    def _time(self, state: TimeAwareState) -> Array:
        steps, limit = state.steps[None], self.env.max_episode_steps
        if not self.normalize_time:
            return steps
        if limit is None:
            raise ValueError(
                f"{type(self).__name__} needs a time limit for normalize_time. Pass max_episode_steps to "
                "make, make_vec or with_params."
            )
        # The compiler multiplies by 1 / limit, which can miss 1 at the limit.
        return jnp.where(steps < limit, steps.astype(jnp.float32) / limit, 1)
