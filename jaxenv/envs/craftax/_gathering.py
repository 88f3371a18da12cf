"""What DO does to the block ahead: mining, drinking, eating and opening chests."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from ._cells import is_among
from ._luck import below, coins, uniform, weighted
from ._names import Achievement, Action, Block
from ._survival import eat, most_food
from ._turn import Turn, achieve


class Yield(NamedTuple):
    thing: str | None
    pickaxe: int  # the least that mines it: none 0, wood 1, stone 2, iron 3, diamond 4
    leaves: Block = Block.PATH


_CLASSIC_YIELDS = {
    Block.TREE: Yield("wood", 0, Block.GRASS),
    Block.STONE: Yield("stone", 1),
    Block.COAL: Yield("coal", 1),
    Block.IRON: Yield("iron", 2),
    Block.DIAMOND: Yield("diamond", 3),
}
_YIELDS = _CLASSIC_YIELDS | {
    Block.FIRE_TREE: Yield("wood", 0, Block.FIRE_GRASS),
    Block.ICE_SHRUB: Yield("wood", 0, Block.ICE_GRASS),
    Block.STALAGMITE: Yield("stone", 1),
    Block.SAPPHIRE: Yield("sapphire", 4),
    Block.RUBY: Yield("ruby", 4),
    Block.TABLE: Yield(None, 0),
    Block.FURNACE: Yield(None, 0),
    Block.CHEST: Yield(None, 0),
}
_ORES = {"coal": 0.3, "iron": 0.3, "diamond": 0.15, "sapphire": 0.125, "ruby": 0.125}  # in a chest
_TOOL_LEVELS = 0.4, 0.3, 0.2, 0.1
_BOW_FLOOR, _BOOK_FLOORS = 1, (3, 4)


def gather(turn: Turn) -> None:
    turn.ahead.becomes = turn.ahead.block
    for block, (thing, pickaxe, leaves) in (_CLASSIC_YIELDS if turn.rules.is_classic else _YIELDS).items():
        mines = _works_on(turn, block) & _has_pickaxe(turn, pickaxe)
        turn.ahead.set_if(mines, becomes=leaves)
        if thing:
            _collect(turn, thing, mines)
    _collect(turn, "sapling", _works_on(turn, Block.GRASS) & (uniform(turn.luck.action) < np.float32(0.1)))

    drinks = _works_on(turn, Block.WATER, Block.FOUNTAIN)
    turn.set_if(drinks, drink=jnp.minimum(turn.drink + 1, most_food(turn)), thirst=0)
    achieve(turn, Achievement.COLLECT_DRINK, drinks)

    turn.has_harvested = _works_on(turn, Block.RIPE_PLANT)
    turn.ahead.set_if(turn.has_harvested, becomes=Block.PLANT)
    eat(turn, 4, turn.has_harvested)
    achieve(turn, Achievement.EAT_PLANT, turn.has_harvested)


def open_chest(turn: Turn) -> None:
    own, opens = turn.inventory, _works_on(turn, Block.CHEST)
    torches, ore, ore_kind, ore_amount, potion, colour, arrows, tool, level = turn.luck.loot

    def finds(word: Array, chance: float) -> Array:
        return opens & (uniform(word) < np.float32(chance))

    own.add_if(finds(torches, 0.6), torches=4 + coins(torches, 2))
    amounts = {"coal": 1 + below(ore_amount, 3), "iron": 1 + coins(ore_amount, 1)}
    has_ore, kind = finds(ore, 0.6), weighted(ore_kind, list(_ORES.values()))
    for index, name in enumerate(_ORES):
        own.add_if(has_ore & (kind == index), **{name: amounts.get(name, 1)})
    has_potions, chosen = finds(potion, 0.5), below(colour, len(own.potions))
    for index in range(len(own.potions)):
        own.potions[index] += jnp.where(has_potions & (chosen == index), 1 + coins(potion, 1), 0)
    own.add_if(finds(arrows, 0.25), arrows=1 + coins(arrows, 2))
    found = jnp.where(finds(tool, 0.2), 1 + weighted(level, _TOOL_LEVELS), 0)
    own.set_if(coins(tool, 1) == 0, pickaxe=jnp.maximum(own.pickaxe, found))
    own.set_if(coins(tool, 1) == 1, sword=jnp.maximum(own.sword, found))

    is_first = opens & ~turn.has_opened_chest
    own.set_if(is_first & (turn.floor == _BOW_FLOOR), bow=1)
    own.add_if(is_first & is_among(turn.floor, _BOOK_FLOORS), books=1)
    turn.has_opened_chest |= is_among(turn.action, [Action.DO]) & is_among(turn.ahead.block, [Block.CHEST])
    achieve(turn, Achievement.OPEN_CHEST, opens)


def _works_on(turn: Turn, *blocks: Block) -> Array:
    is_free_to = is_among(turn.action, [Action.DO]) & turn.ahead.is_inside & ~turn.has_struck
    return is_free_to & is_among(turn.ahead.block, blocks)


def _has_pickaxe(turn: Turn, level: int) -> Any:
    own = turn.inventory
    if turn.rules.is_classic:  # where a better one does not stand in for a worse
        return (1, own.wood_pickaxe, own.stone_pickaxe, own.iron_pickaxe)[level] > 0
    return own.pickaxe >= level


def _collect(turn: Turn, thing: str, condition: Array) -> None:
    turn.inventory.add_if(condition, **{thing: 1})
    achieve(turn, Achievement[f"COLLECT_{thing.upper()}"], condition)
