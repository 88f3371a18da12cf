"""Keeping a wrapper that remembers steps away from a game, where the steps are those of several players."""

from jaxenv.core.env import Env
from jaxenv.spaces import Box, Dict
from jaxenv.wrappers._base import Wrapper


def refuse_turns(wrapper: Wrapper, harm: str) -> None:
    """Raises if players take turns in the wrapped environment. `harm` is what `wrapper` would do there."""
    if _takes_turns(wrapper.env):
        name = type(wrapper).__name__
        raise TypeError(
            f"{name} cannot go around the turn-based game {type(wrapper.unwrapped).__name__}, since it would "
            f"{harm}. Put it outside AgainstOpponent, as in {name}(AgainstOpponent(game), ...)."
        )


def _takes_turns(env: Env) -> bool:
    # An observation wrapper may hide the mover. A wrapper that plays the other seats leaves a single reward.
    layers = list(env._layers())
    for depth, layer in enumerate(layers):
        if isinstance(space := layer.observation_space, Dict) and "current_player" in space:
            rewards = (outer.reward_space for outer in layers[: depth + 1])
            return not any(isinstance(reward, Box) and reward.shape == () for reward in rewards)
    return False
