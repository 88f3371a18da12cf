"""The last action in the observation."""

from dataclasses import KW_ONLY
from typing import Any, ClassVar, NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxenv._util._trees import numpy_for
from jaxenv.core._params import static
from jaxenv.core.timestep import Outcome
from jaxenv.spaces import Box, Space
from jaxenv.spaces._bounds import flat_box
from jaxenv.wrappers._observation._agent_axis import value_by_agent
from jaxenv.wrappers._observation._appending import Appending


class PreviousActionState(NamedTuple):
    inner: Any
    previous_action: Any  # float32 (action_space.flat_size,), or one an agent: zeros before the first action


class PreviousActionObservation(Appending):
    """Adds the last action to the observation, as a float32 vector with choices one-hot.

    The vector is all zeros at an episode's start. An out-of-range action shows as the nearest valid one.

    With `flatten=False`, the action joins a dict under its key, and a tuple as its last entry. Any other
    observation becomes `{"obs": ..., "previous_action": ...}`.
    """

    flatten: bool = static(True)
    _: KW_ONLY
    dict_action_key: str = static("previous_action")

    _name: ClassVar[str] = "previous_action"
    _key_param: ClassVar[str] = "dict_action_key"

    def wrap_state(self, key: Array, inner: Any) -> PreviousActionState:
        zeros = value_by_agent(
            self.env, lambda space: jnp.zeros(space.flat_size, jnp.float32), [self.action_space]
        )
        return PreviousActionState(inner, zeros)

    def transition(
        self, key: Array, state: PreviousActionState, action: Any
    ) -> tuple[PreviousActionState, Outcome]:
        inner, outcome = self.env.transition(key, state.inner, action)
        space = self.action_space
        flat = value_by_agent(self.env, lambda own, action: own.flatten(action), [space], space._clip(action))
        return PreviousActionState(inner, flat), outcome

    def _added_space(self, actions: Space) -> Box:
        box = flat_box(actions)
        xp = numpy_for(box.low, box.high)
        return Box(xp.minimum(box.low, 0), xp.maximum(box.high, 0))

    def _added(self, state: PreviousActionState) -> Any:
        return state.previous_action
