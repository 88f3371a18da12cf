"""A turn-based game as one seat sees it, whoever is to move."""

from typing import Any

import jax
import jax.numpy as jnp

from jaxenv._util import _trees
from jaxenv.core._masks import MOVER, split_mask
from jaxenv.core.env import Env, innermost_state
from jaxenv.wrappers._base import EpisodeWrapper


def observe_as(env: Env, state: Any, seat: Any) -> dict[str, Any]:
    """The observation for `seat`. Off its turn, that is the game's `observe_as`, or zeros for want of one."""
    obs = _trees.strengthen(env.observe(state), "obs")
    *wrappers, game = env._layers()
    view, for_acting = split_mask(obs)
    view = _trees.select(obs[MOVER] == seat, view, jax.tree.map(jnp.zeros_like, view))
    if hasattr(game, "observe_as") and all(map(_observes_unchanged, wrappers)):
        view["observation"] = game.observe_as(innermost_state(state), seat)
    return view | for_acting


def _observes_unchanged(wrapper: Env) -> bool:
    return type(wrapper).observe is EpisodeWrapper.observe
