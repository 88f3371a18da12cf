"""Refusing a given state that the rules cannot play from."""

from typing import Any

import numpy as np

from jaxenv.validate import require, require_between, require_finite, require_within

from ._cells import NOWHERE, SOLID
from ._crafting import BEST_HELD, CLASSIC_MOST_HELD, MOST_HELD
from ._names import BOSS_FLOOR, CLASSIC_ACHIEVEMENTS, CLASSIC_BLOCKS, Achievement, Block, Element, Item
from ._species import CLASSES, PROJECTILE_DAMAGE
from ._state import ClassicState, CraftaxState
from ._survival import most_food, most_health, most_mana
from ._turn import Rules


def check_classic(state: ClassicState) -> None:
    _check_shared(state, CLASSIC_ACHIEVEMENTS)
    place = -1, len(state.map) - 1  # lava at the far edge lets the player step off the map, and die there
    require_within(state, map=(1, CLASSIC_BLOCKS - 1), row=place, col=place)
    _check_footing(state)
    require_within(state, **dict.fromkeys(("health", "food", "drink", "energy"), (0, 9)))
    for name, count in state.inventory._asdict().items():
        require_between(f"state.inventory.{name}", count, 0, CLASSIC_MOST_HELD)


def check_full(state: CraftaxState, rules: Rules) -> None:
    _check_shared(state, len(Achievement))
    size = len(state.map)
    if not rules.god_mode:
        require_within(state, row=(0, size - 1), col=(0, size - 1))
        _check_footing(state)
    require_within(state, map=(1, len(Block) - 1), items=(0, Item.LADDER_UP), ladders=(0, size**2 - 1))
    require_within(state, deepest_floor=(0, BOSS_FLOOR), floor=(0, BOSS_FLOOR))
    require_within(state, boss_progress=(0, BOSS_FLOOR), xp=(0, 10))
    require_within(
        state, **dict.fromkeys(("dexterity", "strength", "intelligence"), (1, rules.max_attribute))
    )
    require_within(state, health=(0, most_health(state)), mana=(0, most_mana(state)))
    require_within(state, **dict.fromkeys(("food", "drink", "energy"), (0, most_food(state))))
    enchantments = "sword_enchantment", "bow_enchantment", "armour_enchantments"
    require_within(state, **dict.fromkeys(enchantments, (0, Element.ICE)))
    require(np.sort(state.potion_effects) == range(6), "state.potion_effects must hold each of 0 to 5 once")
    for name, count in state.inventory._asdict().items():
        require_between(f"state.inventory.{name}", count, 0, BEST_HELD.get(name, MOST_HELD))
    projectiles = dict.fromkeys(("mob_projectiles", "player_projectiles"), PROJECTILE_DAMAGE)
    for name, kinds in (CLASSES | projectiles).items():
        require_between(f"state.{name}.kind", getattr(state, name).kind, 0, len(kinds) - 1)
    classes = [getattr(state, name) for name in CLASSES]
    cells = np.concatenate([(each.row * size + each.col)[each.is_alive] for each in classes])
    require(len(set(cells)) == len(cells), "two living creatures must not share a cell")
    others = [floor for floor in range(int(state.deepest_floor) + 1) if floor != state.floor]
    require(
        state.floor <= state.deepest_floor and state.floors.cells[others].all(),
        "state.floor and state.deepest_floor must be floors that the player has come down to. To begin on a "
        "lower one, go down with god_mode=True",
    )


def _check_footing(state: Any) -> None:
    require(state.map[state.row, state.col] not in SOLID, "state.map must not be solid where the player is")


def _check_shared(state: Any, achievements: int) -> None:
    size = len(state.map)
    require_finite(state)
    require_within(state, direction=(1, 4), time=(0, np.inf))
    require(
        state.achievements[-1] >> achievements % 32 == 0, f"state.achievements has only {achievements} bits"
    )
    require_between("state.plants.cell", state.plants.cell, NOWHERE, size**2 - 1)
    require(np.diff(np.int8(state.plants.cell == NOWHERE)) >= 0, "state.plants must have its free slots last")
    for name in CLASSES:
        creatures = getattr(state, name)
        require_between(f"state.{name}.row", creatures.row, 0, size - 1)
        require_between(f"state.{name}.col", creatures.col, 0, size - 1)
        require(
            creatures.health[creatures.is_alive] > 0, f"state.{name}.health must be above 0 in the living"
        )
