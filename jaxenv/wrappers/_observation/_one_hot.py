"""Choices as vectors."""

from typing import Any

import jax.numpy as jnp

from jaxenv.core._masks import join_mask, split_mask
from jaxenv.spaces import Box, Discrete, MultiDiscrete, Space
from jaxenv.spaces._bounds import map_parts, map_values, parts_of
from jaxenv.wrappers._base import EpisodeWrapper


class OneHotObservation(EpisodeWrapper):
    """Makes each `Discrete` and `MultiDiscrete` part of the observation one-hot float32, and keeps the rest.

    A `Discrete` gains a last axis of `n`. A `MultiDiscrete` has its last axis's vectors laid end to end.
    """

    def __post_init__(self) -> None:
        space = self.env.observation_space
        if not any(isinstance(part, (Discrete, MultiDiscrete)) for part in parts_of(split_mask(space)[0])):
            raise TypeError(
                f"{type(self).__name__} finds no Discrete or MultiDiscrete to encode in {space}. It "
                "does not look inside a Graph or a Sequence."
            )

    @property
    def observation_space(self) -> Space:
        space, kept = split_mask(self.env.observation_space)
        return join_mask(map_parts(_encoded_space, space), kept)

    def observe(self, state: Any) -> Any:
        obs, kept = split_mask(self.env.observe(state.inner))
        return join_mask(map_values(_encoded, split_mask(self.env.observation_space)[0], obs), kept)


def _encoded_space(space: Space) -> Space:
    if isinstance(space, Discrete):
        return Box(0, 1, (*space.shape, space.n))
    if isinstance(space, MultiDiscrete):
        return Box(0, 1, (*space.shape[:-1], _last_axis(space).flat_size))
    return space


def _encoded(space: Space, x: Any) -> Any:
    if isinstance(space, Discrete):
        return Discrete(space.n).flatten(jnp.asarray(x))
    return _last_axis(space).flatten(x) if isinstance(space, MultiDiscrete) else x


def _last_axis(space: MultiDiscrete) -> MultiDiscrete:
    return MultiDiscrete(space.nvec.reshape(-1, space.shape[-1]).max(0), dtype=space.dtype)
