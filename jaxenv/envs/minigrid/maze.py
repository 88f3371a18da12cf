"""Find the goal among random walls, or in [a level that you build](../families/minigrid.md#mazes).

Observation: The dict of `image`, `direction` and `mission`. The image is 5 by 5, and walls hide nothing.
Actions: The seven of MiniGrid.
Reward: That of success, on a step forward into the goal. The agent stays in front of it.
End: At the goal, or in lava. A random maze may have no way to its goal.
Picture: The flag is the goal.
Reference: jaxued 0.0.1's `Maze`, with the levels of its `make_level_generator`.
Differences: A level may also hold lava and MiniGrid's objects. Rewards can differ by 1e-7, from rounding.
"""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxenv import innermost_state, random, static
from jaxenv.envs.minigrid import _arrays, _mutation, _paths, _rules
from jaxenv.envs.minigrid._cells import GREEN_GOAL
from jaxenv.envs.minigrid._images import Eyes
from jaxenv.envs.minigrid._level import Level
from jaxenv.envs.minigrid._notation import MAX_THINGS
from jaxenv.envs.minigrid._state import GONE, MAX_SIDE, MiniGridState, beyond, cell_of, place, place_of
from jaxenv.envs.minigrid._task import GREEN_SQUARE, Task
from jaxenv.ops import is_concrete
from jaxenv.validate import as_count, as_key, describe, require


class Maze(Task):
    """A maze with no border of its own. A level is a start state, and all levels have one shape."""

    max_width: int = static(13, at_least=2, at_most=MAX_SIDE)  # the columns of a random level, and the most
    max_height: int = static(13, at_least=2, at_most=MAX_SIDE)  # the rows of a random level, and the most
    num_walls: int | None = static(None, at_least=0)  # cells drawn, with repeats; None for 25 in every 169
    max_objects: int = static(0, at_least=0, at_most=MAX_THINGS - 1)  # in a given level, besides its goal
    allow_lava: bool = static(False)  # whether a given level may hold lava
    agent_view_size = 5
    see_through_walls = True

    missions = (GREEN_SQUARE,)
    _own_max_steps = 250

    def __post_init__(self) -> None:
        if self._num_walls > (most := math.prod(self._shape) - 2):
            raise ValueError(
                f"Maze.num_walls must be at most {most} on a grid of {self.max_width} by {self.max_height}, "
                f"to leave room for the agent and the goal, got {self.num_walls}"
            )

    def from_arrays(
        self,
        walls: Any,
        agent_pos: Any,
        agent_dir: Any,
        goal_pos: Any,
        *,
        objects: Any = None,
        lava: Any = None,
    ) -> MiniGridState:
        """The level with these parts, padded with walls on the right and below. Leading axes make a batch.

        `walls` and `lava` are bools indexed `[y, x]`, and a position is `(x, y)`. `objects` has a row for
        each: x, y and the image's three numbers. Shapes are always checked, and values unless traced.
        """
        parts = _arrays.Parts(walls, agent_pos, agent_dir, goal_pos, objects, lava)
        return _arrays.packed(parts, self._capacity)

    def from_text(self, text: Any) -> MiniGridState:
        """The level of a text map with one start and a green goal. A list of maps gives a batch."""
        return _arrays.from_text(text, self._capacity)

    def to_arrays(self, state: Any) -> dict[str, Array]:
        """The arguments of `from_arrays` for a state or a batch, at the capacity's size."""
        return _arrays.unpacked(self._own(state, "to_arrays"), self.max_width)

    def mutate(self, key: Array, state: Any, num_edits: ArrayLike = 1) -> MiniGridState:
        """A level or a batch after `num_edits` edits, as by jaxued's `make_level_mutator_minimax`.

        With equal chances, an edit does nothing, adds or removes a wall, or moves the goal to an empty cell.
        One key serves a whole batch.
        """
        key, state = as_key(key, "Maze.mutate"), self._own(state, "mutate")
        if np.ndim(num_edits) or not jnp.issubdtype(jnp.result_type(num_edits), jnp.integer):
            raise TypeError(f"Maze.mutate: num_edits must be one int, got {describe(num_edits)}")
        if is_concrete(num_edits):
            num_edits = as_count("num_edits", num_edits, least=0)
        keys = random.split(key, state.x.shape) if state.x.shape else key
        return _for_each(lambda *own: _mutation.mutated(*own, num_edits, self.max_width), state, keys)

    def shortest_path(self, state: Any) -> Array:
        """The fewest turns and steps that win from a state or a batch, as float32; infinity if none do.

        The path handles no object, so all but open doors are in its way.
        """
        state = self._own(state, "shortest_path")
        return _for_each(lambda state: _paths.fewest_actions(state, self.max_width), state)

    def validate_state(self, state: MiniGridState) -> None:
        self._require_width(state, "the level")
        super().validate_state(state._replace(terrain=state.terrain & ~beyond(self.max_width)))
        goal = int(state.things[0])
        require(cell_of(goal) == GREEN_GOAL and place_of(goal) != GONE, "state.things[0] must be the goal")
        require(place_of(goal) != place(state.x, state.y), "the agent cannot stand on the goal of a maze")

    @property
    def _shape(self) -> tuple[int, int]:
        return self.max_width, self.max_height

    @property
    def _eyes(self) -> Eyes:
        return super()._eyes._replace(only_walls_and_goal=not (self.max_objects or self.allow_lava))

    @property
    def _capacity(self) -> _arrays.Capacity:
        return _arrays.Capacity(*self._shape, self.max_objects, self.allow_lava)

    @property
    def _num_walls(self) -> int:
        return 25 * math.prod(self._shape) // 169 if self.num_walls is None else self.num_walls

    @property
    def _draws(self) -> int:
        return self._num_walls + 3

    def _lay_out(self, level: Level) -> None:
        cells = level.dice.between(0, np.full((self._num_walls, 1), math.prod(self._shape), np.int32))
        y, x = jnp.divmod(jnp.uint32(cells), np.uint32(self.max_width))
        level.walls = lax.reduce(level.area(x, jnp.int32(y)), np.uint32(0), lax.bitwise_or, [0])
        level.lava = jnp.zeros_like(level.walls) if self.allow_lava else None
        level.scatter_agent()
        level.scatter(GREEN_GOAL)
        level.reserve(self.max_objects)
        level.walls |= beyond(self.max_width)

    def _act(self, state: MiniGridState, action: Array) -> tuple[MiniGridState, Array]:
        return _rules.act(state, action, self.max_width, enters_goals=False, handles=self.max_objects > 0)

    def _own(self, state: Any, method: str) -> MiniGridState:
        """The innermost state, which must have this maze's shapes."""
        if not isinstance(state := innermost_state(state), MiniGridState):
            raise TypeError(
                f"Maze.{method} takes a level or a state of a maze, such as task.start, got {describe(state)}"
            )
        state = MiniGridState(*map(jnp.asarray, state))
        for name, shape in (
            ("terrain", (1 + self.allow_lava, self.max_height)),
            ("things", (1 + self.max_objects,)),
        ):
            if (given := getattr(state, name).shape) != state.x.shape + shape:
                raise ValueError(
                    f"Maze.{method}: state.{name} must have shape {state.x.shape + shape}, got {given}. A "
                    "level fits only a maze of the same max_height, max_objects and allow_lava."
                )
        if is_concrete(state):
            self._require_width(state, f"Maze.{method}: a level")
        return state

    def _require_width(self, state: MiniGridState, name: str) -> None:
        is_closed = ~np.asarray(state.terrain)[..., 0, :] & beyond(self.max_width) == 0
        require(is_closed, f"{name} has open cells past the maze's max_width of {self.max_width}")


def _for_each(function: Callable[..., Any], state: MiniGridState, *others: Array) -> Any:
    for _ in state.x.shape:
        function = jax.vmap(function)
    return function(state, *others)
