"""Take turns to place a stone on a rhombus of 11 by 11 hexagons, and be the first to join your two sides.

Player 0 joins the top row to the bottom one, and player 1 the left column to the right one. A cell touches
the four beside it, the one up and to the right, and the one down and to the left.

Observation: Planes for the viewer's stones and the opponent's, and one that is all true for player 1. The
    board is not transposed for player 1, so that plane tells which sides are the viewer's.
Actions: The cell `11 * row + column`. There is no swap move.
Reward: 1 to the winner and -1 to the loser. There are no draws.
End: A chain of stones joins its player's sides.
Picture: Player 0 is red and player 1 blue.
Reference: OpenSpiel 2.0.2's `hex`.
Differences: None in the rules.
"""

import functools
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import spaces
from jaxenv.envs.games import _drawing, _positions
from jaxenv.ops import Grid, compiled_apart, computed_once, lookup, union, unpack_bits
from jaxenv.validate import require

_SIDE = 11
_CELLS = _SIDE * _SIDE
# Each side counts as one more cell, which holds a stone of its player from the start.
_TOP, _LEFT, _BOTTOM, _RIGHT = range(_CELLS, _CELLS + 4)
_PLACES = np.arange(128, dtype=np.uint8)  # padded to whole vectors
_NO_CHAIN = np.uint8(1)


def _neighbours() -> np.ndarray:
    """The six of each cell."""
    cells = np.arange(_CELLS, dtype=np.int32).reshape(_SIDE, _SIDE)
    framed = np.pad(cells, 1, constant_values=((_TOP, _BOTTOM), (_LEFT, _RIGHT)))
    offsets = ((0, 1), (0, 2), (1, 0), (1, 2), (2, 0), (2, 1))
    return np.stack([framed[row : row + _SIDE, column : column + _SIDE].ravel() for row, column in offsets])


@functools.cache
def _touching(cell: int) -> set[int]:
    """The neighbours of a cell or of a side."""
    table = _neighbours()
    return set((table[:, cell] if cell < _CELLS else np.flatnonzero((table == cell).any(0))).tolist())


class HexState(NamedTuple):
    """Cell `11 * row + column` comes first, then the top, left, bottom and right sides, then padding."""

    chains: Array  # uint8 (128,): 0 if empty, else 2 * (a cell of its chain + 1) + its player
    player: Array  # int32 (): the seat to move
    over: Array  # bool (): the game has ended


class Hex(_positions.BoardGame):
    """Hex without the swap rule."""

    action_space = spaces.Discrete(_CELLS)
    render_fps = 8
    _grid = Grid(_SIDE, _SIDE)
    _view_shape = (_SIDE, _SIDE, 3)

    def initial(self, key: Array) -> HexState:
        return self._set_up(set(), set(), 0)

    def _set_up(self, first: set[int], second: set[int], player: int | None) -> HexState:
        def chains_of(stones: set[int], seat: int) -> list[set[int]]:
            return list(_positions.chains_of(stones | {_TOP + seat, _BOTTOM + seat}, _touching))

        def has_won(stones: set[int], seat: int) -> bool:
            return any({_TOP + seat, _BOTTOM + seat} <= chain for chain in chains_of(stones, seat))

        player = _positions.whose_turn(first, second, player)
        mover, waiter = (second, first) if player else (first, second)
        over = has_won(waiter, 1 - player)
        was_won = over and all(has_won(waiter - {last}, 1 - player) for last in waiter)
        require(not has_won(mover, player) and not was_won, "the game was won before its last move")
        names = np.zeros_like(_PLACES)
        for seat, stones in enumerate((first, second)):
            for chain in chains_of(stones, seat):
                names[list(chain)] = _name(max(chain), seat)
        return HexState(jnp.asarray(names), jnp.int32(player), jnp.bool_(over))

    def validate_state(self, state: HexState) -> None:
        super().validate_state(state)
        names = state.chains.tolist()
        require(not any(names[_RIGHT + 1 :]), "state.chains must end in zeros")
        for player in (0, 1):
            stones = {cell for cell, name in enumerate(names) if name and name % 2 == player}
            sides = {_TOP + player, _BOTTOM + player}
            require(sides <= stones, "state.chains must have each side as a stone of its player")
            for chain in _positions.chains_of(stones, _touching):
                name, *others = {names[cell] for cell in chain}
                require(
                    not others and name // 2 - 1 in chain,
                    "state.chains must name each chain after one of its cells",
                )
                _positions.require_over_if(state, sides <= chain, "a chain joins its player's sides")

    def _allows(self, state: HexState, action: Array) -> Array:
        return lookup(state.chains, action) == 0

    def _play(self, key: Array, state: HexState, action: Array) -> tuple[HexState, Array]:
        around = (lookup(state.chains, lookup(cells, action)) for cells in _neighbours())
        touched = [computed_once(jnp.where(_is_of(name, state.player), name, _NO_CHAIN)) for name in around]

        def joins(names: Array) -> Array:
            return union(names == name for name in touched)

        first, second = (lookup(state.chains, side + state.player) for side in (_TOP, _BOTTOM))
        wins = joins(first) & joins(second)
        in_new_chain = joins(state.chains) | (jnp.uint8(action) == _PLACES)
        chains = jnp.where(in_new_chain, jnp.uint8(_name(action, state.player)), state.chains)
        return HexState(chains, 1 - state.player, wins), jnp.int32(wins)

    def _view(self, state: HexState, player: Array) -> Array:
        codes = _codes(state.chains, jnp.uint8(player))[:_CELLS]
        return compiled_apart(lambda codes: unpack_bits(codes, 3))(codes).reshape(self._view_shape)

    def _action_mask(self, state: HexState) -> Array:
        return _is_open(state.chains, state.over)[:_CELLS]

    def render(self, state: HexState) -> Array:
        return _drawing.hexagons(self.observe_as(state, 0)[..., :2])


def _name(cell: Array | int, player: Array | int) -> Array | int:
    return 2 * (cell + 1) + player


def _is_of(name: Array, player: Array) -> Array:
    return (name != 0) & (name & 1 == player)


@compiled_apart  # or the loop would be cut to 121 cells, which do not fill whole vectors
def _codes(chains: Array, player: Array) -> Array:
    """A byte for each cell, with a bit for each plane."""
    return jnp.where(chains == 0, 0, 1 + (chains & 1 ^ player)) | 4 * player


@compiled_apart
def _is_open(chains: Array, over: Array) -> Array:
    return (chains == 0) | over
