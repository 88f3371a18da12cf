"""The games that are won by the first line of a given length."""

import math
from collections.abc import Callable
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxenv.envs._game import sides
from jaxenv.envs.games import _positions
from jaxenv.ops import Bitboard, Grid, bools, planes
from jaxenv.validate import require

_has_line = jax.jit(Grid.has_line, static_argnums=(0, 2))  # for checking many lanes, one by one


class InALineState(NamedTuple):
    mover: Bitboard  # a bitboard: the pieces of the player to move
    waiter: Bitboard  # the other player's pieces
    player: Array  # int32 (): the seat to move
    over: Array  # bool (): the game has ended


class InALine(_positions.BoardGame):
    """Action `i` is legal while cell `i` is empty."""

    _length: ClassVar[int]

    def _cell_taken(self, empty: Bitboard, action: Array) -> Bitboard:
        raise NotImplementedError

    def initial(self, key: Array) -> InALineState:
        return InALineState(self._grid.nothing, self._grid.nothing, jnp.int32(0), jnp.bool_(False))

    def _set_up(self, first: set[int], second: set[int], player: int | None) -> InALineState:
        def has_line(cells: set[int]) -> bool:
            return bool(_has_line(self._grid, _positions.bitboard_of(cells, self._grid), self._length))

        player = _positions.whose_turn(first, second, player)
        mover, waiter = (second, first) if player else (first, second)
        require(not has_line(mover), f"player {1 - player} has moved although player {player} had a line")
        self._require_order(mover, waiter, lambda last: not has_line(waiter - {last}))
        over = has_line(waiter) or len(first | second) == math.prod(self._grid)
        boards = (_positions.bitboard_of(cells, self._grid) for cells in (mover, waiter))
        return InALineState._make((*boards, jnp.int32(player), jnp.bool_(over)))

    def _require_order(self, mover: set[int], waiter: set[int], can_be_last: Callable[[int], bool]) -> None:
        """Raises unless the pieces can have been placed in turns. On 3 by 3, they always can."""

    def validate_state(self, state: InALineState) -> None:
        super().validate_state(state)
        mover, waiter = _positions.pieces_of(state, self._grid)
        _positions.require_over_if(state, len(mover | waiter) == math.prod(self._grid), "the board is full")
        has_line = any(_has_line(self._grid, pieces, self._length) for pieces in (state.mover, state.waiter))
        _positions.require_over_if(state, has_line, "a player has a line")

    def _allows(self, state: InALineState, action: Array) -> Array:
        return ~(state.mover | state.waiter).has(action)

    def _play(self, key: Array, state: InALineState, action: Array) -> tuple[InALineState, Array]:
        empty = self._grid.everything - state.mover - state.waiter
        pieces = state.mover | self._cell_taken(empty, action)
        wins, is_full = self._grid.has_line(pieces, self._length), ~(empty - pieces).any()
        return InALineState(state.waiter, pieces, 1 - state.player, wins | is_full), jnp.int32(wins)

    @property
    def _view_shape(self) -> tuple[int, ...]:
        return *self._grid, 2

    def _view(self, state: InALineState, player: Array) -> Array:
        return planes(sides(state, player), self._grid)

    def _action_mask(self, state: InALineState) -> Array:
        closed = (state.mover | state.waiter).when(~state.over)
        return bools(self._grid.everything - closed, self.action_space.flat_size)
