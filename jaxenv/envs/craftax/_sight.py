"""The cells and creatures that the player sees, and the two views of it."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import ops

from ._cells import NOWHERE, is_inside, read
from ._names import CLASSIC_BLOCKS, Block, Item
from ._state import ClassicState, CraftaxState

CLASSIC_SHAPE, SHAPE = (7, 9), (9, 11)
KINDS = 8  # of each class of creature or projectile, in the full game's observation


class Sight(NamedTuple):
    """The cells around the player, and the creatures and projectiles, slot by slot."""

    blocks: Array  # (rows, columns): INVALID in the dark
    items: Any  # the same shape; None in Classic
    cells: Array  # (slots,): counted by rows, or NOWHERE for one that is not shown
    codes: Array  # (slots,): its class in Classic, and else `KINDS` times that, plus its kind


def sight_of(state: ClassicState | CraftaxState) -> Sight:
    is_classic, size = isinstance(state, ClassicState), len(state.map)
    height, width = CLASSIC_SHAPE if is_classic else SHAPE
    top, left = state.row - height // 2, state.col - width // 2
    down, right = np.indices((height, width), np.int32).reshape(2, -1)
    is_seen = is_inside(size, top + down, left + right)
    under = jnp.where(is_seen, (top + down) * size + left + right, 0)
    classes: list[Any] = [state.melee, state.passive, state.ranged, state.mob_projectiles]
    if isinstance(state, ClassicState):
        blocks, items = jnp.where(is_seen, read(state.map, under), int(Block.OUT_OF_BOUNDS)), None
        codes = jnp.asarray(np.repeat(np.arange(4, dtype=np.int32), [len(each.row) for each in classes]))
    else:
        classes.append(state.player_projectiles)
        is_seen &= read(state.is_lit, under) > 0
        blocks, items = (jnp.where(is_seen, read(grid, under), 0) for grid in (state.map, state.items))
        codes = jnp.concatenate([KINDS * index + each.kind for index, each in enumerate(classes)])
    blocks = ops.computed_once(blocks)

    row, col, is_alive = (
        jnp.concatenate([getattr(each, name) for each in classes]) for name in ("row", "col", "is_alive")
    )
    row, col = row - top, col - left
    # A bug of the original: a later slot of the same kind hides an earlier one in its cell, even if it is
    # dead, or a whole screen above or to the left.
    is_near = (row >= -height) & (row < height) & (col >= -width) & (col < width)
    cells = jnp.where(row < 0, row + height, row) * width + jnp.where(col < 0, col + width, col)
    marks = ops.computed_once(jnp.where(is_near, 64 * cells + codes, NOWHERE))
    is_later = np.triu(np.ones((len(marks),) * 2, bool), 1)
    is_hidden = ops.union((marks == marks[slot]) & is_later[:, slot] for slot in range(1, len(marks)))
    is_shown = is_alive & is_near & (row >= 0) & (col >= 0) & ~is_hidden
    if not is_classic:
        is_shown &= ops.lookup(blocks, jnp.where(is_shown, cells, 0)) != int(Block.INVALID)
    items = None if items is None else items.reshape(height, width)
    return Sight(blocks.reshape(height, width), items, jnp.where(is_shown, cells, NOWHERE), codes)


def flat(sight: Sight, stats: Array) -> Array:
    """The original's vector: one-hot codes for each cell, and then the `stats`."""
    blocks, is_classic = sight.blocks.ravel(), sight.items is None
    first_creature = CLASSIC_BLOCKS if is_classic else len(Block) + len(Item)
    channels = first_creature + (4 if is_classic else 5 * KINDS + 1)
    starts = channels * np.arange(len(blocks), dtype=np.int32)
    places: list[Any] = [starts + blocks]
    if not is_classic:  # a dark cell is all zeros, and the last channel marks a lit one
        places += [starts + len(Block) + sight.items.ravel(), starts + channels - 1]
        places = [jnp.where(blocks == int(Block.INVALID), NOWHERE, each) for each in places]
    creatures = jnp.where(
        sight.cells == NOWHERE, NOWHERE, channels * sight.cells + first_creature + sight.codes
    )
    return ops.ones_at(ops.concatenated([*places, creatures]), channels * len(blocks), stats)


def compact(sight: Sight) -> Array:
    """A few uint8 codes for each cell."""
    channel: Any
    if sight.items is None:
        scenery, channel, code = [sight.blocks], 1, 1 << sight.codes
    else:  # the three classes of creature never meet in a cell, and share a channel
        is_creature = sight.codes < 3 * KINDS
        scenery, channel = [sight.blocks, sight.items], jnp.maximum(sight.codes // KINDS, 2)
        code = 1 + jnp.where(is_creature, sight.codes, sight.codes % KINDS)
    channels = 2 if sight.items is None else 5
    codes = jnp.pad(jnp.stack(scenery, -1).astype(jnp.uint8), ((0, 0), (0, 0), (0, channels - len(scenery))))
    places = codes.ravel().at[jnp.where(sight.cells == NOWHERE, codes.size, sight.cells * channels + channel)]
    put = places.add if sight.items is None else places.max
    return put(jnp.uint8(code), mode="drop").reshape(codes.shape)
