"""Crafter's game: find food and water, mine, make tools and fend off monsters, on the way to a diamond.

Observation: 1,345 floats: one-hot blocks and creatures for the 7 by 9 cells around the player, then the
    inventory, health, food, drink, energy, direction, daylight and sleep. `view="compact"` gives
    [the same as codes](../families/craftax.md#views).
Actions: 17: nothing, four moves, DO, sleep, four things to place and six to make.
Reward: 1 for each of 22 achievements, the first time in an episode, and a tenth of the change in health.
End: Health reaches 0, or the player steps into lava.
Picture: What the player sees, with a frame on the cell ahead, above its condition and inventory.
Reference: craftax 1.6.1, whose [bugs are kept](../families/craftax.md#the-originals-bugs).
Differences: The time limit truncates, and is `max_episode_steps` for `max_timesteps`.
    [`info`](../families/craftax.md#achievements-and-scores) has the achievements as one array.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import Outcome, View, ops, param, spaces, static

from . import (
    _achievements,
    _combat,
    _crafting,
    _creatures,
    _gathering,
    _movement,
    _plants,
    _projectiles,
    _sight,
    _spawning,
    _stats,
    _survival,
    _terrain,
    _validation,
)
from ._cells import block_at, written
from ._game import MOST_SLOTS, Game
from ._luck import Luck
from ._names import CLASSIC_ACHIEVEMENTS, CLASSIC_ACTIONS, CLASSIC_BLOCKS, CLASSIC_KEYS, Action
from ._state import ClassicInventory, ClassicState
from ._turn import Rules, closed, stage


class CraftaxClassic(Game):
    """Craftax-Classic, with symbolic observations."""

    always_diamond: bool = static(True)  # whether one stone of each world becomes a diamond
    zombie_health: int = param(5, at_least=1)  # of a new zombie
    cow_health: int = param(3, at_least=1)  # of a new cow
    skeleton_health: int = param(3, at_least=1)  # of a new skeleton
    spawn_cow_chance: float = param(0.1, at_least=0, at_most=1)  # in each step
    spawn_zombie_base_chance: float = param(0.02, at_least=0, at_most=1)  # in each step at noon
    spawn_zombie_night_chance: float = param(0.1, at_least=0, at_most=1)  # what midnight adds to that
    spawn_skeleton_chance: float = param(0.05, at_least=0, at_most=1)  # in each step
    max_zombies: int = static(3, at_least=1, at_most=MOST_SLOTS)  # at a time
    max_cows: int = static(3, at_least=1, at_most=MOST_SLOTS)  # at a time
    max_skeletons: int = static(2, at_least=1, at_most=MOST_SLOTS)  # at a time
    max_arrows: int = static(3, at_least=1, at_most=MOST_SLOTS)  # in flight

    max_episode_steps = 10_000
    action_keys = CLASSIC_KEYS
    sparse_reset = True
    _smallest_map = 16
    _num_actions, _num_blocks, _num_achievements = CLASSIC_ACTIONS, CLASSIC_BLOCKS, CLASSIC_ACHIEVEMENTS

    @property
    def views(self) -> tuple[View, ...]:
        codes = spaces.MultiDiscrete([CLASSIC_BLOCKS, 16], shape=(*_sight.CLASSIC_SHAPE, 2), dtype=np.uint8)
        return (
            View("flat", self._flat, spaces.Box(0, 1, (1345,))),
            View(
                "compact",
                self._compact,
                spaces.Dict(map=codes, stats=spaces.Box(0, 1, (_stats.CLASSIC_COUNT,))),
            ),
        )

    @ops.jit_method
    def initial(self, key: Array) -> ClassicState:
        blocks, _ = _terrain.landscape(
            key, _terrain.CLASSIC, self._size, self._angles, self.always_diamond, True
        )
        return ClassicState(
            map=blocks,
            inventory=ClassicInventory(*[jnp.int32(0)] * len(ClassicInventory._fields)),
            melee=_spawning.no_creatures(self.max_zombies, 1, is_classic=True),
            passive=_spawning.no_creatures(self.max_cows, self.cow_health, is_classic=True, attacks=False),
            ranged=_spawning.no_creatures(self.max_skeletons, 0, is_classic=True),
            mob_projectiles=_spawning.no_projectiles(self.max_arrows, is_classic=True),
            plants=_plants.none(self.max_growing_plants),
            **self._newborn(),
        )

    def _play(self, state: ClassicState, action: Array, luck: Luck) -> tuple[ClassicState, Outcome]:
        turn = self._turn(state, jnp.where(state.is_sleeping, int(Action.NOOP), action), luck)
        turn.neighbours = _movement.neighbours(state)
        turn = _work(_strike_or_walk(turn))
        blocks = written(state.map, turn.ahead.cell, turn.ahead.becomes)

        _creatures.look_at_goals(turn, blocks)
        turn = _move_creatures(turn)
        _projectiles.look_ahead(turn.mob_projectiles, blocks)
        turn.spawn_chances = [
            self.spawn_cow_chance,
            self.spawn_zombie_base_chance + self.spawn_zombie_night_chance * (1 - turn.daylight) ** 2,
            self.spawn_skeleton_chance,
        ]
        turn = _move_arrows(turn)
        plants, blocks = _plants.grown(turn, state.plants, _projectiles.clear_wrecks(turn, blocks))

        _spawning.find_cells(turn, blocks)
        turn.new_healths = list(map(jnp.float32, (self.cow_health, self.zombie_health, self.skeleton_health)))
        turn.underfoot = block_at(blocks, turn.row, turn.col)
        turn = _live_on(turn)
        return closed(turn, state)._replace(map=blocks, plants=plants), Outcome(turn.reward, turn.health <= 0)

    def validate_state(self, state: ClassicState) -> None:
        _validation.check_classic(state)

    @property
    def _rules(self) -> Rules:
        return Rules(True, self._size, self.mob_despawn_distance)


# The order of play. The player takes one action, so the rules of the others do nothing.
_strike_or_walk = stage(_movement.look_ahead, _combat.attack, _movement.walk, _creatures.choose_moves)
_work = stage(_gathering.gather, _crafting.craft_classic, _crafting.place, _crafting.drop_excess)
_move_creatures = stage(_creatures.move_melee, _creatures.move_passive, _creatures.move_ranged)
_move_arrows = stage(_projectiles.move_mob_projectiles, _spawning.roll)
_live_on = stage(
    _spawning.spawn,
    _survival.sleep,
    _survival.grow_needy,
    _survival.heal_or_waste,
    _survival.burn_in_lava,
    _achievements.reward,
)
