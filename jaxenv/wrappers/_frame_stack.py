"""The last few observations as one."""

from dataclasses import KW_ONLY
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxenv import _trees
from jaxenv._params import static
from jaxenv._trees import is_concrete
from jaxenv.spaces import Space
from jaxenv.timestep import Outcome
from jaxenv.wrappers._base import EpisodeWrapper
from jaxenv.wrappers._masks import join_mask, split_mask


class FrameStackState(NamedTuple):
    inner: Any
    frames: Any  # like an observation, with (stack_size,) in front of each array: oldest first


@jax.tree_util.register_static
class _Word(str):
    """A string that is static, in a parameter that is traced when it holds arrays."""


class FrameStackObservation(EpisodeWrapper):
    """Observes the last `stack_size` observations along a new first axis, oldest first.

    `padding_type` fills the places before the episode's start: "reset" with its first observation, "zero"
    with the value in the space nearest to zero, or else an observation to use.
    """

    stack_size: int = static(at_least=1)
    _: KW_ONLY
    padding_type: Any = "reset"

    def __post_init__(self) -> None:
        if isinstance(self.padding_type, str):
            return
        space = self.env.observation_space
        with jax.ensure_compile_time_eval():
            padding = space._conform(self.padding_type, f"{type(self).__name__}.padding_type")
            inside = space.contains(padding)
        if is_concrete(inside) and not inside:
            raise ValueError(f"{type(self).__name__}.padding_type lies outside {space}")
        object.__setattr__(self, "padding_type", padding)

    @property
    def observation_space(self) -> Space:
        space, kept = split_mask(self.env.observation_space)
        return join_mask(space.expand(self.stack_size), kept)

    def initial(self, key: Array) -> FrameStackState:
        inner = self.env.initial(key)
        frame = self._frame(inner)

        def padded(padding: Array, first: Array) -> Array:
            before = jnp.broadcast_to(padding, (self.stack_size - 1, *first.shape))
            return jnp.concatenate([before, first[None]])

        return FrameStackState(inner, jax.tree.map(padded, self._padding(frame), frame))

    def transition(self, key: Array, state: FrameStackState, action: Any) -> tuple[FrameStackState, Outcome]:
        inner, outcome = self.env.transition(key, state.inner, action)
        frames = jax.tree.map(
            lambda old, new: jnp.concatenate([old[1:], new[None]]), state.frames, self._frame(inner)
        )
        return FrameStackState(inner, frames), outcome

    def observe(self, state: FrameStackState) -> Any:
        has_mask = split_mask(self.env.observation_space)[1]
        return join_mask(state.frames, split_mask(self.env.observe(state.inner))[1] if has_mask else {})

    def _frame(self, inner: Any) -> Any:
        obs = self.env.observe(_trees.strengthen(inner, "state"))
        return split_mask(_trees.strengthen(obs, "obs"))[0]

    def _padding(self, first: Any) -> Any:
        if not isinstance(self.padding_type, str):
            return split_mask(self.padding_type)[0]
        if self.padding_type == "reset":
            return first
        space = split_mask(self.env.observation_space)[0]
        return space._clip(space.zeros())

    def _check_arguments(self, arguments: dict[str, Any]) -> None:
        super()._check_arguments(arguments)
        if isinstance(word := arguments["padding_type"], str):
            if word not in ("reset", "zero"):
                raise ValueError(
                    f"{type(self).__name__}.padding_type must be 'reset', 'zero' or an observation, "
                    f"got {word!r}"
                )
            arguments["padding_type"] = _Word(word)
