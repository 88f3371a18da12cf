"""Where an observation says which actions are legal, which `jaxenv.masks` exports."""

from typing import Any

import jax.numpy as jnp
from jax import Array

from jaxenv import random
from jaxenv._util._strictness import lenient
from jaxenv.spaces import Dict, Discrete, MultiDiscrete, Space

MASK, MOVER = "action_mask", "current_player"
# These say how to act now, so they are not stacked, encoded or replaced with the rest.
_FOR_ACTING = (MASK, MOVER)


def mask_of(obs: Any) -> Any:
    """The `action_mask` of an observation or of its space; None if it has none."""
    return obs[MASK] if isinstance(obs, (dict, Dict)) and MASK in obs else None


def split_mask(obs: Any) -> tuple[Any, dict[str, Any]]:
    """What a wrapper may change in an observation or its space, and the entries that it must keep.

    Those are `action_mask` and any `current_player`, or none where there is no mask.
    """
    if mask_of(obs) is None:
        return obs, {}
    rest = {name: part for name, part in obs.items() if name not in _FOR_ACTING}
    return dict_like(obs, rest), {name: obs[name] for name in _FOR_ACTING if name in obs}


def has_mask(space: Space) -> bool:
    """Whether `space`, or a team's part of it, has an `action_mask`."""
    return isinstance(space, Dict) and (MASK in space or any(map(has_mask, space.values())))


@lenient
def sample_legal(actions: Space, key: Array, obs: Any) -> Any:
    """A uniform action, among the legal ones if the observation, or a team's, has an `action_mask`."""
    if _is_masked(actions, obs):
        return actions.sample(key, obs[MASK])  # type: ignore[call-arg]
    if (
        isinstance(actions, Dict)
        and isinstance(obs, dict)
        and any(_is_masked(part, obs.get(team)) for team, part in actions.items())
    ):
        teams = zip(actions.items(), random.split(key, len(actions)), strict=True)
        return {team: sample_legal(part, key, obs.get(team)) for (team, part), key in teams}
    return actions.sample(key)


def _is_masked(actions: Space, obs: Any) -> bool:
    return mask_of(obs) is not None and isinstance(actions, (Discrete, MultiDiscrete))


def is_allowed(actions: Space, obs: Any, action: Any) -> Array:
    """Whether the `action_mask` of `obs`, and each team's, allows all of `action`. True without a mask."""
    if isinstance(obs, dict) and isinstance(actions, Dict):
        return jnp.all(
            jnp.array([is_allowed(part, obs.get(team), action[team]) for team, part in actions.items()])
        )
    if not _is_masked(actions, obs):
        return jnp.bool_(True)
    mask = obs[MASK]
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
