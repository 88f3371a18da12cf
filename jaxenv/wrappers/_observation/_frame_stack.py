"""The last few observations as one."""

from dataclasses import KW_ONLY
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxenv._util import _trees
from jaxenv._util._trees import is_concrete
from jaxenv.core._masks import has_mask, join_mask, split_mask
from jaxenv.core._params import static
from jaxenv.core.timestep import Outcome
from jaxenv.spaces import Space
from jaxenv.wrappers._base import EpisodeWrapper, refuse_turns
from jaxenv.wrappers._observation._agent_axis import space_by_agent, value_by_agent


class FrameStackState(NamedTuple):
    inner: Any
    frames: Any  # like an observation, with (stack_size,) in front, but after any agent axis: oldest first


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
        refuse_turns(self, "show the other players' views")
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
        def stacked(space: Space) -> Space:
            space, kept = split_mask(space)
            return join_mask(space.expand(self.stack_size), kept)

        return space_by_agent(self.env, stacked)

    def wrap_state(self, key: Array, inner: Any) -> FrameStackState:
        def padded(padding: Array, first: Array) -> Array:
            before = jnp.broadcast_to(padding, (self.stack_size - 1, *first.shape))
            return jnp.concatenate([before, first[None]])

        def frames(padding: Any, obs: Any) -> Any:
            return jax.tree.map(padded, split_mask(padding)[0], split_mask(obs)[0])

        obs = self._observed(inner)
        return FrameStackState(inner, value_by_agent(self.env, frames, (), self._padding(obs), obs))

    def transition(self, key: Array, state: FrameStackState, action: Any) -> tuple[FrameStackState, Outcome]:
        def pushed(frames: Any, obs: Any) -> Any:
            return jax.tree.map(
                lambda old, new: jnp.concatenate([old[1:], new[None]]), frames, split_mask(obs)[0]
            )

        inner, outcome = self.env.transition(key, state.inner, action)
        return FrameStackState(
            inner, value_by_agent(self.env, pushed, (), state.frames, self._observed(inner))
        ), outcome

    def observe(self, state: FrameStackState) -> Any:
        def with_mask(frames: Any, obs: Any) -> Any:
            return join_mask(frames, split_mask(obs)[1])

        if not has_mask(self.env.observation_space):
            return state.frames
        return value_by_agent(self.env, with_mask, (), state.frames, self._observed(state.inner))

    def _observed(self, inner: Any) -> Any:
        return _trees.strengthen(self.env.observe(_trees.strengthen(inner, "state")), "obs")

    def _padding(self, first: Any) -> Any:
        if not isinstance(self.padding_type, str):
            return self.padding_type
        space = self.env.observation_space
        return first if self.padding_type == "reset" else space._clip(space.zeros())

    def _check_arguments(self, arguments: dict[str, Any]) -> None:
        super()._check_arguments(arguments)
        if isinstance(word := arguments["padding_type"], str):
            if word not in ("reset", "zero"):
                raise ValueError(
                    f"{type(self).__name__}.padding_type must be 'reset', 'zero' or an observation, "
                    f"got {word!r}"
                )
            arguments["padding_type"] = _Word(word)
