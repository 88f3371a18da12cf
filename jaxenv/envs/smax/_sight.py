"""What a team sees and may do, and the global state."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv.envs._lanewise import bit, places, total
from jaxenv.envs.smax._battle import distance, heading
from jaxenv.envs.smax._units import KINDS, SIDE, STOP, SMAXState, stats_of
from jaxenv.ops import compiled_apart, lanes_last, short_lookup

OF_ANOTHER, OF_ITSELF = 7 + KINDS, 4 + KINDS  # numbers in an observation


class _Sights(NamedTuple):
    features: Array  # (units + 1) * OF_ANOTHER: each unit's, with its own position; then zeros
    seen: list[Array]  # uint32 (viewers,): a bit for each of the other units
    position: Array  # (viewers, 2)
    scale: Array  # (viewers,): one over the range of sight
    own: list[Array]  # (viewers,): health, x, y and cooldown
    kind: Array  # (viewers,): -1 for the dead


def size(units: int) -> int:
    return (units - 1) * OF_ANOTHER + OF_ITSELF


def of_team(state: SMAXState, is_enemy: bool, sees_enemy_actions: bool) -> dict[str, Array]:
    """The enemies observe the units in reverse order, so that they too see their own team first."""
    viewers = len(state.target) if is_enemy else len(state.health) - len(state.target)
    units = state.position, state.health, state.kind, state.cooldown, state.action
    look = lanes_last(functools.partial(_looked, viewers, sees_enemy_actions))
    sights, mask = look(*(field[::-1] if is_enemy else field for field in units))
    place = np.arange(viewers)
    if is_enemy:
        features, place = sights.features, place[::-1]
        sights, mask = jax.tree.map(lambda leaf: leaf[::-1], (sights, mask))
        sights = sights._replace(features=features)
    return {"observation": compiled_apart(functools.partial(_laid_out, place))(sights), "action_mask": mask}


def _looked(
    viewers: int,
    sees_actions: bool,
    position: Array,
    health: Array,
    kind: Array,
    cooldown: Array,
    action: Array,
) -> tuple[_Sights, Array]:
    """For the first `viewers` of the units. Arrays end in an axis of lanes."""
    units, stats, is_alive = len(health), stats_of(kind), health > 0
    (x, y), is_friend = jnp.unstack(position, axis=1), places(units) < viewers
    share, wait = health / stats.health, jnp.clip(cooldown / stats.cooldown, 0, 1)
    shown = jnp.where(is_friend | sees_actions, action, STOP)
    last_action = STOP + np.where(is_friend, units - viewers, viewers).astype(np.float32)
    numbers = [share, x, y, *heading(shown), jnp.where(shown > STOP, shown / last_action, 0), wait]
    features = _with_kinds(numbers, kind).reshape(units * OF_ANOTHER, -1)

    gap = distance(x[:, None] - x[:viewers], y[:, None] - y[:viewers])
    both_live = is_alive[:, None] & is_alive[:viewers]
    other, viewer = places(units, 2), places(viewers)
    slot = jnp.where(
        both_live & (gap < stats.sight[:viewers]) & (other != viewer), other - (other > viewer), -1
    )
    seen = [total(bit(slot - first)) for first in range(0, units - 1, 32)]
    own = [jnp.where(is_alive, part, 0)[:viewers] for part in (share, x / SIDE, y / SIDE, wait)]
    sights = _Sights(
        jnp.pad(features, ((0, OF_ANOTHER), (0, 0))),
        seen,
        position[:viewers],
        1 / stats.sight[:viewers],
        own,
        jnp.where(is_alive, kind, -1)[:viewers],
    )
    attacks = (both_live & (gap < stats.reach[:viewers]))[viewers:]
    mask = jnp.concatenate([is_alive[:viewers] | (places(STOP + 1, 2) == STOP), attacks])
    return sights, mask.swapaxes(0, 1)


def _with_kinds(numbers: list[Array], kind: Array) -> Array:
    """A row for each unit: the `numbers`, and then its kind, one-hot."""
    column = places(len(numbers) + KINDS, kind.ndim - 1)
    one_hot = (column - len(numbers) == kind[:, None]).astype(jnp.float32)
    return short_lookup([*(each[:, None] for each in numbers), one_hot], column)


def _laid_out(place: Any, sights: _Sights) -> Array:
    """One lane's observations, in one long loop. `place` is where each viewer stands among the features."""
    units = len(sights.features) // OF_ANOTHER - 1
    slot: Any
    column: Any
    slot, column = np.divmod(np.arange(size(units), dtype=np.int32), OF_ANOTHER)
    before, after = (sights.features[start : start + len(slot)] for start in (0, OF_ANOTHER))
    value = jnp.where(slot < jnp.int32(place)[:, None], before, after)
    origin = jnp.where(column == 1, sights.position[:, :1], sights.position[:, 1:])
    value = jnp.where((column == 1) | (column == 2), (value - origin) * sights.scale[:, None], value)
    word = short_lookup([each[:, None] for each in sights.seen], slot // 32)
    value = jnp.where(word & (1 << slot % 32).astype(np.uint32) != 0, value, 0)
    one_hot = (column - len(sights.own) == sights.kind[:, None]).astype(jnp.float32)
    return jnp.where(
        slot == units - 1, short_lookup([*(x[:, None] for x in sights.own), one_hot], column), value
    )


def world_state(state: SMAXState) -> Array:
    units, stats = len(state.health), stats_of(state.kind)
    numbers = [state.health / stats.health, *state.position.T, state.cooldown]
    features = jnp.where(state.health[:, None] > 0, _with_kinds(numbers, state.kind), 0)
    team = np.arange(units) >= units - len(state.target)
    return jnp.concatenate([features.ravel(), team, state.kind], dtype=jnp.float32)
