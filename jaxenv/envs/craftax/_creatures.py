"""How creatures wander, chase, keep their distance and attack. They act one after another."""

from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from ._cells import cell_at, heading, read
from ._combat import hurt_player
from ._luck import coins, uniform
from ._movement import can_enter, creatures, vacate
from ._names import Achievement
from ._projectiles import launch
from ._species import MELEE, PASSIVE, RANGED, Species, crosses, triple
from ._survival import is_on_boss_floor
from ._turn import Record, Turn, achieve, pick


def choose_moves(turn: Turn) -> None:
    """Gives each creature the cell that it will try to move to, its `goal`."""
    for creature, word in zip(turn.melee, turn.luck.melee, strict=True):
        is_close = (_distance(turn, creature) < 10) | is_on_boss_floor(turn)
        chases = is_close & (uniform(word) < 0.75)
        _aim(turn, creature, *_either(chases, _towards(turn, creature, word), _at_random(word)))
    for creature, word in zip(turn.passive, turn.luck.passive, strict=True):
        _aim(turn, creature, *heading(1 + coins(word, 3)))  # half the time it stays
    for creature, word in zip(turn.ranged, turn.luck.ranged, strict=True):
        distance, (down, right) = _distance(turn, creature), _towards(turn, creature, word)
        is_far, is_too_close = distance >= (10 if turn.rules.is_classic else 6), distance <= 3
        on_purpose = _either(is_far, (down, right), (-down, -right))
        has_purpose = (is_far | is_too_close) & (uniform(word) > np.float32(0.85))
        _aim(turn, creature, *_either(has_purpose, on_purpose, _at_random(word)))


def look_at_goals(turn: Turn, blocks: Array) -> None:
    for creature in creatures(turn):
        creature.goal.block = read(blocks, creature.goal.cell)


def move_melee(turn: Turn) -> None:
    for creature in turn.melee:
        attacks = creature.is_alive & (creature.cooldown <= 0) & (_distance(turn, creature) == 1)
        damage = triple([each.damage for each in MELEE], creature.kind)
        achieve(turn, Achievement.WAKE_UP, attacks & turn.is_sleeping)
        hurt_player(turn, [jnp.where(turn.is_sleeping, 3.5 * part, part) for part in damage], attacks)
        creature.cooldown = jnp.where(attacks, 5, creature.cooldown - 1)
        _move(turn, creature, _can_move(turn, creature, MELEE) & ~attacks, is_on_boss_floor(turn))


def move_passive(turn: Turn) -> None:
    for creature in turn.passive:
        _move(turn, creature, _can_move(turn, creature, PASSIVE), np.False_)


def move_ranged(turn: Turn) -> None:
    for creature, word in zip(turn.ranged, turn.luck.ranged, strict=True):
        distance, can_move = _distance(turn, creature), _can_move(turn, creature, RANGED)
        wants_to_shoot = jnp.where(distance <= 3, ~can_move, distance <= 5)  # when cornered, or in range
        shoots = creature.is_alive & (creature.cooldown <= 0) & wants_to_shoot
        kind = pick([each.projectile for each in RANGED], creature.kind)
        launch(turn.mob_projectiles, creature, _towards(turn, creature, word), kind, shoots)
        creature.cooldown = jnp.where(shoots, 4, creature.cooldown - 1)
        _move(turn, creature, can_move & ~shoots, is_on_boss_floor(turn))


def _distance(turn: Turn, creature: Record) -> Array:
    return jnp.abs(turn.row - creature.row) + jnp.abs(turn.col - creature.col)


def _at_random(word: Array) -> tuple[Array, Array]:
    return heading(1 + coins(word, 2))


def _towards(turn: Turn, creature: Record, word: Array) -> tuple[Array, Array]:
    """A step along the longer way to the player. A coin breaks a tie."""
    down, right = turn.row - creature.row, turn.col - creature.col
    is_vertical = jnp.abs(down) + coins(word, 1, skip=2) > jnp.abs(right)
    return _either(is_vertical, (jnp.sign(down), 0), (0, jnp.sign(right)))


def _either(condition: Array, chosen: tuple[Any, Any], other: tuple[Any, Any]) -> tuple[Array, Array]:
    return jnp.where(condition, chosen[0], other[0]), jnp.where(condition, chosen[1], other[1])


def _aim(turn: Turn, creature: Record, down: Array, right: Array) -> None:
    cell = cell_at(turn.rules.size, creature.row + down, creature.col + right)
    creature.goal = Record(row=creature.row + down, col=creature.col + right, cell=cell)


def _can_move(turn: Turn, creature: Record, species: Sequence[Species]) -> Array:
    surfaces = (crosses(species, creature.kind, surface) for surface in ("ground", "water", "lava"))
    return can_enter(turn, creature.goal.row, creature.goal.col, creature.goal.block, *surfaces)


def _move(turn: Turn, creature: Record, moves: Array, always_stays: Any) -> None:
    """A creature that is far from the player leaves the game."""
    vacate(turn, creature.row, creature.col, creature.is_alive)
    creature.is_alive &= always_stays | (_distance(turn, creature) < turn.rules.despawn_distance)
    creature.set_if(moves, row=creature.goal.row, col=creature.goal.col)
    creature.set_if(creature.is_alive, is_in_the_way=True)
    del creature.goal
