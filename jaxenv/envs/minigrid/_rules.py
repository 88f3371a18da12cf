"""What the seven actions do."""

import functools

import jax
import jax.numpy as jnp
from jax import Array

from jaxenv.envs.minigrid import _cells
from jaxenv.envs.minigrid._cells import CLOSED_DOOR, EMPTY, KEY, LOCKED_DOOR, OPEN_DOOR, is_one_of
from jaxenv.envs.minigrid._state import (
    CARRIED,
    GONE,
    MiniGridState,
    cell_at,
    cell_of,
    front,
    place,
    place_of,
    thing,
    thing_at,
)
from jaxenv.ops import computed_once

ACTIONS = ("left", "right", "forward", "pickup", "drop", "toggle", "done")
LEFT, RIGHT, FORWARD, PICKUP, DROP, TOGGLE, DONE = range(7)


@functools.partial(jax.jit, static_argnames=("width", "enters_goals", "handles"))
def act(
    state: MiniGridState, action: Array, width: int, enters_goals: bool = True, handles: bool = True
) -> tuple[MiniGridState, Array]:
    """The state after an action, and the cell that the agent faced before it.

    `handles` is False where no level has anything to pick up or toggle.
    """
    x, y = front(state)
    ahead = computed_once(cell_at(state, x, y, width))
    walkable = (EMPTY, OPEN_DOOR, _cells.LAVA, *([_cells.GOAL] if enters_goals else []))
    walks = (action == FORWARD) & is_one_of(ahead, *walkable)
    return state._replace(
        x=jnp.where(walks, x, state.x),
        y=jnp.where(walks, y, state.y),
        direction=(state.direction + jnp.int32(action == RIGHT) - jnp.int32(action == LEFT)) & 3,
        things=_handled(state, action, place(x, y), ahead) if handles else state.things,
        steps=state.steps + 1,
    ), ahead


def picked_up_first_thing(state: MiniGridState, action: Array) -> Array:
    return (action == PICKUP) & (place_of(state.things[0]) == CARRIED)


def _handled(state: MiniGridState, action: Array, in_front: Array, ahead: Array) -> Array:
    """The things after a pickup, a drop or a toggle."""
    carried, color = thing_at(state, CARRIED), _cells.color_of(ahead)
    picks_up = (action == PICKUP) & is_one_of(ahead, *_cells.PORTABLE.values()) & (carried == 0)
    drops = (action == DROP) & (ahead == EMPTY)
    toggled = jnp.where(action == TOGGLE, _cells.kind_of(ahead), EMPTY)
    opens = (toggled == CLOSED_DOOR) | (toggled == LOCKED_DOOR) & (carried == _cells.cell(KEY, color))
    door = _cells.cell(jnp.where(opens, OPEN_DOOR, CLOSED_DOOR), color)

    # At most one thing changes: that in front, or on a drop that in hand. A box opens into nothing.
    source = jnp.where(drops, CARRIED, in_front)
    destination = jnp.where(picks_up, CARRIED, jnp.where(toggled == _cells.BOX, GONE, in_front))
    cell = jnp.where(drops, carried, jnp.where(opens | (toggled == OPEN_DOOR), door, cell_of(ahead)))
    return jnp.where(place_of(state.things) == source, computed_once(thing(destination, cell)), state.things)
