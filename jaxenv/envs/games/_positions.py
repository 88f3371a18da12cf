"""Positions: given as boards, checked on the host as sets of cells, and known again by a hash."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxenv import random
from jaxenv.envs._game import TwoPlayerGame, require_own_state
from jaxenv.ops import Bitboard, Grid, compiled_apart, lanes_last, union
from jaxenv.validate import as_count, describe, require


class BoardGame(TwoPlayerGame):
    """A game whose pieces are all alike, and are the first two planes of its view."""

    _grid: ClassVar[Grid]

    def _set_up(self, first: set[int], second: set[int], player: int | None) -> Any:
        """The state with these cells for player 0 and player 1. It raises if they break the rules."""
        raise NotImplementedError

    def from_board(self, board: ArrayLike, player: int | None = None) -> Any:
        """The state for a board, for `reset_to`: 1 for a piece of player 0, -1 for one of player 1, else 0.

        `player` is the seat to move. By default it follows from the number of pieces, but in Go it is 0.
        """
        cells = read_board(board, self._grid, {0, 1, -1}, "1 for player 0, -1 for player 1 or 0 for nobody")
        first, second = (set(np.flatnonzero(cells == sign).tolist()) for sign in (1, -1))
        seat = None if player is None else as_count("from_board's player", player, 0, 1)
        try:
            return jax.tree.map(jnp.asarray, self._set_up(first, second, seat))
        except ValueError as error:
            raise ValueError(f"no game of {type(self).__name__} has this board: {error}") from None

    def to_board(self, state: Any) -> Array:
        """One game's board as int8, as `from_board` takes it."""
        require_own_state(self, state, "to_board(state)")
        planes = jnp.int8(self.observe_as(state, 0))
        return planes[..., 0] - planes[..., 1]


def read_board(board: ArrayLike, grid: Grid, values: set[int], meaning: str) -> Any:
    try:
        cells = np.asarray(board)
    except ValueError:
        raise ValueError(f"the board's rows must all have {grid.columns} cells") from None
    if cells.dtype.kind not in "iuf":
        raise TypeError(f"a board is an array of numbers, {meaning}, got {describe(board)}")
    require(cells.shape == grid, f"the board must have shape {tuple(grid)}, got {cells.shape}")
    for cell in np.flatnonzero(~np.isin(cells, list(values)))[:1]:
        raise ValueError(f"the board has {cells.flat[cell]} at {place_of(cell, grid)}; a cell is {meaning}")
    return cells.astype(int)


def whose_turn(first: set[int], second: set[int], player: int | None) -> int:
    """In a game where each move adds one piece for good."""
    seat = len(first) - len(second)
    require(
        seat in (0, 1),
        f"player 0 begins, so must have as many pieces as player 1 or one more, "
        f"not {len(first)} to {len(second)}",
    )
    require(player in (None, seat), f"by the number of pieces, player {seat} is to move")
    return seat


def place_of(cell: int, grid: Grid) -> str:
    return "row {}, column {}".format(*divmod(cell, grid.columns))


def bitboard_of(cells: set[int], grid: Grid) -> Bitboard:
    return Bitboard.of(np.isin(np.arange(math.prod(grid)), list(cells)))


def cells_of(words: Iterable[Any]) -> set[int]:
    bits = sum(int(word) << 32 * index for index, word in enumerate(words))
    return {cell for cell in range(bits.bit_length()) if bits >> cell & 1}


def pieces_of(state: Any, grid: Grid) -> tuple[set[int], set[int]]:
    """The cells of `state.mover` and of `state.waiter`, which must be distinct and on the board."""
    mover, waiter, count = cells_of(state.mover.words), cells_of(state.waiter.words), grid.rows * grid.columns
    require(max(mover | waiter, default=0) < count, f"the pieces must lie in the cells from 0 to {count - 1}")
    require(not mover & waiter, "no cell can be in both state.mover and state.waiter")
    return mover, waiter


def chains_of(stones: set[int], beside: Callable[[int], set[int]]) -> Iterator[set[int]]:
    """The connected groups among `stones`."""
    left = set(stones)
    while left:
        chain = [left.pop()]
        for stone in chain:
            chain += beside(stone) & left
            left -= beside(stone)
        yield set(chain)


def require_over_if(state: Any, has_ended: Any, reason: str) -> None:
    require(state.over or not has_ended, f"state.over must be true, since {reason}")


def require_history(state: Any) -> None:
    if state.history is None:
        raise TypeError('this state has no history, so it is not from a game with view="history"')


@jax.jit  # or every eager call would compile it
@lanes_last
def hash_of(first: Array, second: Array) -> Array:
    """Two words, of shape (2, 1), for a position that is given as two vectors of words."""
    keys = jax.random.wrap_key_data(jnp.stack([first, second], -1), impl="threefry2x32")
    salts = np.arange(len(keys), dtype=np.uint32)
    hashes = jax.random.key_data(jax.vmap(jax.vmap(random.fold_in, (0, None)))(keys, salts))
    halves = compiled_apart(lambda halves: halves)((hashes[..., 0], hashes[..., 1]))
    return jnp.stack([half.sum(0, jnp.uint32, keepdims=True) for half in halves])


def has_hash(seen: Array, position: Array) -> Array:
    return union(seen ^ position).min() == 0
