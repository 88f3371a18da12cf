"""Keeping `action_mask` where policies look for it. Each function takes an observation or its space."""

from typing import Any

import jax.numpy as jnp
from jax import Array

from jaxenv.spaces import Dict, Discrete, MultiDiscrete, Space

# These say how to act now, so they are not stacked, encoded or replaced with the rest.
_FOR_ACTING = ("action_mask", "current_player")


def split_mask(obs: Any) -> tuple[Any, dict[str, Any]]:
    """What a wrapper may change, and the entries it must keep: none unless there is an `action_mask`."""
    if not isinstance(obs, (dict, Dict)) or "action_mask" not in obs:
        return obs, {}
    rest = {name: part for name, part in obs.items() if name not in _FOR_ACTING}
    return dict_like(obs, rest), {name: obs[name] for name in _FOR_ACTING if name in obs}


def has_mask(space: Space) -> bool:
    """Whether `space`, or a team's part of it, has an `action_mask`."""
    return isinstance(space, Dict) and ("action_mask" in space or any(map(has_mask, space.values())))


def is_allowed(actions: Space, obs: Any, action: Any) -> Array:
    """Whether the `action_mask` of `obs`, and each team's, allows all of `action`. True without a mask."""
    if isinstance(obs, dict) and isinstance(actions, Dict):
        return jnp.all(
            jnp.array([is_allowed(part, obs.get(team), action[team]) for team, part in actions.items()])
        )
    mask = split_mask(obs)[1].get("action_mask")
    if mask is None or not isinstance(actions, (Discrete, MultiDiscrete)):
        return jnp.bool_(True)
    entries = (
        zip(mask, jnp.moveaxis(action, -1, 0), strict=True) if isinstance(mask, tuple) else [(mask, action)]
    )
    return jnp.all(jnp.array([_marks(*entry) for entry in entries]))


def _marks(mask: Array, choices: Array) -> Array:
    if mask.shape[:-1] != choices.shape:  # it is for the actions of a layer further in
        return jnp.bool_(True)
    return jnp.take_along_axis(mask, choices[..., None], -1, mode="clip").all()


def join_mask(changed: Any, kept: dict[str, Any]) -> Any:
    """The inverse of `split_mask`. What is no longer a dict goes under `observation`."""
    if not kept:
        return changed
    parts = dict(changed.items()) if isinstance(changed, (dict, Dict)) else {"observation": changed}
    return dict_like(changed, parts | kept)


def dict_like(example: Any, parts: dict[str, Any]) -> Any:
    return Dict(parts) if isinstance(example, Space) else parts
