"""Made-up states of the original, in which everything happens soon, and a player who makes it happen."""

import jax
import numpy as np

from tests.envs.craftax.original import CLASSIC, SLOTS

DO, DESCEND, ASCEND = 5, 18, 19
HEADINGS = np.array([(0, -1), (0, 1), (-1, 0), (1, 0)])
GRASS, WATER, PATH, TABLE, FURNACE, PLANT, CHEST, NECROMANCER = 2, 3, 7, 11, 12, 15, 23, 32
ENCHANTMENT_TABLES = 30, 31
_CLUTTER = [3, 4, 5, 8, 9, 10, 11, 11, 11, 12, 12, 13, 14, 16]
_MORE_CLUTTER = [20, 21, 22, 23, 23, 23, 24, 25, 26, 28, 29, 30, 30, 31, 31, 33, 34, 35, 17, 18]
_KINDS = {"passive": [0, 2, 1, 2, 2, 1, 1, 1, 0], "monster": [0, 2, 1, 3, 4, 5, 6, 7, 0]}


def made_up(id, worlds, rng):
    """From first states. Each lane is changed in place, through views of its arrays."""
    states = jax.tree.map(np.copy, worlds)
    for lane in range(len(states.map)):
        _make_up(id, jax.tree.map(lambda leaf, lane=lane: leaf[lane, ...], states), rng)
    return states


def _make_up(id, state, rng):
    size, floor = state.map.shape[-1], ... if id == CLASSIC else rng.integers(9)
    at_an_edge = rng.choice([0, 1, size - 2, size - 1], 2)
    state.player_position[:] = place = np.where(rng.random(2) < 0.15, at_an_edge, rng.integers(0, size, 2))
    state.player_direction[...], state.timestep[...] = rng.integers(1, 5), 0
    for name in ("food", "drink", "energy"):
        getattr(state, f"player_{name}")[...] = rng.choice([0, 1, 5, 8, 9, 9])
    state.player_health[...] = rng.choice([3, 8, 9, 9])
    for name, (low, high) in {
        "recover": (-15, 25),
        "hunger": (0, 25),
        "thirst": (0, 20),
        "fatigue": (-10, 30),
    }.items():
        getattr(state, f"player_{name}")[...] = rng.integers(low, high)
    for leaf in jax.tree.leaves(state.inventory):
        leaf[...] = rng.choice([0, 0, 1, 2, 3, 5, 9 if id == CLASSIC else 99], leaf.shape)

    def near(reach):  # wrapped, since the original reads across the edges
        return tuple((place + rng.integers(-reach, reach + 1, 2)) % size)

    blocks = state.map[floor]
    clutter = _CLUTTER if id == CLASSIC else _CLUTTER + _MORE_CLUTTER
    for _ in range(rng.choice([0, 60, 200])):
        blocks[near(5)] = PATH if id != CLASSIC and floor else rng.choice([GRASS, PATH])
    for _ in range(rng.choice([0, 10, 30])):
        blocks[near(rng.choice([1, 2, 4]))] = rng.choice(clutter)
    if id == CLASSIC or floor == 0:
        cells = {near(2) for _ in range(rng.choice([0, 3, 30]))} - {tuple(place)}
        for slot, cell in zip(range(len(state.growing_plants_age)), cells, strict=False):
            blocks[cell], state.growing_plants_mask[slot] = PLANT, True
            state.growing_plants_positions[slot], state.growing_plants_age[slot] = (
                cell,
                rng.integers(570, 600),
            )
    if rng.random() < 0.2:  # a workshop
        ahead = HEADINGS[state.player_direction - 1]
        blocks[tuple((place + 1) % size)], blocks[tuple((place - 1) % size)] = TABLE, FURNACE
        blocks[tuple((place + ahead) % size)] = GRASS if id == CLASSIC else rng.choice(ENCHANTMENT_TABLES)
    blocks[tuple(place)] = PATH
    if id != CLASSIC:
        _make_up_the_rest(state, floor, near, rng)
    crowding = rng.choice([0, 0.6, 0.6, 0.9])
    for name, their_name in SLOTS[id].items():
        mobs = getattr(state, their_name)
        for slot in range(mobs.mask.shape[-1]):
            cell = near(rng.choice([1, 3, 6]))
            if rng.random() < crowding and cell != tuple(place) and not state.mob_map[floor][cell]:
                mobs.position[floor][slot], mobs.health[floor][slot] = cell, rng.choice([1, 1, 3, 9])
                mobs.mask[floor][slot] = state.mob_map[floor][cell] = True
                if id != CLASSIC:
                    own = _KINDS["passive" if name == "passive" else "monster"]
                    mobs.type_id[floor][slot] = own[rng.integers(8) if floor == 8 else floor]


def _make_up_the_rest(state, floor, near, rng):
    place, own = tuple(state.player_position), state.inventory
    state.player_level[...], state.player_xp[...], state.player_mana[...] = (
        floor,
        rng.integers(3),
        rng.choice([1, 9, 9]),
    )
    for name in ("dexterity", "strength", "intelligence"):
        getattr(state, f"player_{name}")[...] = rng.integers(1, 6)
    own.pickaxe[...], own.sword[...], own.bow[...], own.armour[:] = (
        *rng.integers(0, [5, 5, 2]),
        rng.integers(0, 3, 4),
    )
    own.pickaxe[...] *= rng.random() < 0.7
    state.sword_enchantment[...], state.bow_enchantment[...] = rng.integers(0, 3, 2)
    state.armour_enchantments[:] = rng.integers(rng.integers(2), rng.choice([2, 3]), 4)
    state.learned_spells[:] = state.achievements[[55, 57]] = rng.random(2) < 0.6
    state.monsters_killed[1:] = rng.choice([0, 7, 8, 8], 8)
    state.chests_opened[:] = rng.random(9) < 0.3
    if rng.random() < 0.3:
        state.item_map[floor][place] = rng.choice([2, 3])
    if rng.random() < 0.5:
        state.light_map[floor] = rng.random(state.map.shape[1:]) < 0.8
    if floor == 8:
        state.boss_progress[...] = min(rng.integers(11), 7)
        state.boss_timesteps_to_spawn_this_round[...] = rng.choice([-3, 0, 2, 7])
        state.map[floor][tuple((place + HEADINGS[rng.integers(4)]) % state.map.shape[-1])] = NECROMANCER


def scripted(id, state, rng):
    """Mostly it turns to what is worth striking beside it, and strikes. Else it tries anything."""
    lanes, size = np.arange(len(state.map)), state.map.shape[-1]
    floor = () if id == CLASSIC else (np.asarray(state.player_level)[:, None],)
    beside = np.moveaxis(np.asarray(state.player_position)[:, None] + HEADINGS, -1, 0) % size
    is_target = np.asarray(state.mob_map)[lanes[:, None], *floor, *beside]
    is_target |= np.isin(
        np.asarray(state.map)[lanes[:, None], *floor, *beside], [CHEST, NECROMANCER, PLANT + 1]
    )
    is_ahead = is_target[lanes, np.asarray(state.player_direction) - 1]
    weights = np.ones(17 if id == CLASSIC else 43)
    weights[1:6], weights[6], weights[17:18] = len(weights) / 8, 0.2, 0.2  # asleep or at rest it does nothing
    anything = rng.choice(len(weights), len(lanes), p=weights / weights.sum())
    is_new = np.asarray(state.timestep) < 3  # before it leaves the things beside it
    anything = np.where(is_new, rng.integers(len(weights), size=len(lanes)), anything)
    aimed = np.where(is_ahead, DO, 1 + is_target.argmax(1))
    return np.int32(np.where(is_target.any(1) & (rng.random(len(lanes)) < 0.6), aimed, anything))
