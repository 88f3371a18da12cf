"""Our worlds have the distribution of craftax's, and the comparison would notice if they had not."""

import functools

import jax
import numpy as np
import pytest

import jaxenv
from jaxenv.envs.craftax import _floors, _noise
from tests.envs.craftax import original
from tests.envs.craftax.original import CLASSIC, FULL
from tests.envs.samples import disagreements
from tests.support import deep, key

WORLDS = 768
GRASS, WATER, STONE, TREE, PATH, COAL, IRON, DIAMOND, LAVA, CHEST = 2, 3, 4, 5, 7, 8, 9, 10, 14, 23
FLOORS = [(CLASSIC, 0), *((FULL, floor) for floor in range(9))]

pytestmark = pytest.mark.slow


@functools.cache
def their_floors(id):
    states = original.worlds(id, 1, WORLDS)
    if id == CLASSIC:
        return [{"map": np.uint8(states.map)}]
    ladders = np.stack([states.down_ladders, states.up_ladders], 2) @ [48, 1]
    fields = np.uint8(states.map), np.uint8(states.item_map), states.light_map > 0.05, ladders
    return [
        dict(zip(("map", "items", "is_lit", "ladders"), (x[:, floor] for x in fields), strict=True))
        for floor in range(9)
    ]


@functools.cache
def our_floors(id):
    first = jax.jit(jax.vmap(jaxenv.make(id).unwrapped.initial))(jax.random.split(key(), WORLDS))
    if id == CLASSIC:
        return [{"map": np.asarray(first.map)}]
    lower = jax.jit(jax.vmap(lambda seed, floor: _floors.lower_floor(seed, floor, 48, [None] * 4), (0, None)))
    top = {name: getattr(first, name) for name in ("map", "items", "is_lit", "ladders")}
    return jax.device_get([top, *(lower(first.seed, floor) for floor in range(1, 9))])


def measures(floor):
    """By name, a number for each world."""
    blocks, found = floor["map"], {}
    rows, cols = np.indices(blocks.shape[1:])
    is_central = np.hypot(rows - len(rows) // 2, cols - len(rows) // 2) < 7
    sets = {f"block {block}": blocks == block for block in np.flatnonzero(np.bincount(blocks.ravel()))}
    if "items" in floor:
        sets |= {f"item {item}": floor["items"] == item for item in (1, 2, 3)} | {"light": floor["is_lit"]}
    for name, cells in sets.items():
        found[name], found[f"{name} in the middle"] = cells.sum((1, 2)), cells[:, is_central].sum(1)
        found[f"{name} in the first cell"] = cells[:, 0, 0]
        for axis in (1, 2):
            found[f"{name} early along {axis}"] = cells.take(range(6), axis).sum((1, 2))
            for lag in (1, 3, 8):
                found[f"{name} again {lag} along {axis}"] = (cells & np.roll(cells, lag, axis)).sum((1, 2))
        found[f"{name} mirrored"] = (cells & cells.swapaxes(1, 2)).sum((1, 2))
    for which in range(0 if "items" not in floor else 1 if GRASS in blocks else 2):  # the top has no way up
        row, col = np.divmod(floor["ladders"][:, which], len(rows))
        found |= {
            f"ladder {which} row": row,
            f"ladder {which} col": col,
            f"ladder {which} out": abs(row - 24),
        }
        found[f"ladder {which} on"] = blocks[np.arange(len(blocks)), row, col]
    return found


@pytest.mark.parametrize(("id", "floor"), FLOORS)
def test_a_floor_has_the_originals_distribution(id, floor):
    assert disagreements(measures(our_floors(id)[floor]), measures(their_floors(id)[floor])) == []


def fewer(block, instead, share):
    def biased(floor, rng):
        is_lost = (floor["map"] == block) & (rng.random(floor["map"].shape) < share)
        return floor | {"map": np.where(is_lost, instead, floor["map"])}

    return biased


def scattered_trees(floor, rng):
    blocks = floor["map"].copy()
    for world in blocks:
        is_ground = (world == GRASS) | (world == TREE)
        world[is_ground] = rng.permutation(world[is_ground])
    return floor | {"map": blocks}


def first_ladders(floor, rng):
    return floor | {"ladders": np.sort(floor["ladders"])}


@pytest.mark.parametrize(
    ("id", "floor", "bias"),
    [
        (CLASSIC, 0, fewer(COAL, STONE, 0.15)),
        (CLASSIC, 0, scattered_trees),
        (FULL, 1, fewer(CHEST, PATH, 0.05)),
        (FULL, 2, first_ladders),
        (FULL, 5, lambda floor, rng: floor | {"is_lit": floor["is_lit"] & (floor["map"] != LAVA)}),
    ],
)
def test_the_comparison_catches_a_planted_bias(id, floor, bias):
    biased = bias(our_floors(id)[floor], np.random.default_rng(0))
    assert disagreements(measures(biased), measures(their_floors(id)[floor]))


def test_every_order_of_the_potions_effects_is_as_likely():
    first = jax.vmap(jaxenv.make(FULL).unwrapped.initial)
    effects = jax.jit(lambda keys: first(keys).potion_effects)(jax.random.split(key(), 6000))
    assert np.abs(np.eye(6)[effects].sum(0) - 1000).max() < 130


@pytest.mark.parametrize("id", [CLASSIC, deep(FULL)])
def test_given_angles_give_the_originals_landscape(id):
    size, rng = 64 if id == CLASSIC else 48, np.random.default_rng(0)
    params = {
        "fractal_noise_angles": tuple(np.float32(rng.random(each)) for each in _noise.lattice_shapes(size))
    }
    ours = np.asarray(jaxenv.make(id, **params).unwrapped.initial(key()).map)
    theirs = original.worlds(id, 0, original.WORLDS_AT_ONCE, params).map.reshape(
        original.WORLDS_AT_ONCE, -1, size, size
    )[:, 0]
    bare = np.arange(17)
    bare[[TREE, COAL, IRON, DIAMOND]] = GRASS, STONE, STONE, STONE
    np.testing.assert_array_equal(bare[ours], bare[theirs[0]])
    assert len(np.unique(bare[ours])) == 6
    assert (theirs == TREE).any(0)[ours == TREE].all()


@pytest.mark.parametrize("id", [CLASSIC, FULL])
def test_all_but_the_world_starts_as_in_the_original(id):
    theirs = original.as_ours(
        id, jax.tree.map(lambda leaf: leaf[0], original.worlds(id, 0, original.WORLDS_AT_ONCE))
    )
    ours = jaxenv.make(id).unwrapped.initial(key())
    drawn = "map", "items", "is_lit", "ladders", "floors", "deepest_floor", "seed", "potion_effects"
    for name in set(ours._fields) - set(drawn):
        jax.tree.map(np.testing.assert_array_equal, getattr(ours, name), getattr(theirs, name))
    if id == FULL:
        lower = [jax.tree.map(lambda leaf: leaf[1:], each.floors[2:]) for each in (ours, theirs)]
        jax.tree.map(np.testing.assert_array_equal, *lower)
