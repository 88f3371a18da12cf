"""Blows and wounds, for the player and for creatures, and the necromancer."""

from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import ops

from ._cells import is_among
from ._movement import creatures, is_at, vacate
from ._names import BOSS_FLOOR, Achievement, Action, Block, Element
from ._species import CLASSES, triple
from ._survival import eat, is_on_boss_floor
from ._turn import Turn, achieve, any_of, first_of, pick

WAVE_STEPS = 7  # for which monsters come after each blow to the necromancer
_SWORD_DAMAGE = 1, 2, 3, 5, 8


def attack(turn: Turn) -> None:
    """DO strikes the creature ahead, if there is one."""
    is_doing = is_among(turn.action, [Action.DO])
    damage = _classic_blow(turn) if turn.rules.is_classic else _blow(turn)
    turn.has_struck = strike(turn, turn.ahead.row, turn.ahead.col, damage, is_doing, can_eat=True)
    if turn.rules.is_classic:  # a bug of the original: DO brings back every creature that left unharmed
        for creature in creatures(turn):
            creature.set_if(is_doing, is_alive=creature.health > 0)


def _classic_blow(turn: Turn) -> list[Any]:
    """Another bug: a second sword of a kind doubles the damage."""
    own = turn.inventory
    best = jnp.maximum(
        jnp.maximum(1, 2 * own.wood_sword), jnp.maximum(3 * own.stone_sword, 5 * own.iron_sword)
    )
    return [jnp.float32(best), 0, 0]


def _blow(turn: Turn) -> list[Any]:
    base = jnp.float32(pick(_SWORD_DAMAGE, turn.inventory.sword))
    magic = base / 2 * (1 + ops.rounded(0.05 * jnp.float32(turn.intelligence - 1)))
    fire, ice = (
        jnp.where(turn.sword_enchantment == int(each), magic, 0) for each in (Element.FIRE, Element.ICE)
    )
    return [base * (1 + 0.25 * jnp.float32(turn.strength - 1)), fire, ice]


def strike(
    turn: Turn, row: Array, col: Array, damage: Sequence[Any], condition: Array, can_eat: bool
) -> Array:
    """Wounds the first living creature of each class in a cell, and tells whether there was one."""
    all_hits: list[Array] = []
    all_kills: list[Array] = []
    for name, species in CLASSES.items():
        slots = getattr(turn, name)
        hits = first_of([condition & each.is_alive & is_at(each, row, col) for each in slots])
        kind = slots[0].kind
        for creature, is_hit in zip(slots[1:], hits[1:], strict=True):
            kind = kind if isinstance(kind, int) else jnp.where(is_hit, creature.kind, kind)
        wound = _after(damage, triple([each.defence for each in species], kind))
        kills = []
        for creature, is_hit in zip(slots, hits, strict=True):
            creature.add_if(is_hit, health=-wound)
            kills.append(is_hit & (creature.health <= 0))
            creature.is_alive &= ~kills[-1]
        has_killed = any_of(kills)
        if name != "passive" or can_eat:
            achieve(turn, pick([each.achievement for each in species], kind), has_killed)
        if name == "passive" and can_eat:
            eat(turn, 6, has_killed)
        if name != "passive" and not turn.rules.is_classic:
            turn.add_if(has_killed, monsters_killed=1)
        all_hits, all_kills = all_hits + hits, all_kills + kills
    vacate(turn, row, col, any_of(all_kills))
    return any_of(all_hits)


def hurt_player(turn: Turn, damage: Sequence[Any], condition: Array) -> None:
    """A wound wakes the player."""
    defence: list[Any] = [
        sum(ops.rounded(jnp.float32(piece) * 0.1) for piece in turn.inventory.armour),
        *(
            sum(jnp.where(each == int(element), np.float32(0.2), 0) for each in turn.armour_enchantments)
            for element in (Element.FIRE, Element.ICE)
        ),
    ]
    damage = [jnp.where(is_on_boss_floor(turn), 1.5 * part, part) for part in damage]
    turn.set_if(condition, health=turn.health - _after(damage, defence), is_sleeping=False, is_resting=False)


def _after(damage: Sequence[Any], defence: Sequence[Any]) -> Array:
    # Rounded, since whether a wound kills can hang on the last bit.
    pairs = zip(damage, defence, strict=True)
    physical, fire, ice = (ops.rounded(jnp.float32((1 - shield) * part)) for part, shield in pairs)
    return physical + fire + ice


def can_hurt_boss(turn: Turn) -> Array:
    """No monster may be left, or still to come."""
    return ~any_of([each.is_alive for each in (*turn.melee, *turn.ranged)]) & (turn.boss_wave <= 0)


def fight_boss(turn: Turn) -> None:
    is_struck = is_among(turn.action, [Action.DO]) & is_among(turn.ahead.block, [Block.NECROMANCER])
    is_hurt = is_struck & is_on_boss_floor(turn) & can_hurt_boss(turn)
    turn.set_if(is_hurt, boss_progress=turn.boss_progress + 1, boss_wave=WAVE_STEPS)
    achieve(turn, Achievement.DAMAGE_NECROMANCER, is_hurt & turn.ahead.is_inside & ~turn.has_struck)
    achieve(turn, Achievement.DEFEAT_NECROMANCER, has_beaten_boss(turn))
    turn.add_if(is_on_boss_floor(turn), boss_wave=-1)


def has_beaten_boss(player: Any) -> Array:
    return player.boss_progress >= BOSS_FLOOR  # a blow for each floor above
