"""Generating the open floors: lakes, mountains with their tunnels and ores, and woods."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import ops, random

from . import _noise
from ._cells import finished, written
from ._names import Block, Item

# Blocks, each with the chance of it or an earlier one, so that one draw decides among them.
Deposits = tuple[tuple[Any, Any], ...]


_transposed = ops.compiled_apart(jnp.transpose)  # ten times as fast as fused with anything


def _ores(*chances: float) -> Deposits:
    """Each has its chance in the rock that the earlier ones left."""
    ores = Block.COAL, Block.IRON, Block.DIAMOND, Block.SAPPHIRE, Block.RUBY
    return tuple(zip(ores, (1 - np.cumprod(1 - np.array(chances))).tolist(), strict=False))


class Terrain(NamedTuple):
    """By default, the full game's overworld."""

    ground: Any = Block.GRASS
    sea: Any = Block.WATER
    coast: Any = Block.SAND
    rock: Any = Block.STONE
    tunnel: Any = Block.PATH
    lava: Any = Block.LAVA
    middle: Any = Block.GRASS
    under_ladder: Any = Block.PATH
    sea_level: Any = 0.7
    clearing: Any = 5.0  # the distance from the middle over which the mountains rise by 1
    highest_rise: Any = 1.0
    ores: Deposits = _ores(0.03, 0.02, 0.001)
    gem_height: Any = 0.0  # the third ore and those after it lie only above it
    woods_level: Any = 0.5
    trees: Deposits = ((Block.TREE, 0.2),)
    is_lit: Any = True
    ladder_items: tuple[Any, Any] = (Item.LADDER_DOWN, Item.NONE)


OVERWORLD = Terrain()
CLASSIC = Terrain(ores=_ores(0.04, 0.03, 0.005), gem_height=0.8)
_BELOW = Terrain(tunnel=Block.STONE, is_lit=False, ladder_items=(Item.LADDER_DOWN, Item.LADDER_UP))
_MINES = _BELOW._replace(
    ground=Block.PATH,
    coast=Block.PATH,
    middle=Block.PATH,
    clearing=17.0,
    highest_rise=1.5,
    trees=((Block.STALAGMITE, 0.2),),
)
GNOMISH_MINES = _MINES._replace(ores=_ores(0.04, 0.02, 0.005, 0.0025, 0.0025))
TROLL_MINES = _MINES._replace(ores=_ores(0.04, 0.03, 0.01, 0.01, 0.01))
FIRE_REALM = _BELOW._replace(
    ground=Block.FIRE_GRASS,
    middle=Block.FIRE_GRASS,
    under_ladder=Block.FIRE_GRASS,
    sea=Block.LAVA,
    sea_level=0.5,
    ores=_ores(0.05, 0, 0, 0, 0.025),
    trees=((Block.FIRE_TREE, 0.2),),
    is_lit=True,
)
ICE_REALM = _MINES._replace(
    ground=Block.ICE_GRASS,
    coast=Block.ICE_GRASS,
    middle=Block.ICE_GRASS,
    under_ladder=Block.ICE_GRASS,
    lava=Block.WATER,
    sea_level=0.5,
    ores=_ores(0, 0, 0.005, 0.02, 0),
    trees=((Block.ICE_SHRUB, 0.6),),
)
GRAVEYARD = _MINES._replace(
    sea=Block.PATH,
    rock=Block.WALL,
    tunnel=Block.WALL,
    lava=Block.WALL,
    middle=Block.NECROMANCER,
    clearing=10.0,
    highest_rise=10.0,
    ores=((Block.WALL_MOSS, 0.1),),
    woods_level=-1.0,
    trees=((Block.GRAVE2, 0.05 * 0.333), (Block.GRAVE3, 0.05 * 0.6665), (Block.GRAVE, 0.05)),
    ladder_items=(Item.NONE, Item.NONE),
)


def landscape(
    key: Array,
    terrain: Terrain,
    size: int,
    angles: Sequence[Any],
    has_diamond: bool,
    is_classic: bool = False,
) -> tuple[Array, Array]:
    """The blocks, and where the mountains are molten. `angles` may replace the draws of each noise."""
    water, height, tunnels, woods = _noises(random.fold_in(key, 0), size, angles)
    down, right = np.abs(np.indices((size, size)) - size // 2)
    distance = np.float32(down + right if is_classic else np.hypot(down, right))
    water = water + np.minimum(distance / 5, 1) - 1
    height = height + 0.05 + jnp.minimum(distance / terrain.clearing, terrain.highest_rise) - 1
    chance = random.uniform(random.fold_in(key, 1), (size, size))

    def put(blocks: Any, where: Any, block: Any) -> Array:
        return jnp.where(where, jnp.uint8(block), blocks)

    blocks = put(jnp.uint8(terrain.ground), water > 0.6, terrain.coast)
    blocks = put(blocks, water > terrain.sea_level, terrain.sea)
    blocks = put(blocks, height > 0.7, terrain.rock)
    is_tunnel = finished(tunnels > 0.8)
    is_tunnel |= _transposed(is_tunnel)
    is_hollow = (height > 0.7) & is_tunnel | (height > 0.85) & (water > 0.4)
    blocks = put(blocks, is_hollow, terrain.tunnel)
    is_wooded = (blocks == jnp.uint8(terrain.ground)) & (woods > terrain.woods_level)
    is_rock = blocks == jnp.uint8(terrain.rock)
    for block, share in reversed(terrain.trees):
        blocks = put(blocks, is_wooded & (chance < share), block)
    for index, (block, share) in reversed(list(enumerate(terrain.ores))):
        is_high_enough = (height > terrain.gem_height) | (index < 2)
        blocks = put(blocks, is_rock & (chance < share) & is_high_enough, block)
    is_molten = (height > 0.85) & (woods > 0.7)
    blocks = put(put(blocks, is_molten, terrain.lava), distance == 0, terrain.middle)
    blocks = finished(blocks)

    # Without any stone, as in the graveyard, the original turns the first cell into it.
    cell = any_cell(random.fold_in(key, 2), blocks == np.uint8(Block.STONE))
    return written(blocks, cell, Block.DIAMOND if has_diamond else Block.STONE), is_molten


def any_cell(key: Array, is_allowed: Array) -> Array:
    """One at random, counted by rows; the first if none is allowed."""
    row, col, _ = ops.true_cell(is_allowed, random.bits(key))
    return row * len(is_allowed) + col


def _noises(key: Array, size: int, given: Sequence[Any]) -> list[Array]:
    shapes = _noise.lattice_shapes(size)
    ends = list(itertools.accumulate(map(math.prod, shapes)))
    turns = random.uniform(key, (ends[-1],))
    for angles, start in zip(given, [0, *ends], strict=False):
        turns = turns if angles is None else turns.at[start : start + angles.size].set(angles.ravel())
    sines, cosines = (jnp.split(each, ends[:-1]) for each in _noise.gradients(turns))
    parts = zip(sines, cosines, shapes, strict=True)
    return [_noise.perlin(sine.reshape(shape), cosine.reshape(shape), size) for sine, cosine, shape in parts]
