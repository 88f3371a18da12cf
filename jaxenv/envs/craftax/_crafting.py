"""Making tools, weapons and armour, and placing things."""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ._cells import SOLID, is_among
from ._names import Achievement, Action, Block, Item
from ._turn import Turn, achieve, all_of, any_of, first_of

_TOOL_COSTS = {
    "wood": {"wood": 1},
    "stone": {"wood": 1, "stone": 1},
    "iron": {"wood": 1, "stone": 1, "coal": 1, "iron": 1},
}
_DIAMONDS = {"pickaxe": 3, "sword": 2}
_ARMOUR_COSTS = {"iron": {"iron": 3, "coal": 3}, "diamond": {"diamond": 3}}
_SUPPLIES = (
    (Action.MAKE_ARROW, {"wood": 1, "stone": 1}, "arrows", 2),
    (Action.MAKE_TORCH, {"wood": 1, "coal": 1}, "torches", 4),
)
_TORCH_GROUND = Block.GRASS, Block.SAND, Block.PATH, Block.FIRE_GRASS, Block.ICE_GRASS
MOST_HELD, CLASSIC_MOST_HELD = 99, 9
BEST_HELD = {"pickaxe": 4, "sword": 4, "bow": 1, "armour": 2}  # these are levels, and not counts


def craft_classic(turn: Turn) -> None:
    for material, cost in _TOOL_COSTS.items():
        for name in (f"{material}_pickaxe", f"{material}_sword"):
            makes = _pay(turn, Action[f"MAKE_{name.upper()}"], cost, _is_at_workshop(turn, cost))
            turn.inventory.add_if(makes, **{name: 1})
            achieve(turn, Achievement[f"MAKE_{name.upper()}"], makes)


def craft(turn: Turn) -> None:
    own = turn.inventory
    for tool, diamonds in _DIAMONDS.items():
        costs = _TOOL_COSTS | {"diamond": {"wood": 1, "diamond": diamonds}}
        for level, (material, cost) in enumerate(costs.items(), 1):
            can_make = _is_at_workshop(turn, cost) & (getattr(own, tool) < level)
            own.set_if(_pay(turn, Action[f"MAKE_{material}_{tool}".upper()], cost, can_make), **{tool: level})
    for level, (material, cost) in enumerate(_ARMOUR_COSTS.items(), 1):
        name, worse = f"MAKE_{material.upper()}_ARMOUR", first_of([piece < level for piece in own.armour])
        makes = _pay(turn, Action[name], cost, _is_at_workshop(turn, cost) & any_of(worse))
        own.armour = [
            jnp.where(makes & is_it, level, piece) for piece, is_it in zip(own.armour, worse, strict=True)
        ]
        achieve(turn, Achievement[name], makes)
    for action, cost, name, amount in _SUPPLIES:
        own.add_if(
            _pay(turn, action, cost, turn.is_at_table & (getattr(own, name) < MOST_HELD)), **{name: amount}
        )


def place(turn: Turn) -> None:
    ahead, is_classic = turn.ahead, turn.rules.is_classic
    is_clear = ahead.is_inside & ~ahead.is_occupied
    is_bare = is_clear if is_classic else is_clear & is_among(turn.item_ahead, [Item.NONE])
    is_water = is_among(ahead.block, [Block.WATER])
    has_room = is_bare & ~is_among(ahead.block, (*SOLID, Block.WATER) if is_classic else SOLID)

    def put(name: str, cost: Mapping[str, int], can_place: Array) -> Array:
        places = _pay(turn, Action[f"PLACE_{name}"], cost, can_place)
        achieve(turn, Achievement[f"PLACE_{name}"], places)
        return places

    ahead.set_if(put("TABLE", {"wood": 2}, has_room), becomes=Block.TABLE)
    ahead.set_if(put("FURNACE", {"stone": 1}, has_room), becomes=Block.FURNACE)
    ahead.set_if(put("STONE", {"stone": 1}, has_room | is_clear & is_water), becomes=Block.STONE)
    turn.has_planted = put("PLANT", {"sapling": 1}, is_bare & is_among(ahead.block, [Block.GRASS]))
    ahead.set_if(turn.has_planted, becomes=Block.PLANT)
    if not is_classic:
        turn.has_placed_torch = put("TORCH", {"torches": 1}, is_bare & is_among(ahead.block, _TORCH_GROUND))


def drop_excess(turn: Turn) -> None:
    most = CLASSIC_MOST_HELD if turn.rules.is_classic else MOST_HELD
    turn.inventory = jax.tree.map(lambda count: jnp.minimum(count, most), turn.inventory)


def credit_possessions(turn: Turn) -> None:
    """In the full game, what is found in a chest counts as mined or made."""
    own = turn.inventory
    for name in ("wood", "stone", "coal", "iron", "diamond", "ruby", "sapphire", "sapling"):
        achieve(turn, Achievement[f"COLLECT_{name.upper()}"], getattr(own, name) > 0)
    achieve(turn, Achievement.FIND_BOW, own.bow > 0)
    achieve(turn, Achievement.MAKE_ARROW, own.arrows > 0)
    achieve(turn, Achievement.MAKE_TORCH, own.torches > 0)
    for tool in _DIAMONDS:
        for level, material in enumerate((*_TOOL_COSTS, "diamond"), 1):
            achieve(turn, Achievement[f"MAKE_{material}_{tool}".upper()], getattr(own, tool) >= level)


def _is_at_workshop(turn: Turn, cost: Mapping[str, int]) -> Any:
    return turn.is_at_table & (turn.is_at_furnace if "iron" in cost else np.True_)


def _pay(turn: Turn, action: Action, cost: Mapping[str, int], is_possible: Array) -> Array:
    """Takes `cost` from the inventory if the player chose `action` and can afford it, and tells whether."""
    can_afford = all_of([getattr(turn.inventory, name) >= amount for name, amount in cost.items()])
    pays = is_among(turn.action, [action]) & is_possible & can_afford
    turn.inventory.add_if(pays, **{name: -amount for name, amount in cost.items()})
    return pays
