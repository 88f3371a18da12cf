"""New creatures, which appear in a free slot and a random cell at the right distance from the player."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import ops

from ._cells import NOWHERE, finished, is_among
from ._luck import uniform
from ._movement import creatures, is_in_the_way
from ._names import KILLS_TO_CLEAR, Block
from ._species import CLASSES, MONSTER_KINDS, PASSIVE_KINDS, RANGED, crosses
from ._state import Creatures, Projectiles
from ._survival import is_on_boss_floor
from ._turn import Turn, all_of, any_of, first_of, pick

_ORDER = "passive", "melee", "ranged"
_PASSIVE, _MELEE, _RANGED = range(3)
_GROUND = Block.GRASS, Block.PATH, Block.FIRE_GRASS, Block.ICE_GRASS
_GRAVES = Block.GRAVE, Block.GRAVE2, Block.GRAVE3
_ICE_FLOOR = 7


def no_creatures(slots: int, health: Any, is_classic: bool, attacks: bool = True) -> Creatures:
    zeros, falses = jnp.zeros(slots, jnp.int32), jnp.zeros(slots, bool)
    own = (None, falses) if is_classic else (zeros, None)
    return Creatures(
        zeros, zeros, jnp.full(slots, health, jnp.float32), falses, zeros if attacks else None, *own
    )


def no_projectiles(slots: int, is_classic: bool) -> Projectiles:
    zeros = jnp.zeros(slots, jnp.int32)
    return Projectiles(
        zeros, zeros, zeros + 1, zeros + 1, jnp.zeros(slots, bool), None if is_classic else zeros
    )


def set_chances(turn: Turn) -> None:
    """The full game's chances, kinds and healths of a passive, a melee and a ranged creature."""
    is_boss = is_on_boss_floor(turn)
    # The necromancer's waves are the monsters of each floor in turn.
    monster = pick(MONSTER_KINDS, jnp.where(is_boss, turn.boss_progress, turn.floor))
    turn.new_kinds = [pick(PASSIVE_KINDS, turn.floor), monster, monster]
    turn.new_healths = [
        pick([np.float32(each.health) for each in CLASSES[name]], kind)
        for name, kind in zip(_ORDER, turn.new_kinds, strict=True)
    ]
    rate = jnp.where(turn.monsters_killed < KILLS_TO_CLEAR, 3, 1)
    rate *= jnp.where(is_boss, 1000 * (turn.boss_wave > 0), 1)
    melee = jnp.where(turn.floor == 0, 0.02 + 0.1 * (1 - turn.daylight) ** 2, 0.06)
    passive = jnp.where(is_boss | (turn.floor == _ICE_FLOOR), 0, np.float32(0.1))
    turn.spawn_chances = [passive, melee * jnp.float32(rate), 0.05 * jnp.float32(rate)]


def roll(turn: Turn) -> None:
    """Which classes get a new creature, if there is a cell for it."""
    turn.spawns = [
        (uniform(word) < chance) & ~all_of([each.is_alive for each in getattr(turn, name)])
        for name, word, chance in zip(_ORDER, turn.luck.spawn_chances, turn.spawn_chances, strict=True)
    ]
    turn.taken = [
        jnp.where(is_in_the_way(each), each.row * turn.rules.size + each.col, NOWHERE)
        for each in creatures(turn)
    ]


def find_cells(turn: Turn, blocks: Array) -> None:
    """Few lanes spawn anything in a step, and only those search the cells in reach, a class at a time."""
    wishes, found = jnp.stack(turn.spawns), jnp.full(len(_ORDER), NOWHERE, jnp.int32)
    classes, words = np.arange(len(_ORDER), dtype=np.int32), jnp.stack(turn.luck.spawn_places)

    def serve_the_next(progress: tuple[Array, Array], lanes: int) -> tuple[Array, Array]:
        wishes, found = progress
        first = jnp.int32(jnp.where(wishes[_PASSIVE], _PASSIVE, jnp.where(wishes[_MELEE], _MELEE, _RANGED)))

        def search() -> Array:
            return _search(turn, blocks, first, [*turn.taken, *found[:2]], ops.lookup(words, first))

        cell = ops.select_computed(any_of(list(wishes)), search, jnp.int32(NOWHERE), lanes)
        return wishes & (classes != first), jnp.where(wishes & (classes == first), cell, found)

    progress = serve_the_next((wishes, found), 64)  # a second and a third wish are rarer still
    _, found = jax.lax.fori_loop(0, 2, lambda _, progress: serve_the_next(progress, 8), progress)
    turn.new_cells = list(jnp.unstack(found))


def _search(turn: Turn, blocks: Array, which: Array, taken: list[Array], word: Array) -> Array:
    """A free cell for the class `which`, in a window of the map that holds all within reach."""
    size, reach = turn.rules.size, turn.rules.despawn_distance
    side = min(2 * reach - 1, size)
    width = min(-(-side // 16) * 16, size)  # whole vectors
    top = jnp.clip(turn.row - reach + 1, 0, size - side)
    left = jnp.clip(turn.col - reach + 1, 0, size - width)
    window = finished(jax.lax.dynamic_slice(blocks, (top, left), (side, width), allow_negative_indices=False))
    rows, cols = top + np.arange(side, dtype=np.int32)[:, None], left + np.arange(width, dtype=np.int32)
    habitat = _classic_habitat if turn.rules.is_classic else _habitat
    suits = habitat(turn, which, window, rows - turn.row, cols - turn.col)
    row, col, exists = ops.true_cell(suits & ~any_of([rows * size + cols == cell for cell in taken]), word)
    return jnp.where(exists, (top + row) * size + left + col, NOWHERE)


def _classic_habitat(turn: Turn, which: Array, blocks: Array, down: Array, right: Array) -> Array:
    distance = jnp.abs(down) + jnp.abs(right)
    is_in_range = (distance > _nearest(which)) & (distance < turn.rules.despawn_distance)
    on_grass = is_among(blocks, [Block.GRASS]) & (which != _RANGED)
    on_a_path = is_among(blocks, [Block.PATH]) & (which != _PASSIVE)
    return is_in_range & (on_grass | on_a_path)


def _habitat(turn: Turn, which: Array, blocks: Array, down: Array, right: Array) -> Array:
    square = down**2 + right**2
    swims = (which == _RANGED) & ~crosses(RANGED, turn.new_kinds[_RANGED], "ground")
    is_at_home = jnp.where(swims, is_among(blocks, [Block.WATER]), is_among(blocks, _GROUND))
    in_a_grave = is_among(blocks, _GRAVES) & (square <= 6**2)
    suits = jnp.where(is_on_boss_floor(turn), in_a_grave, is_at_home & (square > _nearest(which) ** 2))
    return suits & (square < turn.rules.despawn_distance**2)


def _nearest(which: Array) -> Array:
    """The distance beyond which it appears."""
    return jnp.where(which == _PASSIVE, 3, 9)


def spawn(turn: Turn) -> None:
    for index, (name, cell) in enumerate(zip(_ORDER, turn.new_cells, strict=True)):
        slots = getattr(turn, name)
        chosen = first_of([~each.is_alive for each in slots])
        chosen[0] |= ~any_of(chosen)
        row, col = jnp.divmod(cell.astype(jnp.uint32), np.uint32(turn.rules.size))
        for slot, is_chosen in zip(slots, chosen, strict=True):
            place = {"row": jnp.int32(row), "col": jnp.int32(col)}
            slot.set_if(is_chosen & (cell != NOWHERE), **place, health=turn.new_healths[index], is_alive=True)
            # As in the original, these two hold for the slot even if nothing appears in it.
            if turn.rules.is_classic:
                slot.is_in_the_way |= is_chosen & slot.is_alive
            else:
                slot.set_if(is_chosen, kind=turn.new_kinds[index])
