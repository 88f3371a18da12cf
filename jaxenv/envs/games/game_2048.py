"""Slide the tiles of a 4 by 4 board. Two equal tiles that meet merge into their sum.

It starts with two tiles, and each move brings another, in a random empty cell: a 2, or one time in ten a 4.

Observation: A dict of `observation` and `action_mask`. Plane 0 has the empty cells, and plane `k` the tiles
    of `2 ** k`.
Actions: Up 0, right 1, down 2, left 3. A move that would change nothing is illegal: it ends the game and
    earns 0.
Reward: The sum of the tiles that the move's merges make.
End: No move is legal, a tile of `max_tile` is made, or `2 * max_tile - 1` moves have been played.
Picture: The tiles with their numbers.
Reference: OpenSpiel 2.0.2's `2048`.
Differences: OpenSpiel leaves a move out of its legal ones if all it does is merge a tile into one that the
    last move made, though it plays that move correctly when given it. Here, as in the web game, it is legal.
    OpenSpiel also lets a move that changes nothing go by. To play on beyond 2048, raise `max_tile`.
"""

import itertools
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxenv import random, spaces, static
from jaxenv.envs._draws import draw_below
from jaxenv.envs._game import Game, require_own_state
from jaxenv.envs.games import _drawing, _positions, _tiles
from jaxenv.envs.games._tiles import Rows
from jaxenv.ops import Bitboard, Grid, bools, computed_once, jit_method, select
from jaxenv.validate import require, require_between, require_within

_UP, _RIGHT, _DOWN, _LEFT = range(4)
_MAX_TILES = tuple(2**exponent for exponent in range(3, 18))


class Game2048State(NamedTuple):
    rows: Rows  # four uint32 (): a byte for each cell, from the low one on the left: k for 2 ** k, 0 if empty
    move_count: Array  # int32 (): the moves so far
    over: Array  # bool (): the game has ended


class Game2048(Game):
    """2048, for one player."""

    max_tile: int = static(2048, choices=_MAX_TILES)  # the tile that ends the game

    action_space = spaces.Discrete(4)
    action_names = ("up", "right", "down", "left")
    render_fps = 5

    @property
    def observation_space(self) -> spaces.Dict:
        return spaces.Dict(
            observation=spaces.Box(0, 1, (4, 4, self._top + 1), bool),
            action_mask=spaces.Box(0, 1, (4,), bool),
        )

    @property
    def reward_space(self) -> spaces.Box:
        return spaces.Box(0, 8 * self.max_tile, ())

    def initial(self, key: Array) -> Game2048State:
        second, first = jnp.divmod(jnp.uint32(draw_below(key, 150 * 160)), 160)
        rows = _spawned(_spawned((jnp.uint32(0),) * 4, first), second)
        return Game2048State(rows, jnp.int32(0), jnp.bool_(False))

    def from_board(self, board: ArrayLike) -> Game2048State:
        """The state for a board of the tiles' numbers, with 0 for an empty cell, for `reset_to`."""
        numbers = {0, *(2**exponent for exponent in range(1, self._top + 1))}
        tiles = _positions.read_board(
            board, Grid(4, 4), numbers, f"0 or a power of 2 from 2 to {self.max_tile}"
        )
        require(tiles.any(), "the board must have a tile")
        rows = tuple(
            map(jnp.asarray, np.log2(np.maximum(tiles, 1)).astype(np.uint8, order="C").view("<u4")[:, 0])
        )
        return Game2048State(rows, jnp.int32(0), jnp.bool_(_is_stuck(tiles) or tiles.max() == self.max_tile))

    def to_board(self, state: Game2048State) -> Array:
        """One game's board as int32, as `from_board` takes it."""
        require_own_state(self, state, "to_board(state)")
        return 1 << jnp.int32(_tiles.exponents(state.rows)) & ~1

    def validate_state(self, state: Game2048State) -> None:
        tiles = np.array(state.rows, "<u4").view(np.uint8).reshape(4, 4)
        require_between("each byte of state.rows", tiles, 0, self._top)
        require(tiles.any(), "state.rows must hold a tile")
        most_moves = 2 * self.max_tile - 1
        require_within(state, move_count=(0, most_moves))
        _positions.require_over_if(
            state, _is_stuck(tiles) or state.move_count == most_moves, "no move is left"
        )
        _positions.require_over_if(state, tiles.max() == self._top, "there is a tile of max_tile")

    def _allows(self, state: Game2048State, action: Array) -> Array:
        return _legal_actions(state.rows) >> jnp.uint32(action) & 1 == 1

    def _play(self, key: Array, state: Game2048State, action: Array) -> tuple[Game2048State, Array]:
        rows, score = _slid(state.rows, action)
        rows = computed_once(tuple(rows))
        wins = _tiles.holds(rows, self._top)
        draw = computed_once(random.randint(key, (), 0, 10 * _tiles.empty_count(rows)))
        rows = computed_once(select(wins, rows, _spawned(rows, draw)))
        move_count = state.move_count + 1
        over = wins | (_legal_actions(rows) == 0) | (move_count >= 2 * self.max_tile - 1)
        return Game2048State(rows, move_count, over), score

    @jit_method
    def observe(self, state: Game2048State) -> dict[str, Array]:
        legal = computed_once(jnp.where(state.over, 0b1111, _legal_actions(state.rows)))
        return {
            "observation": _tiles.one_hot_bytes(state.rows, self._top + 1),
            "action_mask": bools(Bitboard((legal,)), 4),
        }

    def render(self, state: Game2048State) -> Array:
        return _drawing.numbers(_tiles.exponents(state.rows), self._top)

    @property
    def _top(self) -> int:
        return self.max_tile.bit_length() - 1


def _is_stuck(tiles: np.ndarray) -> bool:
    return bool(tiles.all()) and all(np.diff(tiles, axis=axis).all() for axis in (0, 1))


def _slid(rows: Rows, action: Array) -> tuple[Rows, Array]:
    """Any move is a move up on a board that is turned first, and turned back afterwards."""
    sideways, backwards = (action == _RIGHT) | (action == _LEFT), (action == _RIGHT) | (action == _DOWN)
    rows = select(sideways, _tiles.transposed(rows), rows)
    rows, score = _tiles.slid_up(select(backwards, rows[::-1], rows))
    rows = select(backwards, rows[::-1], rows)
    return select(sideways, _tiles.transposed(rows), rows), score


def _spawned(rows: Rows, draw: Array) -> Rows:
    """`draw` is uniform below ten times the number of empty cells."""
    rank, tenth = jnp.divmod(jnp.uint32(draw), 10)
    return _tiles.with_tile(rows, rank, jnp.where(tenth == 0, 2, 1))


def _legal_actions(rows: Rows) -> Array:
    """A bit for each action."""
    columns = _tiles.transposed(rows)
    lines = {_UP: rows, _RIGHT: columns[::-1], _DOWN: rows[::-1], _LEFT: columns}
    return jnp.uint32(
        sum(
            jnp.uint32(_tiles.can_slide(list(itertools.pairwise(line)))) << action
            for action, line in lines.items()
        )
    )
