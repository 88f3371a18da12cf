"""The nine floors, their ladders and their light. A floor is generated when the player first comes down."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import ops, random

from . import _dungeons, _terrain
from ._cells import block_at, is_among, written
from ._names import BOSS_FLOOR, KILLS_TO_CLEAR, Achievement, Action, Block, Item
from ._spawning import no_creatures, no_projectiles
from ._state import CraftaxState, Floor
from ._terrain import Terrain, any_cell
from ._turn import Rules, Turn, achieve, any_of, pick

_IN_ROOMS = Terrain(ladder_items=(Item.LADDER_DOWN, Item.LADDER_UP))
# Below the overworld: what the first visit achieves, the terrain, and any rooms in its place.
_LOWER_FLOORS = (
    (Achievement.ENTER_DUNGEON, _IN_ROOMS, _dungeons.DUNGEON),
    (Achievement.ENTER_GNOMISH_MINES, _terrain.GNOMISH_MINES, None),
    (Achievement.ENTER_SEWERS, _IN_ROOMS, _dungeons.SEWERS),
    (Achievement.ENTER_VAULT, _IN_ROOMS, _dungeons.VAULT),
    (Achievement.ENTER_TROLL_MINES, _terrain.TROLL_MINES, None),
    (Achievement.ENTER_FIRE_REALM, _terrain.FIRE_REALM, None),
    (Achievement.ENTER_ICE_REALM, _terrain.ICE_REALM, None),
    (Achievement.ENTER_GRAVEYARD, _terrain.GRAVEYARD, None),
)
_ITEM_BIT, _LIGHT_BIT = 6, 8  # in a stored cell
_KEPT = Floor._fields[1:]  # as they are


def overworld(key: Array, size: int, angles: Sequence[Any], has_diamond: bool) -> dict[str, Any]:
    """Its `map`, `items`, `is_lit` and `ladders`."""
    blocks, _ = _terrain.landscape(key, _terrain.OVERWORLD, size, angles, has_diamond)
    down = any_cell(random.fold_in(key, 3), blocks == np.uint8(_terrain.OVERWORLD.under_ladder))
    items = written(jnp.zeros_like(blocks), down, Item.LADDER_DOWN)
    return {
        "map": blocks,
        "items": items,
        "is_lit": jnp.ones((size, size), bool),
        "ladders": jnp.stack([down] * 2),
    }


def lower_floor(seed: Array, floor: Array, size: int, angles: Sequence[Any]) -> dict[str, Array]:
    key = random.fold_in(jax.random.wrap_key_data(seed, impl="threefry2x32"), floor)
    plans = [
        (_padded(terrain), rooms or _dungeons.DUNGEON, bool(rooms)) for _, terrain, rooms in _LOWER_FLOORS
    ]
    terrain, furnishing, room_flag = _one_of(plans, jnp.maximum(floor - 1, 0))
    has_rooms = room_flag != 0
    land, is_molten = _terrain.landscape(key, terrain, size, angles, has_diamond=False)
    rooms, has_torch = _dungeons.dungeon(random.fold_in(key, 5), furnishing, size)
    blocks = ops.computed_once(jnp.where(has_rooms, rooms, land))

    keys = random.split(random.fold_in(key, 3))
    ladders = jax.vmap(any_cell, (0, None))(keys, blocks == jnp.uint8(terrain.under_ladder))
    items = jnp.uint8(has_rooms & has_torch)
    for cell, item in zip(ladders, terrain.ladder_items, strict=True):
        items = written(items, cell, item)

    # Near the top or the left edge, the original puts the light of the ladder up at the opposite one.
    lamp = [jnp.where(at < 4, size - 5, jnp.minimum(at, size - 5)) for at in jnp.divmod(ladders[1], size)]
    glows = jnp.pad(ops.computed_once(is_molten & (terrain.lava == int(Block.LAVA))), 1)
    by_lava = ops.union(glows[row : row + size, col : col + size] for row, col in np.ndindex(3, 3))
    is_lit = (terrain.is_lit != 0) | _torchlight(size, *lamp) | by_lava
    return {"map": blocks, "items": items, "is_lit": is_lit, "ladders": ladders}


def unvisited(
    passive: int, melee: int, ranged: int, mob_projectiles: int, player_projectiles: int
) -> dict[str, Any]:
    """The other fields of a new floor, with these numbers of slots."""
    return {
        "monsters_killed": jnp.int32(0),
        "has_opened_chest": jnp.bool_(False),
        "melee": no_creatures(melee, 1, is_classic=False),
        "passive": no_creatures(passive, 1, is_classic=False, attacks=False),
        "ranged": no_creatures(ranged, 1, is_classic=False),
        "mob_projectiles": no_projectiles(mob_projectiles, is_classic=False),
        "player_projectiles": no_projectiles(player_projectiles, is_classic=False),
    }


def stored(fields: dict[str, Any]) -> Floor:
    """A floor, from those fields of a state."""
    items, light = jnp.uint16(fields["items"]) << _ITEM_BIT, jnp.uint16(fields["is_lit"]) << _LIGHT_BIT
    return Floor(fields["map"] | items | light, *(fields[name] for name in _KEPT))


def restored(floor: Floor) -> dict[str, Any]:
    blocks, items = floor.cells % 2**_ITEM_BIT, floor.cells % 2**_LIGHT_BIT >> _ITEM_BIT
    grids = {
        "map": blocks.astype(np.uint8),
        "items": items.astype(np.uint8),
        "is_lit": floor.cells >> _LIGHT_BIT > 0,
    }
    return grids | {name: getattr(floor, name) for name in _KEPT}


def climb(state: CraftaxState, action: Array, rules: Rules, angles: Sequence[Any]) -> CraftaxState:
    """Few lanes change floor in a step, and only those touch the stored floors."""
    item = block_at(state.items, state.row, state.col)
    is_open = is_among(item, [Item.LADDER_DOWN]) & (state.monsters_killed >= KILLS_TO_CLEAR)
    descends = is_among(action, [Action.DESCEND]) & (is_open | rules.god_mode) & (state.floor < BOSS_FLOOR)
    can_ascend = is_among(item, [Item.LADDER_UP]) | rules.god_mode
    way = jnp.int32(descends) - (is_among(action, [Action.ASCEND]) & can_ascend & (state.floor > 0))
    way = ops.computed_once(way)
    names = "map", "items", "is_lit", *_KEPT, "floors", "floor", "deepest_floor", "row", "col"
    here = {name: getattr(state, name) for name in names}

    def there() -> dict[str, Any]:
        floor = jnp.clip(state.floor + way, 0, BOSS_FLOOR)
        arrival = restored(jax.tree.map(lambda each: ops.lookup(each, floor), state.floors))
        new = lower_floor(state.seed, floor, rules.size, angles)
        arrival |= ops.select(floor > state.deepest_floor, new, {name: arrival[name] for name in new})
        row, col = jnp.divmod(jnp.where(way > 0, arrival["ladders"][1], arrival["ladders"][0]), rules.size)
        floors = jax.tree.map(lambda each, left: each.at[state.floor].set(left), state.floors, stored(here))
        deepest_floor = jnp.maximum(state.deepest_floor, floor)
        return arrival | {
            "floors": floors,
            "floor": floor,
            "deepest_floor": deepest_floor,
            "row": row,
            "col": col,
        }

    return state._replace(**ops.select_computed(way != 0, there, here, on_accelerators="rare"))


def arrive(turn: Turn) -> None:
    """Each new floor earns a point of experience."""
    before = list(turn.achievements)
    achieve(turn, pick([achievement for achievement, *_ in _LOWER_FLOORS], turn.floor - 1), turn.floor > 0)
    turn.add_if(any_of([old != new for old, new in zip(before, turn.achievements, strict=True)]), xp=1)


def with_torch(state: CraftaxState, turn: Turn) -> CraftaxState:
    """The floor with any torch that the player has placed."""

    def lit() -> tuple[Array, Array]:
        light = _torchlight(turn.rules.size, turn.ahead.row, turn.ahead.col)
        return written(state.items, turn.ahead.cell, Item.TORCH), state.is_lit | light

    items, is_lit = ops.select_computed(turn.has_placed_torch, lit, (state.items, state.is_lit))
    return state._replace(items=items, is_lit=is_lit)


def _torchlight(size: int, row: Array, col: Array) -> Array:
    lines = jnp.arange(size, dtype=jnp.int32)
    return (lines[:, None] - row) ** 2 + (lines - col) ** 2 < 25


def _padded(terrain: Terrain) -> Terrain:
    nothing = ((Block.INVALID, 0.0),) * 5
    return terrain._replace(ores=(terrain.ores + nothing)[:5], trees=(terrain.trees + nothing)[:3])


def _one_of(trees: Sequence[Any], index: Array) -> Any:
    """`trees[index]`, with float32s for its numbers, from one look-up."""
    row = ops.computed_once(
        ops.lookup(np.array([jax.tree.leaves(each) for each in trees], np.float32), index)
    )
    return jax.tree.unflatten(jax.tree.structure(trees[0]), row)
