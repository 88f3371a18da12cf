"""The base of wrappers that add one array to the observation."""

from typing import TYPE_CHECKING, Any, ClassVar

from jax import Array

from jaxenv.core._masks import dict_like
from jaxenv.spaces import Box, Dict, Space, Tuple
from jaxenv.wrappers._base import EpisodeWrapper
from jaxenv.wrappers._observation._agent_axis import space_by_agent, value_by_agent
from jaxenv.wrappers._observation._flatten import flattened, flattened_space


class Appending(EpisodeWrapper):
    """A dict gains a key, a tuple a last entry, and anything else goes into a dict as `obs`."""

    _name: ClassVar[str]  # the added array's key beside `obs`
    _key_param: ClassVar[str]  # the parameter that holds its key in the environment's own dict

    if TYPE_CHECKING:  # a parameter of each subclass

        @property
        def flatten(self) -> bool: ...

    def __post_init__(self) -> None:
        space, key = self.env.observation_space, getattr(self, self._key_param)
        if isinstance(space, Dict) and key in space:
            raise ValueError(
                f"{type(self).__name__}: the observation has the key {key!r} already. Choose another "
                f"{self._key_param}."
            )

    @property
    def observation_space(self) -> Space:
        def extended(space: Space, actions: Space) -> Space:
            joint = self._joint_space(space, actions)
            return flattened_space(joint) if self.flatten else joint

        return space_by_agent(self.env, extended, self.action_space)

    def observe(self, state: Any) -> Any:
        def extended(space: Space, actions: Space, obs: Any, added: Array) -> Any:
            obs = self._joined(space, obs, added)
            return flattened(self._joint_space(space, actions), obs) if self.flatten else obs

        spaces = self.env.observation_space, self.action_space
        return value_by_agent(self.env, extended, spaces, self.env.observe(state.inner), self._added(state))

    def _added_space(self, actions: Space) -> Box:
        """For one agent, whose actions these are."""
        raise NotImplementedError

    def _added(self, state: Any) -> Any:
        """For all agents."""
        raise NotImplementedError

    def _joint_space(self, space: Space, actions: Space) -> Space:
        return self._joined(space, space, self._added_space(actions))

    def _joined(self, space: Space, obs: Any, added: Any) -> Any:
        """Two values as one, or two spaces as one. `space` is that of `obs`."""
        if isinstance(space, Tuple):
            return Tuple((*obs, added)) if isinstance(obs, Tuple) else (*obs, added)
        if isinstance(space, Dict):
            return dict_like(obs, dict(obs.items()) | {getattr(self, self._key_param): added})
        return dict_like(obs, {"obs": obs, self._name: added})
