"""Random edits of a maze's level."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxenv import random
from jaxenv.envs.minigrid._cells import GREEN_GOAL
from jaxenv.envs.minigrid._dice import Dice
from jaxenv.envs.minigrid._state import MiniGridState, area_of, place, position_of, thing
from jaxenv.ops import union

NO_EDIT, FLIP_WALL, MOVE_GOAL = range(3)


@functools.partial(jax.jit, static_argnums=3)
def mutated(state: MiniGridState, key: Array, num_edits: Array, width: int) -> MiniGridState:
    """The goal is the first thing. An edit leaves the cells of the agent, the things and lava alone."""
    height = state.terrain.shape[1]
    others = [area_of(*position_of(each), height) for each in state.things[1:]]
    editable = np.uint32(2**width - 1) & ~union(
        [area_of(state.x, state.y, height), *others, *state.terrain[1:]]
    )

    def edit(index: Array, level: tuple[Array, Array]) -> tuple[Array, Array]:
        (walls, goal), dice = level, Dice(random.fold_in(key, index), 2)
        kind = dice.between(0, 3)
        choices = editable & ~area_of(*position_of(goal), height) & ~jnp.where(kind == MOVE_GOAL, walls, 0)
        x, y = dice.bit_of(choices)
        kind = jnp.where(union(choices) == 0, NO_EDIT, kind)
        walls ^= jnp.where(kind == FLIP_WALL, area_of(x, y, height), 0)
        return walls, jnp.where(kind == MOVE_GOAL, thing(place(x, y), GREEN_GOAL), goal)

    nothing = random.bits(key) & 0  # under shard_map, the loop's start must vary as the key does
    start = state.terrain[0] | nothing, state.things[0] | jnp.int32(nothing)
    walls, goal = lax.fori_loop(0, num_edits, edit, start)
    return state._replace(terrain=state.terrain.at[0].set(walls), things=state.things.at[0].set(goal))
