"""The creatures and projectiles. A creature's `kind` is its place in its list; Classic has the first of each.

Damage and defence are (physical, fire, ice).
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ._cells import is_among
from ._names import Achievement
from ._turn import pick

Triple = tuple[float, float, float]

ARROW, DAGGER, FIREBALL, ICEBALL, STRONG_ARROW, SLIMEBALL, STRONG_FIREBALL, STRONG_ICEBALL = range(8)
PROJECTILE_DAMAGE = (2, 0, 0), (4, 0, 0), (0, 3, 0), (0, 0, 3), (5, 0, 0), (4, 3, 3), (3, 5, 0), (4, 0, 5)


class Species(NamedTuple):
    achievement: Achievement
    health: float
    damage: Triple = (0, 0, 0)
    projectile: int = ARROW
    defence: Triple = (0, 0, 0)
    crosses: str = "ground"


_FLIES = "ground water lava"
_FIERY, _FROSTY = (0.9, 1, 0), (0.9, 0, 1)

PASSIVE = (
    Species(Achievement.EAT_COW, 3),
    Species(Achievement.EAT_BAT, 4, crosses=_FLIES),
    Species(Achievement.EAT_SNAIL, 6),
)
MELEE = (
    Species(Achievement.DEFEAT_ZOMBIE, 5, damage=(2, 0, 0)),
    Species(Achievement.DEFEAT_GNOME_WARRIOR, 7, damage=(4, 0, 0)),
    Species(Achievement.DEFEAT_ORC_SOLIDER, 9, damage=(3, 0, 0)),
    Species(Achievement.DEFEAT_LIZARD, 11, damage=(5, 0, 0), crosses="ground water"),
    Species(Achievement.DEFEAT_KNIGHT, 12, damage=(6, 0, 0), defence=(0.5, 0, 0)),
    Species(Achievement.DEFEAT_TROLL, 20, damage=(6, 1, 1), defence=(0.2, 0, 0)),
    Species(Achievement.DEFEAT_PIGMAN, 20, damage=(3, 5, 0), defence=_FIERY),
    Species(Achievement.DEFEAT_FROST_TROLL, 24, damage=(4, 0, 5), defence=_FROSTY),
)
RANGED = (
    Species(Achievement.DEFEAT_SKELETON, 3),
    Species(Achievement.DEFEAT_GNOME_ARCHER, 5),
    Species(Achievement.DEFEAT_ORC_MAGE, 6, projectile=FIREBALL),
    Species(Achievement.DEFEAT_KOBOLD, 8, projectile=DAGGER),
    Species(Achievement.DEFEAT_ARCHER, 12, projectile=STRONG_ARROW, defence=(0.5, 0, 0)),
    Species(Achievement.DEFEAT_DEEP_THING, 4, projectile=SLIMEBALL, crosses="water"),
    Species(
        Achievement.DEFEAT_FIRE_ELEMENTAL, 14, projectile=STRONG_FIREBALL, defence=_FIERY, crosses=_FLIES
    ),
    Species(Achievement.DEFEAT_ICE_ELEMENTAL, 16, projectile=STRONG_ICEBALL, defence=_FROSTY, crosses=_FLIES),
)
CLASSES = {"melee": MELEE, "passive": PASSIVE, "ranged": RANGED}

# By floor.
PASSIVE_KINDS = 0, 2, 1, 2, 2, 1, 1, 1, 0
MONSTER_KINDS = 0, 2, 1, 3, 4, 5, 6, 7, 0


def triple(table: Sequence[Triple], kind: Any) -> list[Any]:
    return [pick([np.float32(each[element]) for each in table], kind) for element in range(3)]


def crosses(species: Sequence[Species], kind: Any, surface: str) -> Any:
    return is_among(kind, [index for index, each in enumerate(species) if surface in each.crosses])
