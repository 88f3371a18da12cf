"""The base of wrappers that add one array to the observation."""

from typing import TYPE_CHECKING, Any, ClassVar

from jax import Array

from jaxenv.spaces import Box, Dict, Space, Tuple
from jaxenv.wrappers._base import EpisodeWrapper
from jaxenv.wrappers._flatten import flattened, flattened_space
from jaxenv.wrappers._masks import dict_like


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
        return flattened_space(self._joint_space) if self.flatten else self._joint_space

    def observe(self, state: Any) -> Any:
        obs = self._joined(self.env.observe(state.inner), self._added(state))
        return flattened(self._joint_space, obs) if self.flatten else obs

    @property
    def _added_space(self) -> Box:
        raise NotImplementedError

    def _added(self, state: Any) -> Array:
        raise NotImplementedError

    @property
    def _joint_space(self) -> Space:
        return self._joined(self.env.observation_space, self._added_space)

    def _joined(self, obs: Any, added: Any) -> Any:
        """Two values as one, or two spaces as one."""
        space = self.env.observation_space
        if isinstance(space, Tuple):
            return Tuple((*obs, added)) if isinstance(obs, Tuple) else (*obs, added)
        if isinstance(space, Dict):
            return dict_like(obs, dict(obs.items()) | {getattr(self, self._key_param): added})
        return dict_like(obs, {"obs": obs, self._name: added})
