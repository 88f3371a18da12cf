"""Shortest paths, by a flood over the agent's poses: a word for each row and direction."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxenv.envs.minigrid._cells import GOAL, OPEN_DOOR, kind_of
from jaxenv.envs.minigrid._state import MiniGridState, area_of, position_of
from jaxenv.ops import lanes_last, union

_Flood = tuple[tuple[Array, ...], Array, Array, Array]


@functools.partial(jax.jit, static_argnums=1)
def fewest_actions(state: MiniGridState, width: int) -> Array:
    """float32: the turns and steps into the nearest goal, or infinity."""
    height = state.terrain.shape[1]
    things = [(kind_of(each), area_of(*position_of(each), height)) for each in state.things]
    goals = union(jnp.where(kind == GOAL, area, 0) for kind, area in things)
    obstacles = [jnp.where((kind == GOAL) | (kind == OPEN_DOOR), 0, area) for kind, area in things]
    free = np.uint32(2**width - 1) & ~union([*state.terrain, *obstacles])
    start = area_of(state.x, state.y, height)
    return _flooded(tuple(jnp.where(state.direction == each, start, 0) for each in range(4)), free, goals)


@lanes_last
def _flooded(starts: tuple[Array, ...], free: Array, goals: Array) -> Array:
    """Each area is uint32 (height, lanes)."""

    def spread(flood: _Flood) -> _Flood:
        (right, down, left, up), _, actions, fewest = flood
        level, upright = right | left, down | up
        reached = (
            right | upright | right << 1 & free,
            down | level | jnp.pad(down[:-1], ((1, 0), (0, 0))) & free,
            left | upright | left >> 1 & free,
            up | level | jnp.pad(up[1:], ((0, 1), (0, 0))) & free,
        )
        fewest = jnp.where(union(union(reached) & goals) != 0, jnp.minimum(fewest, actions + 1), fewest)
        grew = union(union(new ^ old for new, old in zip(reached, flood[0], strict=True))) != 0
        return reached, grew & (fewest == np.inf), actions + 1, fewest

    # Made from an argument, to vary over a mesh as that does.
    is_open, fewest = jnp.ones_like(free[0], bool), jnp.full_like(free[0], np.inf, jnp.float32)
    return lax.while_loop(lambda flood: flood[1].any(), spread, (starts, is_open, jnp.float32(0), fewest))[3]
