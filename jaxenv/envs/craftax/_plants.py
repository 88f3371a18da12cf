"""Saplings that grow into food."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from ._cells import NOWHERE, written
from ._names import Block
from ._state import Plants
from ._turn import Turn

RIPE_AGE = 600


def none(slots: int) -> Plants:
    return Plants(jnp.full(slots, NOWHERE, jnp.int32), jnp.zeros(slots, jnp.int32))


def grown(turn: Turn, plants: Plants, blocks: Array) -> tuple[Plants, Array]:
    """The plants after the player's action and a step's growth, and the map with the ripe ones.

    A sapling for which there is no slot never ripens.
    """
    is_free = plants.cell == NOWHERE
    is_ahead = np.arange(len(is_free)) == (jnp.maximum(plants.cell, 0) == turn.ahead.cell).argmax()
    is_first_free = is_free & jnp.concatenate([jnp.ones(1, bool), ~is_free[:-1]])
    cell = jnp.where(turn.has_planted & is_first_free, turn.ahead.cell, plants.cell)
    age = jnp.where(cell == NOWHERE, 0, jnp.where(turn.has_harvested & is_ahead, 0, plants.age) + 1)
    ripe = jnp.where((age >= RIPE_AGE) & (turn.floor == 0), cell, NOWHERE)
    return Plants(cell, age), written(blocks, ripe, Block.RIPE_PLANT)
