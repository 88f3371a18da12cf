"""Laying out a level. An area is a word for each row of the grid, with a bit for each of its cells."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv.envs.minigrid._cells import COLORS
from jaxenv.envs.minigrid._dice import Dice
from jaxenv.envs.minigrid._state import GONE, MiniGridState, place, thing
from jaxenv.ops import union


class Level:
    """A grid under construction. Its border is a wall, unless `walls` is replaced."""

    def __init__(self, width: int, height: int, dice: Dice) -> None:
        self.width, self.height, self.dice = width, height, dice
        self.walls = self.outline(0, 0, width, height)
        self.lava: Array | None = None
        self.mission: Any = 0
        self._things: list[Any] = []
        self._occupied = self._of_agent = jnp.zeros(height, jnp.uint32)

    def area(self, x: Any, y: Any, width: Any = 1, height: Any = 1) -> Array:
        """A rectangle, from its top left cell."""
        columns = (np.uint32(1) << jnp.uint32(width)) - 1 << jnp.uint32(x)
        rows = jnp.uint32(np.arange(self.height, dtype=np.int32) - y) < jnp.uint32(height)
        return jnp.where(rows, columns, 0)

    def outline(self, x: Any, y: Any, width: Any, height: Any) -> Array:
        across = self.area(x, y, width) | self.area(x, y + height - 1, width)
        return across | self.area(x, y, 1, height) | self.area(x + width - 1, y, 1, height)

    def obstruct(self, area: Array, obstacle_type: str) -> None:
        """Fills an area with "lava" or with "wall"."""
        if obstacle_type == "lava":
            self.lava = area if self.lava is None else self.lava | area
        else:
            self.walls |= area

    def color(self) -> Array:
        return self.dice.between(0, len(COLORS))

    def put(self, cell: Any, x: Any, y: Any, is_there: Any = True) -> None:
        """Puts a thing in a cell, in place of any wall. Arrays put several, each in a cell of its own."""
        x, y, is_there = (jnp.reshape(part, (-1, 1)) for part in (x, y, is_there))
        area = union(jnp.where(is_there, self.area(x, y), 0))
        self.walls &= ~area
        self._occupied |= area
        self._things.append(thing(jnp.where(is_there, place(x, y), GONE).ravel(), cell))

    def reserve(self, count: int) -> None:
        """Adds absent things, so that the state has the shape of a level with more."""
        self._things.append(np.full(count, thing(GONE, 0), np.int32))

    def scatter(self, cell: Any, within: Array | None = None) -> None:
        """Puts a thing in a random empty cell."""
        self.put(cell, *self.dice.bit_of(self._empty(within)))

    def put_agent(self, x: Any, y: Any, direction: Any) -> None:
        self._agent, self._of_agent = (x, y, direction), self.area(x, y)

    def scatter_agent(self, within: Array | None = None) -> None:
        self.put_agent(*self.dice.bit_of(self._empty(within)), self.dice.between(0, 4))

    def scatter_agent_facing_no_thing(self, within: Array) -> None:
        """Every such pair of a cell and a direction is equally likely, as it is by trying until one fits."""
        things = self._occupied
        facing = things >> 1, jnp.roll(things, -1), things << 1, jnp.roll(things, 1)
        x, row = self.dice.bit_of(jnp.concatenate([self._empty(within) & ~area for area in facing]))
        self.put_agent(x, row % self.height, row // self.height)

    def state(self) -> MiniGridState:
        terrain = jnp.stack([self.walls] if self.lava is None else [self.walls, self.lava])
        things = jnp.concatenate(self._things or [np.array([thing(GONE, 0)])], dtype=jnp.int32)
        x, y, direction = map(jnp.int32, self._agent)
        return MiniGridState(x, y, direction, terrain, things, jnp.int32(self.mission), jnp.int32(0))

    def _empty(self, within: Array | None) -> Array:
        taken = [self.walls, self._occupied, self._of_agent, *([] if self.lava is None else [self.lava])]
        return (self.area(0, 0, self.width, self.height) if within is None else within) & ~union(taken)
