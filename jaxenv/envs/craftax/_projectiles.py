"""Arrows and spells in flight."""

from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
from jax import Array

from jaxenv import ops

from ._cells import NOWHERE, SOLID, block_at, cell_at, heading, is_among, is_inside, written
from ._combat import hurt_player, strike
from ._movement import creatures, is_at, is_occupied
from ._names import Achievement, Action, Block, Element
from ._species import ARROW, FIREBALL, ICEBALL, PROJECTILE_DAMAGE, STRONG_ARROW, triple
from ._turn import Record, Turn, achieve, any_of, first_of

_SPELL_MANA = 2


def launch(
    slots: Sequence[Record], source: Record, way: tuple[Array, Array], kind: Any, wants: Array
) -> Array:
    """Fills the first free slot, and tells whether there was one."""
    chosen = first_of([wants & ~slot.is_alive for slot in slots])
    for slot, is_chosen in zip(slots, chosen, strict=True):
        slot.set_if(
            is_chosen, row=source.row, col=source.col, down=way[0], right=way[1], kind=kind, is_alive=True
        )
    return any_of(chosen)


def shoot_or_cast(turn: Turn) -> None:
    own = turn.inventory
    shoots = is_among(turn.action, [Action.SHOOT_ARROW]) & (own.bow > 0) & (own.arrows > 0)
    fire, ice = (
        is_among(turn.action, [action]) & is_learned & (turn.mana >= _SPELL_MANA)
        for action, is_learned in zip((Action.CAST_FIREBALL, Action.CAST_ICEBALL), turn.spells, strict=True)
    )
    kind = jnp.where(fire, FIREBALL, jnp.where(ice, ICEBALL, STRONG_ARROW))
    flies = launch(turn.player_projectiles, turn, heading(turn.direction), kind, shoots | fire | ice)
    own.add_if(flies & shoots, arrows=-1)
    turn.add_if(flies & ~shoots, mana=-_SPELL_MANA)
    achieve(turn, Achievement.FIRE_BOW, flies & shoots)
    achieve(turn, Achievement.CAST_FIREBALL, flies & fire)
    achieve(turn, Achievement.CAST_ICEBALL, flies & ice)


def look_ahead(projectiles: Sequence[Record], blocks: Array) -> None:
    for each in projectiles:
        each.block = block_at(blocks, each.row, each.col, each.down, each.right)


def move_mob_projectiles(turn: Turn) -> None:
    """They wreck tables and furnaces."""
    size, turn.wrecked = turn.rules.size, []
    for each in turn.mob_projectiles:
        row, col = each.row + each.down, each.col + each.right
        hits = is_at(turn, row, col)
        if not turn.rules.is_classic:  # the player may also have walked into it
            hits |= is_at(turn, each.row, each.col)
        hurt_player(turn, triple(PROJECTILE_DAMAGE, each.kind), each.is_alive & hits)
        is_wrecked = any_of([cell == row * size + col for cell in turn.wrecked])
        each.set_if(is_wrecked & is_inside(size, row, col), block=Block.PATH)
        is_stopped = _is_stopped(turn, each) | is_occupied(turn, row, col) | hits
        # Before the map's edge, the original wrecks what is at the opposite one.
        wrecks = (
            each.is_alive & is_among(each.block, [Block.TABLE, Block.FURNACE]) & (row < size) & (col < size)
        )
        turn.wrecked.append(jnp.where(wrecks, cell_at(size, row, col), NOWHERE))
        _fly(each, is_stopped)


def clear_wrecks(turn: Turn, blocks: Array) -> Array:
    return written(blocks, turn.wrecked, Block.PATH)


def move_player_projectiles(turn: Turn) -> None:
    """One strikes a creature that has walked into it, or else one in its way."""
    for each in turn.player_projectiles:
        is_met = any_of([other.is_alive & is_at(other, each.row, each.col) for other in creatures(turn)])
        row, col = each.row + jnp.where(is_met, 0, each.down), each.col + jnp.where(is_met, 0, each.right)
        has_struck = strike(turn, row, col, _damage(turn, each.kind), each.is_alive, can_eat=False)
        _fly(each, _is_stopped(turn, each) | has_struck)


def _damage(turn: Turn, kind: Array) -> list[Array]:
    physical, fire, ice = triple(PROJECTILE_DAMAGE, kind)
    is_arrow, is_spell = is_among(kind, [ARROW, STRONG_ARROW]), is_among(kind, [FIREBALL, ICEBALL])
    fire += jnp.where(is_arrow & (turn.bow_enchantment == int(Element.FIRE)), physical / 2, 0)
    ice += jnp.where(is_arrow & (turn.bow_enchantment == int(Element.ICE)), physical / 2, 0)
    skill = jnp.where(is_spell, 1 + 0.5 * jnp.float32(turn.intelligence - 1), 1)
    skill = jnp.where(is_arrow, 1 + ops.rounded(0.2 * jnp.float32(turn.dexterity - 1)), skill)
    return [part * skill for part in (physical, fire, ice)]


def _is_stopped(turn: Turn, projectile: Record) -> Array:
    row, col = projectile.row + projectile.down, projectile.col + projectile.right
    return ~is_inside(turn.rules.size, row, col) | is_among(projectile.block, SOLID)


def _fly(projectile: Record, is_stopped: Array) -> None:
    projectile.row += projectile.down
    projectile.col += projectile.right
    projectile.is_alive &= ~is_stopped
    del projectile.block
