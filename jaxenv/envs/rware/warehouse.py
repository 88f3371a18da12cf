"""Carry a requested shelf to a goal, and then find a free rack to put it back on.

Observation: For each robot, 71 floats: its x and y, whether it is loaded, its direction, and whether it is on
    a highway. Then for each of the 3 by 3 cells around it: a robot and its direction, a shelf, a request.
Actions: Wait 0, forward 1, turn left 2, turn right 3, and load or unload 4. An empty robot passes under
    shelves. Of robots that want one cell, the one with the longest queue behind it moves. A ring moves as
    one, and two that meet head on stay.
Reward: 1 for the robot that delivers, or with `"global"` for all. With `"two_stage"`, half comes on putting
    the shelf back. Another shelf is then requested. `info["deliveries"]` counts the step's.
End: At the time limit, or `max_inactivity_steps` after a delivery.
Picture: Requested shelves are teal and the goals dark. A robot is orange, and red while loaded.
Reference: rware 2.0.0.
Differences: Both limits truncate. With six robots or more, the original can break a tie within a jam of three
    or more by the hashes of their cells, where ours goes by the robots' order. Messages, images and
    `normalised_coordinates` are left out.
"""

from dataclasses import KW_ONLY
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import Env, Outcome, faults, random, spaces, static
from jaxenv.envs._lanewise import any_cell, bit, distinct, places, take, total
from jaxenv.envs._text_map import read_map
from jaxenv.envs.rware import _drawing, _floor, _sensors, _traffic
from jaxenv.envs.rware._floor import DOWN, LEFT, RIGHT, UP, Floor, WarehouseState, as_flags
from jaxenv.ops import Packed, jit_method, lanes_last, lookup, short_lookup
from jaxenv.validate import require, require_within

_FORWARD, _TURN_LEFT, _TURN_RIGHT, _TOGGLE = range(1, 5)
_LEFT_OF, _RIGHT_OF = np.array([[LEFT, RIGHT, DOWN, UP], [RIGHT, LEFT, UP, DOWN]], np.int32)
_DX, _DY = np.array(_traffic.STEPS, np.int32).T
_REWARDS = "individual", "global", "two_stage"


class Warehouse(Env):
    """Robots among blocks of shelves, or on a map of your own."""

    _: KW_ONLY
    n_agents: int = static(4, at_least=1, at_most=64)  # the robots
    request_queue_size: int = static(4, at_least=0, at_most=128)  # the shelves that are requested at a time
    shelf_rows: int = static(1, at_least=1, at_most=63)  # of blocks
    shelf_columns: int = static(3, at_least=1, at_most=9)  # of blocks; an odd number
    column_height: int = static(8, at_least=1, at_most=125)  # of a block, in shelves
    layout: Any = static(None)  # in place of the blocks, a map of x (a rack), . (highway) and g (a goal)
    sensor_range: int = static(1, at_least=0, at_most=5)  # cells seen each way
    reward_type: str = static("individual", choices=_REWARDS)  # who is paid, and when
    max_inactivity_steps: int | None = static(None, at_least=1)  # without a delivery, before it is cut

    max_episode_steps = 500
    render_fps = 10
    sparse_reset = "cpu"
    action_names = ("wait", "forward", "left", "right", "toggle load")

    def __post_init__(self) -> None:
        if self.layout is not None:
            object.__setattr__(self, "layout", read_map("Warehouse.layout", self.layout, "X.G"))
        elif self.shelf_columns % 2 == 0:
            raise ValueError(f"Warehouse.shelf_columns must be odd, got {self.shelf_columns}")
        racks, goals = self._floor
        height, width = racks.shape
        require(
            height <= _floor.TALLEST and width <= _floor.WIDEST,
            f"the warehouse has {height} rows of {width}; "
            f"the limit is {_floor.TALLEST} rows of {_floor.WIDEST}",
        )
        require(
            1 <= len(goals) <= _floor.MOST_GOALS,
            f"Warehouse.layout has {len(goals)} goals (g); a warehouse has 1 to {_floor.MOST_GOALS}",
        )
        require(
            self.n_agents <= racks.size,
            f"Warehouse.n_agents is {self.n_agents}, but the warehouse has only {racks.size} cells",
        )
        require(
            self.request_queue_size < racks.sum(),
            f"Warehouse.request_queue_size is {self.request_queue_size}, "
            f"but must be below the {racks.sum()} shelves",
        )

    @property
    def _floor(self) -> Floor:
        if self.layout is not None:
            return _floor.of_map(self.layout)
        return _floor.in_blocks(self.shelf_rows, self.shelf_columns, self.column_height)

    @property
    def observation_space(self) -> spaces.Box:
        high = np.ones(_sensors.OF_ITSELF + _sensors.OF_A_CELL * (2 * self.sensor_range + 1) ** 2)
        high[1::-1] = np.subtract(self._floor.racks.shape, 1)
        return spaces.Box(0, high, (self.n_agents, len(high)))

    @property
    def action_space(self) -> spaces.Discrete:
        return spaces.Discrete(len(self.action_names), shape=self.n_agents)

    @property
    def reward_space(self) -> spaces.Box:
        return spaces.Box(0, len(self._floor.goals), (self.n_agents,))

    @property
    def global_state_space(self) -> spaces.Box:
        racks = self._floor.racks
        return spaces.Box(0, max(racks.shape), (3 * racks.size + 8 * self.n_agents,))

    @jit_method
    def initial(self, key: Array) -> WarehouseState:
        return self._stocked(random.bits(key, (2 * self.n_agents + self.request_queue_size,)))

    @lanes_last
    def _stocked(self, words: Array) -> WarehouseState:
        racks, rows = self._floor.racks, self._floor.rows[:, None]
        for_cells, for_directions, for_requests = jnp.split(words, [self.n_agents, 2 * self.n_agents])
        y, x = jnp.divmod(distinct(for_cells, racks.size), racks.shape[1])
        requested = jnp.zeros(rows.shape, jnp.uint32)
        if self.request_queue_size:
            shelf = distinct(for_requests, int(racks.sum()))
            row, column = (lookup(each.astype(np.int32), shelf) for each in np.nonzero(racks))
            requested = _marked(len(rows), row, column, True)
        no, direction = jnp.zeros_like(x, bool), jnp.int32(for_directions & 3)
        return WarehouseState(x, y, direction, no, no, jnp.asarray(rows), requested, jnp.zeros(1, jnp.int32))

    @jit_method
    def transition(self, key: Array, state: WarehouseState, action: Array) -> tuple[WarehouseState, Outcome]:
        state, reward, deliveries = self._play(state, action, random.bits(key, (len(self._floor.goals),)))
        is_stuck = self.max_inactivity_steps is not None and state.idle_steps >= self.max_inactivity_steps
        return state, Outcome(reward, False, is_stuck, {"deliveries": deliveries})

    @lanes_last
    def _play(
        self, state: WarehouseState, action: Array, words: Array
    ) -> tuple[WarehouseState, Array, Array]:
        state, returns = self._handled(self._driven(state, action), action)
        state, delivers = self._delivered(state, words)
        deliveries = total(delivers)
        rewards = {
            "individual": delivers,
            "global": jnp.broadcast_to(deliveries, delivers.shape),
            "two_stage": (jnp.float32(delivers) + returns) / 2,
        }
        idle_steps = jnp.where(deliveries > 0, 0, state.idle_steps + 1)
        return state._replace(idle_steps=idle_steps), rewards[self.reward_type], deliveries

    def _driven(self, state: WarehouseState, action: Array) -> WarehouseState:
        height, width = self._floor.racks.shape
        x = jnp.clip(state.x + (action == _FORWARD) * short_lookup(list(_DX), state.direction), 0, width - 1)
        y = jnp.clip(state.y + (action == _FORWARD) * short_lookup(list(_DY), state.direction), 0, height - 1)
        here, ahead = state.y * width + state.x, y * width + x
        meets_carrier = (state.carries[:, None] & (here[:, None] == ahead)).any(0)
        meets_standing_shelf = (take(state.shelves, y) & bit(x) != 0) & ~meets_carrier
        wanted = jnp.where(state.carries & meets_standing_shelf, here, ahead)
        moves = _traffic.right_of_way(here, wanted, state.direction, (height, width))

        def shifted(rows: Array, goes: Array) -> Array:
            return rows & ~_marked(height, state.y, state.x, goes) | _marked(height, y, x, goes)

        left, right = (short_lookup(list(turned), state.direction) for turned in (_LEFT_OF, _RIGHT_OF))
        return state._replace(
            x=jnp.where(moves, x, state.x),
            y=jnp.where(moves, y, state.y),
            direction=jnp.where(
                action == _TURN_LEFT, left, jnp.where(action == _TURN_RIGHT, right, state.direction)
            ),
            shelves=shifted(state.shelves, moves & state.carries),
            requested=shifted(
                state.requested, moves & state.carries & _sensors.is_in(state.requested, state)
            ),
        )

    def _handled(self, state: WarehouseState, action: Array) -> tuple[WarehouseState, Array]:
        """After loading and unloading, and who has put back a shelf that it delivered."""
        loads = (action == _TOGGLE) & ~state.carries & _sensors.is_in(state.shelves, state)
        unloads = (action == _TOGGLE) & state.carries & _sensors.is_in(self._floor.rows, state)
        after = state._replace(
            carries=loads | state.carries & ~unloads, has_delivered=state.has_delivered & ~unloads
        )
        return after, unloads & state.has_delivered

    def _delivered(self, state: WarehouseState, words: Array) -> tuple[WarehouseState, Array]:
        """Goal by goal, a requested shelf gives way to another request. Also, who has delivered."""

        def at_goal(requested: Array, goal: tuple[Array, Array]) -> tuple[Array, Array]:
            (y, x), word = goal
            arrives = requested[y] & bit(x) != 0
            new_y, new_x = any_cell(state.shelves & ~requested, word)
            changes = jnp.where(row == y, bit(x), 0) | jnp.where(row == new_y, bit(new_x), 0)
            delivers = arrives & (state.y == y) & (state.x == x)
            return jnp.where(arrives, requested ^ changes, requested), delivers

        row = places(len(state.shelves))
        requested, by_goal = jax.lax.scan(at_goal, state.requested, (self._floor.goals, words))
        delivers = by_goal.any(0)
        return state._replace(requested=requested, has_delivered=state.has_delivered | delivers), delivers

    @faults.never_nan
    @jit_method
    def observe(self, state: WarehouseState) -> Array:
        return self._sensed(state).unpacked(np.float32)

    @lanes_last
    def _sensed(self, state: WarehouseState) -> Packed:
        return _sensors.sensed(self._floor, self.sensor_range, state)

    @jit_method
    def observe_globally(self, state: WarehouseState) -> Array:
        """The original's global image of shelves, requests and robots, flat; then 8 numbers a robot."""
        height, width = self._floor.racks.shape
        robots = _marked(height, state.y[:, None], state.x[:, None], True)[:, 0]
        image = as_flags(jnp.concatenate([state.shelves, state.requested, robots]), width)
        facing = [state.direction == way for way in range(4)]
        own = jnp.stack([state.x, state.y, state.carries, *facing, state.has_delivered], 1)
        return jnp.concatenate([image.ravel(), own.ravel()], dtype=jnp.float32)

    def validate_state(self, state: WarehouseState) -> None:
        racks = self._floor.racks
        (height, width), shelves = racks.shape, as_flags(state.shelves, racks.shape[1])
        require_within(
            state, x=(0, width - 1), y=(0, height - 1), direction=(0, 3), shelves=(0, 2**width - 1)
        )
        require(len(set(state.y * width + state.x)) == self.n_agents, "the robots must be in different cells")
        require(state.requested & ~state.shelves == 0, "state.requested must be among state.shelves")
        require((state.requested != state.shelves).any(), "some shelf must not be requested")
        require(
            shelves[state.y, state.x] | ~state.carries, "a robot that carries must have a shelf in its cell"
        )
        shelves[state.y[state.carries], state.x[state.carries]] = False
        require(racks | ~shelves, "a shelf that is not carried must stand on a rack")

    def render(self, state: WarehouseState) -> Array:
        return _drawing.picture(self._floor, state)


def _marked(height: int, y: Array, x: Array, where: Array | bool) -> Array:
    """Rows with a bit for each of some different cells."""
    return total(jnp.where((y[:, None] == places(height)), jnp.where(where, bit(x), 0)[:, None], 0))
