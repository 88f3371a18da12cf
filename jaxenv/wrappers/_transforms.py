"""A user's function on each observation, action or reward."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax import Array

from jaxenv._util import _trees
from jaxenv.core._guards import require_space
from jaxenv.core._params import static
from jaxenv.core.timestep import Outcome
from jaxenv.spaces import Box, Space
from jaxenv.spaces._bounds import packed
from jaxenv.wrappers._base import ComputedParameter, EpisodeWrapper
from jaxenv.wrappers._functions import as_function


class _Transform(EpisodeWrapper):
    func: Callable[[Any], Any]

    def _check_arguments(self, arguments: dict[str, Any]) -> None:
        super()._check_arguments(arguments)
        arguments["func"] = as_function(f"{type(self).__name__}.func", arguments["func"])
        for name in ("observation_space", "action_space"):
            if arguments.get(name) is not None:
                require_space(arguments[name], f"{type(self).__name__}.{name}")

    def _apply(self, x: Any, space: Space, advice: str) -> Any:
        result = self.func(x)
        try:
            return space._conform(result, "the result of func")
        except (TypeError, ValueError) as error:
            raise type(error)(f"{type(self).__name__}: {error}. {advice}") from None


class TransformObservation(_Transform):
    """Observes `func(obs)`, cast to `observation_space`. None stands for the wrapped environment's space."""

    observation_space: Space = static(None)

    def observe(self, state: Any) -> Any:
        obs = _trees.strengthen(self.env.observe(state.inner), "obs")
        return self._apply(obs, self.observation_space, "Pass the space of its results as observation_space.")


class TransformAction(_Transform):
    """Takes actions from `action_space` and passes on `func(action)`. None stands for the wrapped space."""

    action_space: Space = static(None)

    def transition(self, key: Array, state: Any, action: Any) -> tuple[Any, Outcome]:
        action = self._apply(
            action, self.env.action_space, "It must be an action of the wrapped environment."
        )
        return super().transition(key, state, action)


class TransformReward(_Transform):
    """Rewards `func(reward)`, which may have another shape. `episode_return` stays the task's own."""

    @property
    def reward_space(self) -> Space:
        shapes = jax.eval_shape(lambda: self.func(self.env.reward_space.zeros()))
        return packed(jax.tree.map(lambda leaf: Box(-np.inf, np.inf, leaf.shape), shapes))

    def transition(self, key: Array, state: Any, action: Any) -> tuple[Any, Outcome]:
        state, outcome = super().transition(key, state, action)
        reward = self.func(outcome.reward)
        if reward is None:
            raise TypeError(f"{type(self).__name__}.func must return the new reward, got None")
        return state, outcome._replace(reward=reward)


def _given_or_wrapped(name: str) -> Any:
    def read(wrapper: _Transform) -> Space:
        given = vars(wrapper)[name]
        return getattr(wrapper.env, name) if given is None else given

    return ComputedParameter(name, read)


TransformObservation.observation_space = _given_or_wrapped("observation_space")
TransformAction.action_space = _given_or_wrapped("action_space")
