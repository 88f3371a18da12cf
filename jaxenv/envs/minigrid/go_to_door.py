"""Walk up to the door that the mission names, one of four, and take the action done.

Observation: The dict of `image`, `direction` and `mission`.
Actions: The seven of MiniGrid.
Reward: That of success, for done beside the right door.
End: On any toggle or done.
Picture: The doors have knobs. The room may be smaller than the grid.
Reference: minigrid 3.3's `GoToDoorEnv`.
Differences: None.
"""

import jax.numpy as jnp
from jax import Array

from jaxenv import static
from jaxenv.envs.minigrid._cells import CLOSED_DOOR, COLORS, cell
from jaxenv.envs.minigrid._level import Level
from jaxenv.envs.minigrid._rules import DONE, TOGGLE
from jaxenv.envs.minigrid._state import MAX_SIDE, MiniGridState, position_of
from jaxenv.envs.minigrid._task import Task


class GoToDoor(Task):
    """A room of a random size, with a door of another colour in each wall."""

    size: int = static(5, at_least=5, at_most=MAX_SIDE)  # the grid's side, and the room's at most
    see_through_walls = True

    missions = tuple(f"go to the {color} door" for color in COLORS)
    _draws = 15

    def _lay_out(self, level: Level) -> None:
        dice = level.dice
        width, height = dice.between(5, self.size + 1), dice.between(5, self.size + 1)
        level.walls = level.outline(0, 0, width, height)
        along = dice.between(2, jnp.array([width, width, height, height]) - 2)
        x = jnp.array([along[0], along[1], 0, width - 1], jnp.int32)
        y = jnp.array([0, height - 1, along[2], along[3]], jnp.int32)
        # The door to go to comes first.
        walls, colors = (dice.between(0, 4) + jnp.arange(4, dtype=jnp.int32)) & 3, dice.order(len(COLORS))[:4]
        level.put(cell(CLOSED_DOOR, colors), x[walls], y[walls])
        level.mission = colors[0]
        level.scatter_agent(level.area(0, 0, width, height))

    def _judge(self, state: MiniGridState, action: Array, ahead: Array) -> tuple[Array, Array]:
        x, y = position_of(state.things[0])
        is_beside = abs(state.x - x) + abs(state.y - y) == 1
        return (action == DONE) & is_beside, (action == DONE) | (action == TOGGLE)
