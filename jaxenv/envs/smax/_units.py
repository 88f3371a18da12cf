"""The kinds of unit, the armies that a scenario names, and where they start."""

import re
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import random
from jaxenv.ops import short_lookup

SIDE = 32  # of the square field
MOST_IN_A_TEAM = 64
STOP = 4  # the action. Four moves come before it, and the attacks after


class Stats(NamedTuple):
    speed: Array
    damage: Array
    reach: Array
    sight: Array
    radius: Array
    health: Array
    cooldown: Array


_KINDS = {
    "m": (3.15, 9, 5, 9, 0.375, 45, 0.61),  # marine
    "md": (2.25, 10, 6, 10, 0.5625, 125, 1.07),  # marauder
    "s": (4.13, 13, 6, 10, 0.625, 160, 1.87),  # stalker
    "z": (3.15, 8, 2, 9, 0.5, 150, 0.86),  # zealot
    "zg": (4.13, 5, 2, 8, 0.375, 35, 0.5),  # zergling
    "h": (3.15, 12, 5, 9, 0.625, 80, 0.59),  # hydralisk
}
KINDS = len(_KINDS)
STATS = Stats(*np.array(list(_KINDS.values()), np.float32).T)
_SQUAD = r"(\d{1,4})(md|zg|m|s|z|h)"


class SMAXState(NamedTuple):
    """The allies come first among the units, and then the enemies."""

    position: Array  # float32 (units, 2): x and y on a field of 32 by 32
    health: Array  # float32 (units,): 0 for the dead
    kind: Array  # int32 (units,): marine 0, marauder 1, stalker 2, zealot 3, zergling 4, hydralisk 5
    cooldown: Array  # float32 (units,): seconds until it can fire, which go on falling below 0
    action: Array  # int32 (units,): its last
    destination: Array  # float32 (enemies, 2): where a heuristic enemy heads while it sees no ally
    target: Array  # int32 (enemies,): whom it is attacking, as its action less 5; or -1


class Armies(NamedTuple):
    allies: int
    enemies: int
    kinds: tuple[int, ...] | None  # None where they and the positions are drawn, as in SMACv2

    @property
    def units(self) -> int:
        return self.allies + self.enemies


def stats_of(kind: Array) -> Stats:
    return Stats(*(short_lookup(list(column), kind) for column in STATS))


def armies_of(scenario: str) -> Armies:
    name = scenario.strip().lower()
    if drawn := re.fullmatch(r"smacv2_(\d+)_units", name):
        armies = Armies(int(drawn[1]), int(drawn[1]), None)
    elif re.fullmatch(f"({_SQUAD})+(_vs_({_SQUAD})+)?", name):
        ours, _, theirs = name.partition("_vs_")
        allies, enemies = _kinds_in(ours), _kinds_in(theirs or ours)
        armies = Armies(len(allies), len(enemies), (*allies, *enemies))
    else:
        raise ValueError(
            f"SMAX.scenario must be like '2s3z', '5m_vs_6m' or 'smacv2_5_units', got {scenario!r}. The units "
            "are m (marine), md (marauder), s (stalker), z (zealot), zg (zergling) and h (hydralisk)."
        )
    for team, count in (("allies", armies.allies), ("enemies", armies.enemies)):
        if not 1 <= count <= MOST_IN_A_TEAM:
            raise ValueError(
                f"SMAX.scenario {scenario!r} has {count} {team}; a team has 1 to {MOST_IN_A_TEAM}"
            )
    return armies


def _kinds_in(army: str) -> list[int]:
    return [list(_KINDS).index(kind) for count, kind in re.findall(_SQUAD, army) for _ in range(int(count))]


def deployed(key: Array, armies: Armies) -> tuple[Array, Array]:
    """The units' positions, before any overlap is undone, and their kinds."""
    scatter_key, shape_key, mirror_key, group_key, kind_key = random.split(key, 5)
    scatter = random.uniform(scatter_key, (armies.units, 2), minval=-2, maxval=2)
    is_ally = (np.arange(armies.units) < armies.allies)[:, None]
    if armies.kinds is not None:
        camps = SIDE * np.where(is_ally, [0.25, 0.5], [0.75, 0.5]).astype(np.float32)
        return scatter + camps, jnp.array(armies.kinds, jnp.int32)

    # Half the time the teams mirror each other. Otherwise one surrounds the other, in four groups.
    mirrors, allies_inside, *distances = random.uniform(shape_key, (6,))
    west = random.uniform(mirror_key, (armies.allies, 2)) * np.array([SIDE / 2, SIDE], np.float32)
    east = np.array([SIDE, 0], np.float32) + west * np.array([-1, 1], np.float32)
    group = random.randint(group_key, (armies.units, 1), 0, 4)
    to_corner = jnp.where(group & np.array([2, 1], np.int32) != 0, np.float32(SIDE / 2), -SIDE / 2)
    is_outside = is_ally != (allies_inside < 0.5)
    surrounding = SIDE / 2 + is_outside * short_lookup(distances, group) * to_corner + scatter
    kinds = random.randint(kind_key, (armies.allies,), 0, KINDS)
    return jnp.where(mirrors < 0.5, jnp.concatenate([west, east]), surrounding), jnp.tile(kinds, 2)
