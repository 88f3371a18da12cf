"""What achievements are worth, as reward and as score."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import ops, spaces

from ._names import CLASSIC_ACHIEVEMENTS, Achievement
from ._turn import Turn

# The achievements before MAKE_DIAMOND_SWORD are worth 1, and those that are not listed here 5.
_WORTH_3 = """COLLECT_SAPPHIRE COLLECT_RUBY MAKE_DIAMOND_PICKAXE MAKE_DIAMOND_SWORD MAKE_IRON_ARMOUR
MAKE_DIAMOND_ARMOUR ENTER_GNOMISH_MINES ENTER_DUNGEON DEFEAT_GNOME_WARRIOR DEFEAT_GNOME_ARCHER
DEFEAT_ORC_SOLIDER DEFEAT_ORC_MAGE EAT_BAT EAT_SNAIL FIND_BOW FIRE_BOW OPEN_CHEST DRINK_POTION"""
_WORTH_8 = """ENTER_FIRE_REALM ENTER_ICE_REALM ENTER_GRAVEYARD DEFEAT_PIGMAN DEFEAT_FIRE_ELEMENTAL
DEFEAT_FROST_TROLL DEFEAT_ICE_ELEMENTAL DAMAGE_NECROMANCER DEFEAT_NECROMANCER"""
_WORTH = dict.fromkeys(_WORTH_3.split(), 3) | dict.fromkeys(_WORTH_8.split(), 8)
_POINTS = np.array(
    [1 if each < Achievement.MAKE_DIAMOND_SWORD else _WORTH.get(each.name, 5) for each in Achievement],
    np.int32,
)


def names(count: int) -> tuple[str, ...]:
    return tuple(each.name.lower() for each in Achievement)[:count]


def info_space(count: int) -> spaces.Dict:
    return spaces.Dict(achievements=spaces.Box(0, 1, (count,), bool), score=spaces.Box(0, 100, ()))


def info(achieved: Array) -> dict[str, Array]:
    """Classic's score is Crafter's geometric mean of success rates, which in one episode are 0 or 100."""
    worth = _POINTS[: len(achieved)]
    shares = np.linspace(0, 1, worth.sum() + 1)
    scores = 101**shares - 1 if len(achieved) == CLASSIC_ACHIEVEMENTS else 100 * shares
    return {"achievements": achieved, "score": ops.lookup(np.float32(scores), (achieved * worth).sum())}


def reward(turn: Turn) -> None:
    """The points of new achievements, and a tenth of the change in health."""
    new = [now & ~before for now, before in zip(turn.achievements, turn.before.achievements, strict=True)]
    turn.reward = jnp.float32(_points(new)) + ops.rounded((turn.health - turn.before.health) * 0.1)


def _points(words: Sequence[Any]) -> Array:
    total = jnp.int32(0)
    for worth in np.unique(_POINTS):
        for word, tier in zip(words, ops.Bitboard.of(worth == _POINTS).words, strict=False):
            total += worth * jax.lax.population_count(word & tier).astype(jnp.int32)
    return total
