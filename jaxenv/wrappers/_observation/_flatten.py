"""Observations as one vector."""

from typing import Any

from jaxenv.core._masks import join_mask, split_mask
from jaxenv.spaces import Space
from jaxenv.spaces._bounds import flat_box
from jaxenv.wrappers._base import EpisodeWrapper
from jaxenv.wrappers._observation._agent_axis import space_by_agent, value_by_agent
from jaxenv.wrappers._observation._global_state import GlobalStateObservation


class FlattenObservation(EpisodeWrapper):
    """Observes one float32 vector, with choices one-hot and a dict's entries in the order of their keys.

    An `action_mask` stays in a dict, with the vector beside it as `observation`.
    """

    def __post_init__(self) -> None:
        if any(isinstance(layer, GlobalStateObservation) for layer in self.env._layers()):
            raise TypeError(
                "FlattenObservation would mix the global state into what each agent observes. Put it inside "
                "GlobalStateObservation."
            )

    @property
    def observation_space(self) -> Space:
        return space_by_agent(self.env, flattened_space)

    def observe(self, state: Any) -> Any:
        return value_by_agent(
            self.env, flattened, [self.env.observation_space], self.env.observe(state.inner)
        )


def flattened_space(space: Space) -> Space:
    rest, kept = split_mask(space)
    return join_mask(flat_box(rest), kept)


def flattened(space: Space, obs: Any) -> Any:
    rest, kept = split_mask(obs)
    return join_mask(split_mask(space)[0].flatten(rest), kept)
