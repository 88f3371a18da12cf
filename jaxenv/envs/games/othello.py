"""Place a disc so that it traps a line of the opponent's against one of your own, and turn them over.

Observation: Planes for the viewer's discs and the opponent's.
Actions: The cell `8 * row + column`, or 64 to pass, which is legal only when no other move is.
Reward: 1 to the player with more discs and -1 to the other, or 0 each for a draw.
End: Neither player can place a disc.
Picture: Player 0 has the black discs. Dots mark the legal moves.
Reference: OpenSpiel 2.0.2's `othello`.
Differences: None in the rules.
"""

import itertools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import spaces
from jaxenv.envs._game import sides
from jaxenv.envs.games import _drawing, _positions
from jaxenv.ops import Bitboard, Grid, bools, computed_once, planes, union
from jaxenv.render import Canvas
from jaxenv.validate import require

_GRID = Grid(8, 8)
_PASS = 64
_DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1), (0, -1), (-1, 0), (-1, -1), (-1, 1))


class OthelloState(NamedTuple):
    """`moves` must agree with the discs, so set a position up with `from_board`."""

    mover: Bitboard  # a bitboard: the discs of the player to move
    waiter: Bitboard  # the other player's discs
    moves: Bitboard  # the cells where the player to move may place a disc
    player: Array  # int32 (): the seat to move
    over: Array  # bool (): the game has ended


class Othello(_positions.BoardGame):
    """Othello on 8 by 8 cells."""

    action_space = spaces.Discrete(65)
    render_fps = 4
    _grid = _GRID
    _view_shape = (8, 8, 2)

    def initial(self, key: Array) -> OthelloState:
        black, white, moves = ((28, 35), (27, 36), (19, 26, 37, 44))
        boards = (Bitboard.of(np.isin(range(64), cells)) for cells in (black, white, moves))
        return OthelloState._make((*boards, jnp.int32(0), jnp.bool_(False)))

    def _set_up(self, first: set[int], second: set[int], player: int | None) -> OthelloState:
        def around(cell: int) -> set[int]:
            return {cell + 8 * down + right for down, right in _DIRECTIONS if 0 <= cell % 8 + right < 8}

        _require_middle(discs := first | second)
        require(len(list(_positions.chains_of(discs, around))) == 1, "the discs must all be connected")
        player = len(discs) % 2 if player is None else player
        boards = [_positions.bitboard_of(cells, _GRID) for cells in (first, second)]
        mover, waiter = boards[::-1] if player else boards
        moves = _moves(mover, waiter)
        return OthelloState(mover, waiter, moves, jnp.int32(player), ~(moves | _moves(waiter, mover)).any())

    def validate_state(self, state: OthelloState) -> None:
        super().validate_state(state)
        mover, waiter = _positions.pieces_of(state, _GRID)
        _require_middle(mover | waiter)
        moves, replies = (
            _positions.cells_of(_moves(*pair).words)
            for pair in itertools.permutations((state.mover, state.waiter))
        )
        require(_positions.cells_of(state.moves.words) == moves, "state.moves must agree with the discs")
        _positions.require_over_if(state, not moves | replies, "neither player can place a disc")

    def _allows(self, state: OthelloState, action: Array) -> Array:
        return jnp.where(action == _PASS, ~state.moves.any(), state.moves.has(action))

    def _play(self, key: Array, state: OthelloState, action: Array) -> tuple[OthelloState, Array]:
        disc = _GRID.everything.only(action)
        trapped = computed_once(_trapped(disc, state.mover, state.waiter))
        own, others = state.mover | disc | trapped, state.waiter - trapped
        replies = computed_once(_moves(others, own))
        over = computed_once(~(replies | _moves(own, others)).any())
        gain = jnp.sign(own.size() - others.size()) * over
        return OthelloState(others, own, replies, 1 - state.player, over), gain

    def _view(self, state: OthelloState, player: Array) -> Array:
        return planes(sides(state, player), _GRID)

    def _action_mask(self, state: OthelloState) -> Array:
        cells = state.moves | _GRID.everything.when(state.over)
        passes = jnp.uint32(state.over | ~state.moves.any())
        return bools(Bitboard((*cells.words, passes)), 65)

    def render(self, state: OthelloState) -> Array:
        empty = Canvas(30, 30, "ink").rectangle((0, 0), (0.95, 0.95), "green")
        tiles = [*_drawing.discs(empty, "ink", "white", 0.38), empty.circle((0, 0), 0.1, "ink", alpha=0.4)]
        hints = self.observe(state)["action_mask"][:_PASS].reshape(8, 8, 1) & ~state.over
        return _drawing.board(jnp.concatenate([self.observe_as(state, 0), hints], -1), tiles).image()


def _require_middle(discs: set[int]) -> None:
    require({27, 28, 35, 36} <= discs, "the four cells in the middle must have discs")


def _runs(starts: Bitboard, others: Bitboard, direction: tuple[int, int]) -> Bitboard:
    """The unbroken lines of `others` that lead away from `starts`, and stop short of the edge."""
    stride, backwards = _GRID.stride(direction), (-direction[0], -direction[1])
    inner = others & (_GRID.arrivals(direction) & _GRID.arrivals(backwards))
    pairs = inner & inner.shifted(stride)
    runs = starts.shifted(stride) & inner
    runs |= runs.shifted(stride) & inner
    for _ in range(2):  # two cells at a time, up to the longest run of six
        runs |= runs.shifted(2 * stride) & pairs
    return runs


def _trapped(disc: Bitboard, own: Bitboard, others: Bitboard) -> Bitboard:
    def towards(direction: tuple[int, int]) -> Bitboard:
        run = _runs(disc, others, direction)
        return run.when((run.shifted(_GRID.stride(direction)) & own).any())

    return union(map(towards, _DIRECTIONS))


@jax.jit  # so that it is traced once for both players
def _moves(own: Bitboard, others: Bitboard) -> Bitboard:
    ends: Bitboard = union(_runs(own, others, way).shifted(_GRID.stride(way)) for way in _DIRECTIONS)
    return ends - own - others
