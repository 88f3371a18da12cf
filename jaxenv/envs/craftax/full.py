"""Craftax's nine floors, from the overworld to the necromancer, with bows, spells, potions and enchantments.

Observation: 8,268 floats: one-hot blocks, items, creatures and light for the 9 by 11 cells around the player,
    then the inventory and the player's condition. `view="compact"` gives
    [the same as codes](../families/craftax.md#views).
Actions: 43: Classic's, then those for resting, ladders, more crafting, shooting, magic and attributes.
Reward: 1, 3, 5 or 8 for each of 67 achievements, the first time in an episode, which makes 226 in all; and a
    tenth of the change in health.
End: Health reaches 0, or the necromancer is defeated.
Picture: What the player sees, with a frame on the cell ahead, above its condition and inventory.
Reference: craftax 1.6.1, whose [bugs are kept](../families/craftax.md#the-originals-bugs).
Differences: The time limit truncates, and is `max_episode_steps` for `max_timesteps`.
    [`info`](../families/craftax.md#achievements-and-scores) has the achievements as one array.
    There is no `num_levels`. The observation's bounds are its true ones, which for some stats are above 1.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import Outcome, View, ops, random, spaces, static

from . import (
    _achievements,
    _combat,
    _crafting,
    _creatures,
    _floors,
    _gathering,
    _magic,
    _movement,
    _plants,
    _projectiles,
    _sight,
    _spawning,
    _stats,
    _survival,
    _validation,
)
from ._cells import block_at, heading, written
from ._crafting import BEST_HELD, MOST_HELD
from ._game import MOST_SLOTS, Game
from ._luck import LOOT_WORDS, Luck
from ._names import KEYS, NUM_FLOORS, Achievement, Action, Block, Item
from ._state import CraftaxState, Inventory
from ._turn import Rules, closed, stage

_SHAPES = {"potions": (6,), "armour": (4,)}


class Craftax(Game):
    """The full game, with symbolic observations."""

    map_size: tuple[int, int] = static((48, 48))  # of each floor: equal multiples of 16, from 48 to 256
    always_diamond: bool = static(False)  # whether one stone of each overworld becomes a diamond
    max_attribute: int = static(5, at_least=1, at_most=9)  # the most dexterity, strength or intelligence
    god_mode: bool = static(False)  # a full inventory, no death, no walls, and no need of ladders
    max_melee_mobs: int = static(3, at_least=1, at_most=MOST_SLOTS)  # on a floor at a time
    max_passive_mobs: int = static(3, at_least=1, at_most=MOST_SLOTS)  # on a floor at a time
    max_ranged_mobs: int = static(2, at_least=1, at_most=MOST_SLOTS)  # on a floor at a time
    max_mob_projectiles: int = static(3, at_least=1, at_most=MOST_SLOTS)  # in flight
    max_player_projectiles: int = static(3, at_least=1, at_most=MOST_SLOTS)  # in flight

    max_episode_steps = 100_000
    action_keys = KEYS
    sparse_reset = "cpu"  # an accelerator's one wait is for the lanes that change floor
    _smallest_map, _loot_words = 48, LOOT_WORDS
    _num_actions, _num_blocks, _num_achievements = len(Action), len(Block), len(Achievement)

    @property
    def views(self) -> tuple[View, ...]:
        counts = [len(Block), 1 + Item.LADDER_UP, 1 + 3 * _sight.KINDS, 1 + _sight.KINDS, 1 + _sight.KINDS]
        codes = spaces.MultiDiscrete(counts, shape=(*_sight.SHAPE, len(counts)), dtype=np.uint8)
        highest = _stats.upper_bounds()
        vector = spaces.Box(0, np.pad(highest, (8268 - len(highest), 0), constant_values=1))
        return (
            View("flat", self._flat, vector),
            View("compact", self._compact, spaces.Dict(map=codes, stats=spaces.Box(0, highest))),
        )

    @ops.jit_method
    def initial(self, key: Array) -> CraftaxState:
        here = _floors.overworld(random.fold_in(key, 0), self._size, self._angles, self.always_diamond)
        slots = self.max_passive_mobs, self.max_melee_mobs, self.max_ranged_mobs
        empty = _floors.unvisited(*slots, self.max_mob_projectiles, self.max_player_projectiles)
        blank = _floors.stored(jax.tree.map(jnp.zeros_like, here) | empty)
        zero, one = jnp.int32(0), jnp.int32(1)
        return CraftaxState(
            **here | empty | {"monsters_killed": jnp.int32(10)},  # so the first ladder is open
            floors=jax.tree.map(lambda leaf: jnp.broadcast_to(leaf, (NUM_FLOORS, *leaf.shape)), blank),
            seed=random.bits(random.fold_in(key, 1), (2,)),
            potion_effects=random.permutation(random.fold_in(key, 2), 6),
            inventory=self._first_inventory(),
            plants=_plants.none(self.max_growing_plants),
            mana=jnp.int32(9),
            mana_recovery=jnp.float32(0),
            is_resting=jnp.bool_(False),
            spells=jnp.zeros(2, bool),
            armour_enchantments=jnp.zeros(4, jnp.int32),
            boss_wave=jnp.int32(_combat.WAVE_STEPS),
            **dict.fromkeys(("floor", "deepest_floor", "boss_progress", "xp"), zero),
            **dict.fromkeys(("sword_enchantment", "bow_enchantment"), zero),
            **dict.fromkeys(("dexterity", "strength", "intelligence"), one),
            **self._newborn(),
        )

    def _play(self, state: CraftaxState, action: Array, luck: Luck) -> tuple[CraftaxState, Outcome]:
        action = jnp.where(state.is_sleeping | state.is_resting, int(Action.NOOP), action)
        state = _floors.climb(state, action, self._rules, self._angles)
        turn = self._turn(state, action, luck)
        turn.neighbours = _movement.neighbours(state)
        turn.item_ahead = block_at(state.items, state.row, state.col, *heading(state.direction))
        turn = _shoot_or_walk(_work(_strike(turn)))
        blocks = written(state.map, turn.ahead.cell, turn.ahead.becomes)
        state = _floors.with_torch(state, turn)

        _creatures.look_at_goals(turn, blocks)
        turn = _move_ranged(_move_melee_and_passive(turn))
        _projectiles.look_ahead(turn.mob_projectiles, blocks)
        turn = _move_mob_projectiles(turn)
        plants, blocks = _plants.grown(turn, state.plants, _projectiles.clear_wrecks(turn, blocks))
        _projectiles.look_ahead(turn.player_projectiles, blocks)
        turn = _move_player_projectiles(turn)

        _spawning.find_cells(turn, blocks)
        turn = _live_on(_spawn(turn))
        is_over = (turn.health <= 0) | _combat.has_beaten_boss(turn)
        return closed(turn, state)._replace(map=blocks, plants=plants), Outcome(turn.reward, is_over)

    def validate_state(self, state: CraftaxState) -> None:
        _validation.check_full(state, self._rules)

    def _first_inventory(self) -> Inventory:
        gifts = (
            np.broadcast_to(BEST_HELD.get(name, MOST_HELD), _SHAPES.get(name, ()))
            for name in Inventory._fields
        )
        return Inventory(*(jnp.int32(each * self.god_mode) for each in gifts))

    @property
    def _rules(self) -> Rules:
        return Rules(False, self._size, self.mob_despawn_distance, self.max_attribute, self.god_mode)


# The order of play. The player takes one action, so the rules of the others do nothing.
_strike = stage(_floors.arrive, _movement.look_ahead, _combat.attack, _combat.fight_boss)
_work = stage(
    _gathering.gather,
    _gathering.open_chest,
    _crafting.craft,
    _crafting.place,
    _magic.drink_potion,
    _magic.read_book,
    _magic.enchant,
    _survival.level_up,
)
_shoot_or_walk = stage(_projectiles.shoot_or_cast, _movement.walk, _creatures.choose_moves)
_move_melee_and_passive = stage(_creatures.move_melee, _creatures.move_passive)
_move_ranged = stage(_creatures.move_ranged)
_move_mob_projectiles = stage(_projectiles.move_mob_projectiles)
_move_player_projectiles = stage(_projectiles.move_player_projectiles, _spawning.set_chances, _spawning.roll)
_spawn = stage(_spawning.spawn)
_live_on = stage(
    _survival.sleep,
    _survival.rest,
    _survival.grow_needy,
    _survival.heal_or_waste,
    _survival.regain_mana,
    _survival.keep_within_bounds,
    _crafting.drop_excess,
    _crafting.credit_possessions,
    _achievements.reward,
)
