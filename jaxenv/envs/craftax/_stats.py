"""The end of an observation: the player's inventory and condition, scaled as in the original."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import ops

from ._combat import can_hurt_boss
from ._names import KILLS_TO_CLEAR
from ._state import ClassicState, CraftaxState
from ._turn import opened

CLASSIC_COUNT = 22


class _Run(NamedTuple):
    names: str
    divisor: int = 1
    most: int = 1  # before it is scaled
    is_rooted: bool = False
    length: int = 1  # of each


_RUNS = (
    _Run("wood stone coal iron diamond sapphire ruby sapling torches arrows", 10, 99, is_rooted=True),
    _Run("books", 2, 99),
    _Run("pickaxe sword", 4, 4),
    _Run("sword_enchantment bow_enchantment", most=2),
    _Run("bow"),
    _Run("potions", 10, 99, is_rooted=True, length=6),
    _Run("health food drink energy mana xp dexterity strength intelligence", 10, 33),
    _Run("facing", length=4),
    _Run("armour", 2, 2, length=4),
    _Run("armour_enchantments", most=2, length=4),
    _Run("daylight is_sleeping is_resting"),
    _Run("spells", length=2),
    _Run("floor", 10, 8),
    _Run("is_ladder_open can_hurt_boss"),
)
_ENTRIES = [run for run in _RUNS for _ in run.names.split() * run.length]


def of(state: ClassicState | CraftaxState, daylight: Array) -> Array:
    return _of_classic(state, daylight) if isinstance(state, ClassicState) else _of_full(state, daylight)


def _of_classic(state: ClassicState, daylight: Array) -> Array:
    levels = _joined(*state.inventory, state.health, state.food, state.drink, state.energy)
    tenths = (levels.astype(jnp.float16) / 10).astype(jnp.float32)  # the original rounds them so
    return _joined(tenths, _facing(state), daylight, state.is_sleeping)


def _of_full(state: CraftaxState, daylight: Array) -> Array:
    values = state._asdict() | state.inventory._asdict() | {"daylight": daylight, "facing": _facing(state)}
    values |= {
        "is_ladder_open": state.monsters_killed >= KILLS_TO_CLEAR,
        "can_hurt_boss": can_hurt_boss(opened(state)),
    }
    return _scaled(_joined(*(values[name] for run in _RUNS for name in run.names.split())))


def upper_bounds() -> np.ndarray:
    """Of the full game's."""
    return np.maximum(_scaled(np.array([each.most for each in _ENTRIES], np.float32)), 1)


def _scaled(values: Any) -> Any:
    xp, divisors = ops.numpy_for(values), np.array([each.divisor for each in _ENTRIES], np.float32)
    is_rooted = np.array([each.is_rooted for each in _ENTRIES])
    return xp.where(is_rooted, xp.sqrt(xp.where(is_rooted, values, 1)), values) * (1 / divisors)


def _facing(state: ClassicState | CraftaxState) -> Array:
    return state.direction == np.arange(1, 5, dtype=np.int32)


def _joined(*parts: Array) -> Array:
    return ops.concatenated([jnp.float32(part).ravel() for part in parts])
