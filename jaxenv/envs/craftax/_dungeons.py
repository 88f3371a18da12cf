"""Generating the floors of rooms and corridors."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import ops, random

from ._luck import below, uniform
from ._names import Block

ROOMS, CHUNK = 8, 16  # each room starts in a square of its own, of that side
_SMALLEST, _LARGEST = 5, 9


class Furnishing(NamedTuple):
    special: Any = Block.PATH  # in the first room
    fountain: Any = Block.FOUNTAIN
    puddle: Any = Block.PATH  # on a tenth of the ground


DUNGEON = Furnishing()
SEWERS = Furnishing(Block.ICE_TABLE, Block.WATER, Block.WATER)
VAULT = Furnishing(Block.FIRE_TABLE)


class _Room(NamedTuple):
    """Each field is a (row, column)."""

    corner: Array
    end: Array  # the opposite corner
    chest: Array
    fountain: Array  # outside the map if it has none
    joins: Array  # the corner of the room that its corridor leads to


def dungeon(key: Array, furnishing: Furnishing, size: int) -> tuple[Array, Array]:
    """The blocks, and where there are torches."""
    rooms = _rooms(random.fold_in(key, 0), size)
    rows, cols = np.arange(size, dtype=np.int32)[:, None], np.arange(size, dtype=np.int32)

    def box(corner: Any, end: Any) -> Array:
        return ((rows - corner[0]) * (rows - end[0]) <= 0) & ((cols - corner[1]) * (cols - end[1]) <= 0)

    blocks, has_torch = jnp.full((size, size), Block.WALL, jnp.uint8), jnp.zeros((size, size), bool)
    for room in map(_Room, *rooms):  # it clears what earlier ones put in its cells, but for their torches
        bend = room.corner[0], room.joins[1]
        is_corridor = box(room.corner, bend) | box(bend, room.joins)
        is_dug = box(room.corner, room.end) | is_corridor & (blocks == np.uint8(Block.WALL))
        blocks = jnp.where(is_dug, np.uint8(Block.PATH), blocks)
        blocks = jnp.where(box(room.chest, room.chest), np.uint8(Block.CHEST), blocks)
        blocks = jnp.where(box(room.fountain, room.fountain), jnp.uint8(furnishing.fountain), blocks)
        is_end_row = (rows == room.corner[0]) | (rows == room.end[0])
        has_torch |= is_end_row & ((cols == room.corner[1]) | (cols == room.end[1]))
    blocks, has_torch = ops.computed_once((blocks, has_torch))
    special = rooms.corner[0] + 2
    blocks = jnp.where(box(special, special), jnp.uint8(furnishing.special), blocks)

    is_open = jnp.pad(blocks != np.uint8(Block.WALL), 1)
    cross = (1, 1), (0, 1), (2, 1), (1, 0), (1, 2)
    is_seen = ops.union(is_open[row : row + size, col : col + size] for row, col in cross)
    is_rare = random.bernoulli(random.fold_in(key, 1), 0.1, (size, size))
    is_puddle = is_rare & (blocks == np.uint8(Block.PATH)) & ~has_torch
    blocks = jnp.where(is_puddle, jnp.uint8(furnishing.puddle), blocks)
    blocks = jnp.where(is_rare & (blocks == np.uint8(Block.WALL)), np.uint8(Block.WALL_MOSS), blocks)
    return jnp.where(is_seen, blocks, np.uint8(Block.DARKNESS)), has_torch


def _rooms(key: Array, size: int) -> _Room:
    across = size // CHUNK
    chunk = random.permutation(random.fold_in(key, 0), across**2)[:ROOMS]
    offset, side, chest, fountain, others = ops.computed_once(
        random.bits(random.fold_in(key, 1), (5, ROOMS, 2))
    )
    corner = CHUNK * jnp.stack(jnp.divmod(chunk, across), -1) + below(offset, CHUNK - _SMALLEST)
    side = _SMALLEST + below(side, _LARGEST - _SMALLEST + 1)
    chest, fountain = (corner + 1 + below(word, side - 2) for word in (chest, fountain))
    fountain = jnp.where(uniform(others[:, :1]) < 0.5, fountain, -1)
    # To any earlier room, or to the last.
    joined = (below(others[:, 1], np.arange(1, ROOMS + 1, dtype=np.int32)) - 1) % ROOMS
    return ops.computed_once(_Room(corner, corner + side - 1, chest, fountain, corner[joined]))
