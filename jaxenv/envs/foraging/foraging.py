"""Collect all the food. Players beside one lift it together if their levels add up to its own.

Observation: For each player, `observation` has a row, a column and a level for each food in sight, in reading
    order, and then for itself and each other player in sight. Empty places are -1, -1, 0. Rows and columns
    count from the corner of what it sees. `action_mask` has the moves that stay on the field and off the
    food, and lifting beside a food.
Actions: Wait 0, north 1, south 2, west 3, east 4, lift 5. An illegal one waits. Players who want one cell all
    stay.
Reward: A food's share of all the food's levels, split among those who lift it by their own levels. So a team
    that clears the field earns 1 between them.
End: The food is gone, or the time limit.
Picture: Players are blue squares and food is red discs, each with its level.
Reference: lbforaging 2.0.0.
Differences: The time limit truncates. Every episode starts as the original's first does; its later ones keep
    players off the cells where others ended. Levels have one range for all. The grid observation is left out.
"""

from dataclasses import KW_ONLY
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import Env, Outcome, faults, param, random, spaces, static
from jaxenv.envs._lanewise import any_cell, below, bit, distinct, places, total
from jaxenv.envs._lettering import write
from jaxenv.ops import jit_method, lanes_last, short_lookup
from jaxenv.render import Canvas
from jaxenv.validate import require, require_ascending, require_between, require_within

_LIFT = 5
_DOWN, _RIGHT = np.array([[0, -1, 1, 0, 0, 0], [0, 0, 0, -1, 1, 0]], np.int32)  # of each action
_WIDEST, _HIGHEST_LEVEL = 32, 30


class ForagingState(NamedTuple):
    row: Array  # int32 (players,): from the top
    column: Array  # int32 (players,): from the left
    level: Array  # int32 (players,): what each can lift
    food_row: Array  # int32 (max_num_food,): never on the field's edge
    food_column: Array  # int32 (max_num_food,): likewise. No cell is beside two foods
    food_level: Array  # int32 (max_num_food,): 0 if it is gone, or found no room
    all_food: Array  # int32 (): the sum of the foods' levels at the start


class Foraging(Env):
    """Players and food on a grid."""

    _: KW_ONLY
    players: int = static(2, at_least=1, at_most=32)  # how many
    field_size: Any = static((8, 8))  # rows and columns, each from 3 to 32
    max_num_food: int = static(2, at_least=1, at_most=32)  # fewer are placed if there is no room
    sight: int | None = static(None, at_least=0)  # cells seen each way; None for all
    force_coop: bool = static(False)  # every food has the highest level
    min_player_level: int = static(1, at_least=1)  # levels are drawn from here
    max_player_level: int = static(2, at_most=_HIGHEST_LEVEL)  # to here
    min_food_level: int = static(1, at_least=1)  # likewise
    max_food_level: int | None = static(None, at_most=3 * _HIGHEST_LEVEL)  # None: the three weakest together
    observe_agent_levels: bool = static(True)  # without, a player has only a row and a column
    normalize_reward: bool = static(True)  # without, each who lifts earns its level times the food's
    penalty: float = param(0.0)  # for each who tries a lift that fails

    max_episode_steps = 50
    render_fps = 4
    sparse_reset = "cpu"
    action_names = ("wait", "north", "south", "west", "east", "lift")

    def __post_init__(self) -> None:
        size = self.field_size
        if (
            not isinstance(size, tuple)
            or len(size) != 2
            or not all(type(n) is int and 3 <= n <= _WIDEST for n in size)
        ):
            raise ValueError(f"Foraging.field_size must be two ints from 3 to {_WIDEST}, got {size!r}")
        require(
            self.players < size[0] * size[1],
            f"Foraging.players is {self.players}, but a field of {size[0]} by {size[1]} has room for only "
            f"{size[0] * size[1] - 1} and a food",
        )
        require_ascending(self, "min_player_level", "max_player_level")
        most = (
            self.max_food_level
            if self.max_food_level is not None
            else min(self.players, 3) * self.min_player_level
        )
        require(
            self.min_food_level <= most,
            f"Foraging.min_food_level must be at most {most}, which is max_food_level, or for None what the "
            f"weakest team can lift, got {self.min_food_level}",
        )

    @property
    def _highest_food(self) -> int:
        return self.max_food_level or min(self.players, 3) * self.max_player_level

    @property
    def _shown(self) -> Any:
        """Which numbers of the foods' and players' triples are observed."""
        is_players_level = np.outer(
            np.arange(self.max_num_food + self.players) >= self.max_num_food, [0, 0, 1]
        )
        return np.flatnonzero(self.observe_agent_levels | (is_players_level == 0))

    @property
    def global_state_space(self) -> spaces.Box:
        levels = [self._highest_food] * self.max_num_food + [self.max_player_level] * self.players
        high = np.ravel([(self.field_size[0] - 1, self.field_size[1] - 1, level) for level in levels])
        return spaces.Box(np.tile([-1, -1, 0], len(levels)), high, high.shape)

    @property
    def observation_space(self) -> spaces.Dict:
        low, high = (
            np.asarray(bound)[self._shown]
            for bound in (self.global_state_space.low, self.global_state_space.high)
        )
        return spaces.Dict(
            observation=spaces.Box(low, high, (self.players, len(low))),
            action_mask=spaces.Box(0, 1, (self.players, len(_DOWN)), bool),
        )

    @property
    def action_space(self) -> spaces.Discrete:
        return spaces.Discrete(len(_DOWN), shape=self.players)

    @property
    def reward_space(self) -> spaces.Box:
        return spaces.Box(-np.inf, np.inf, (self.players,))

    @jit_method
    def initial(self, key: Array) -> ForagingState:
        words = random.bits(key, (2, self.players + self.max_num_food))
        return self._scattered(*jnp.split(words, [self.players], 1))

    @lanes_last
    def _scattered(self, for_players: Array, for_food: Array) -> ForagingState:
        (rows, columns), player = self.field_size, places(self.players)
        row, column = jnp.divmod(distinct(for_players[0], rows * columns), columns)
        level = self.min_player_level + below(
            for_players[1], self.max_player_level - self.min_player_level + 1
        )

        def place_food(free: Array, word: Array) -> tuple[Array, tuple[Array, Array, Array]]:
            has_room, (y, x) = (free != 0).any(0), any_cell(free, word)
            reach = 2 - abs(places(rows) - y)  # within two steps of a food there is no other
            near = jnp.where(reach >= 0, bit(x + reach + 1) - bit(jnp.maximum(x - reach, 0)), 0)
            return free & ~near, (jnp.where(has_room, y, 1), jnp.where(has_room, x, 1), has_room)

        inside = np.where((places(rows) > 0) & (places(rows) < rows - 1), 2 ** (columns - 1) - 2, 0).astype(
            np.uint32
        )
        taken = total(jnp.where(row[:, None] == places(rows), bit(column)[:, None], 0))
        food_row, food_column, is_placed = jax.lax.scan(place_food, ~taken & inside, for_food[0])[1]

        order = level * self.players + player
        highest = self.max_food_level or total(jnp.where(total(order[:, None] < order) < 3, level, 0))
        lowest = highest if self.force_coop else self.min_food_level
        food_level = jnp.where(is_placed, lowest + below(for_food[1], highest - lowest + 1), 0)
        return ForagingState(row, column, level, food_row, food_column, food_level, total(food_level))

    @jit_method
    def transition(self, key: Array, state: ForagingState, action: Array) -> tuple[ForagingState, Outcome]:
        state, reward, is_clear = self._play(state, action)
        return state, Outcome(reward, is_clear)

    @lanes_last
    def _play(self, state: ForagingState, action: Array) -> tuple[ForagingState, Array, Array]:
        down, right = (short_lookup(list(steps), action) for steps in (_DOWN, _RIGHT))
        can_go = self._is_open(state, state.row + down, state.column + right)
        row, column = state.row + can_go * down, state.column + can_go * right
        is_alone = total((row[:, None] == row) & (column[:, None] == column)) == 1

        lifts = (action == _LIFT) & _is_beside(state)  # by food and player
        strength, weight = total(jnp.where(lifts, state.level, 0).swapaxes(0, 1)), state.food_level
        is_lifted = strength >= weight
        own_strength, own_weight = (total(jnp.where(lifts, each[:, None], 0)) for each in (strength, weight))
        shares = jnp.maximum(own_strength * state.all_food, 1) if self.normalize_reward else 1
        reward = jnp.where(
            own_strength >= own_weight, jnp.float32(state.level * own_weight) / shares, 0 - self.penalty
        )
        row, column = jnp.where(is_alone, row, state.row), jnp.where(is_alone, column, state.column)
        return (
            state._replace(row=row, column=column, food_level=jnp.where(is_lifted, 0, weight)),
            reward,
            is_lifted.all(0),
        )

    def _is_open(self, state: ForagingState, row: Array, column: Array) -> Array:
        y, x, level = (jnp.expand_dims(each, range(1, row.ndim)) for each in state[3:6])
        is_inside = (row >= 0) & (row < self.field_size[0]) & (column >= 0) & (column < self.field_size[1])
        return is_inside & ~((y == row) & (x == column) & (level > 0)).any(0)

    @faults.never_nan
    @jit_method
    def observe(self, state: ForagingState) -> dict[str, Array]:
        triples, mask = self._seen(state)
        return {
            "observation": triples if self.observe_agent_levels else triples[:, self._shown],
            "action_mask": mask,
        }

    @lanes_last
    def _seen(self, state: ForagingState) -> tuple[Array, Array]:
        sight = min(max(self.field_size), _WIDEST if self.sight is None else self.sight)
        top, left = jnp.maximum(state.row - sight, 0), jnp.maximum(state.column - sight, 0)

        # By thing and viewer. Near the top and the left edge, players are seen from further off than food.
        y, x, level = (each[:, None] for each in state[3:6])
        in_sight = (level > 0) & (jnp.maximum(abs(y - state.row), abs(x - state.column)) <= sight)
        foods = _listed(in_sight, (y * _WIDEST + x), y - top, x - left, level)
        y, x, player = state.row[:, None] - top, state.column[:, None] - left, places(self.players, 2)
        in_sight = (jnp.minimum(y, x) >= 0) & (jnp.maximum(y, x) <= 2 * sight)
        players = _listed(in_sight, np.where(player == player[:, 0], -1, player), y, x, state.level[:, None])

        shift, least = np.array([[0, 8, 16], [-1, -1, 0]], np.int32)[..., None]
        triples = (jnp.concatenate([foods, players], 1)[:, :, None] >> shift & 255) + least
        is_open = self._is_open(
            state, state.row[:, None] + _DOWN[:, None], state.column[:, None] + _RIGHT[:, None]
        )
        mask = jnp.where(places(len(_DOWN)) == _LIFT, _is_beside(state).any(0)[:, None], is_open)
        return jnp.float32(triples).reshape(self.players, -1, mask.shape[-1]), mask

    @jit_method
    def observe_globally(self, state: ForagingState) -> Array:
        """A row, a column and a level for each food, or -1, -1, 0 if it is gone; and then for each player."""
        foods = jnp.where(
            state.food_level[:, None] > 0, jnp.stack(state[3:6], 1), np.array([-1, -1, 0], np.int32)
        )
        return jnp.float32(jnp.concatenate([foods, jnp.stack(state[:3], 1)]).ravel())

    def validate_state(self, state: ForagingState) -> None:
        rows, columns = self.field_size
        require_within(state, row=(0, rows - 1), column=(0, columns - 1), level=(1, self.max_player_level))
        require_within(state, food_level=(0, self._highest_food))
        require_within(state, all_food=(state.food_level.sum(), np.inf))
        y, x = state.food_row[state.food_level > 0], state.food_column[state.food_level > 0]
        require_between("state.food_row", y, 1, rows - 2)
        require_between("state.food_column", x, 1, columns - 2)
        apart = abs(y[:, None] - y) + abs(x[:, None] - x)
        require((apart > 2) | np.eye(len(y), dtype=bool), "two foods must be at least three steps apart")
        require((y[:, None] != state.row) | (x[:, None] != state.column), "a player cannot stand on food")

    def render(self, state: ForagingState) -> Array:
        side, most = min(40, 400 // max(self.field_size)), max(self._highest_food, self.max_player_level)
        empty = Canvas(side, side, "sand").rectangle((0, 0), (0.94, 0.94), "paper")
        shapes = empty.circle((0, 0), 0.4, "red"), empty.rectangle((0, 0), (0.78, 0.78), "blue", radius=0.14)
        tiles = [write(shape, str(level), 0.34, "white") for shape in shapes for level in range(1, most + 1)]
        rows, columns = np.indices(self.field_size)

        def laid_out(row: Array, column: Array, tile: Array) -> Array:
            is_there = (row[:, None, None] == rows) & (column[:, None, None] == columns)
            return jnp.where(is_there, tile[:, None, None], 0).max(0)

        cells = jnp.maximum(laid_out(*state[3:6]), laid_out(state.row, state.column, most + state.level))
        return Canvas.grid(cells, [empty, *tiles]).image()


def _is_beside(state: ForagingState) -> Array:
    """By food and player."""
    steps = abs(state.food_row[:, None] - state.row) + abs(state.food_column[:, None] - state.column)
    return (steps == 1) & (state.food_level[:, None] > 0)


def _listed(in_sight: Array, order: Any, row: Array, column: Array, level: Array) -> Array:
    """From things by viewer, each viewer's list of those in sight. An entry is three bytes, or 0."""
    place = total(in_sight[:, None] & (order[:, None] < order))
    entry = jnp.where(in_sight, row + 1 | column + 1 << 8 | level << 16, 0)
    return total(jnp.where(place[:, :, None] == places(len(place)), entry[:, :, None], 0))
