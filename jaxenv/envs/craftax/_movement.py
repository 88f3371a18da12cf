"""Who can go where, and the player's steps."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from ._cells import NEIGHBOURS, SOLID, block_at, cell_at, heading, is_among, is_inside
from ._names import Action, Block
from ._turn import Record, Turn, any_of, pick


def creatures(turn: Turn) -> list[Record]:
    return [*turn.melee, *turn.passive, *turn.ranged]


def is_at(thing: Record, row: Array, col: Array) -> Array:
    return (thing.row == row) & (thing.col == col)


def is_in_the_way(creature: Record) -> Array:
    return getattr(creature, "is_in_the_way", creature.is_alive)


def is_occupied(turn: Turn, row: Array, col: Array) -> Array:
    by_a_creature = any_of([is_in_the_way(each) & is_at(each, row, col) for each in creatures(turn)])
    return by_a_creature | is_at(turn, row, col)


def vacate(turn: Turn, row: Array, col: Array, condition: Array) -> None:
    """In Classic two creatures can share a cell, and when one goes, the other no longer blocks it."""
    if turn.rules.is_classic:
        for creature in creatures(turn):
            creature.is_in_the_way &= ~(condition & is_at(creature, row, col))


def can_enter(
    turn: Turn,
    row: Array,
    col: Array,
    block: Array,
    ground: Any = np.True_,
    water: Any = np.False_,
    lava: Any = np.False_,
) -> Array:
    """For one who crosses these surfaces."""
    is_water, is_lava = is_among(block, [Block.WATER]), is_among(block, [Block.LAVA])
    can_cross = jnp.where(is_water, water, jnp.where(is_lava, lava, ground & ~is_among(block, SOLID)))
    return can_cross & is_inside(turn.rules.size, row, col) & ~is_occupied(turn, row, col)


def neighbours(state: Any) -> list[Array]:
    """The blocks around the player."""
    return [block_at(state.map, state.row, state.col, *way) for way in NEIGHBOURS]


def look_ahead(turn: Turn) -> None:
    """Notes the cell that the player faces, and whether a table and a furnace are in reach."""
    size, (down, right) = turn.rules.size, heading(turn.direction)
    row, col = turn.row + down, turn.col + right
    turn.ahead = Record(row=row, col=col, cell=cell_at(size, row, col), is_inside=is_inside(size, row, col))
    turn.ahead.block = pick(turn.neighbours[:4], turn.direction - 1)
    turn.ahead.is_occupied = is_occupied(turn, row, col)
    are_inside = [is_inside(size, turn.row + down, turn.col + right) for down, right in NEIGHBOURS]
    turn.is_at_table, turn.is_at_furnace = (
        any_of(
            [
                is_in & is_among(block, [kind])
                for is_in, block in zip(are_inside, turn.neighbours, strict=True)
            ]
        )
        for kind in (Block.TABLE, Block.FURNACE)
    )


def walk(turn: Turn) -> None:
    down, right = heading(turn.action)
    row, col, block = turn.row + down, turn.col + right, pick(turn.neighbours[:4], turn.action - 1)
    can_go = can_enter(turn, row, col, block) | turn.rules.god_mode
    if turn.rules.is_classic:
        can_go |= is_among(block, [Block.LAVA])
    turn.set_if(can_go, row=row, col=col)
    turn.set_if(
        is_among(turn.action, [Action.LEFT, Action.RIGHT, Action.UP, Action.DOWN]), direction=turn.action
    )
