"""Take turns to drop a disc into one of 7 columns, 6 high, and be the first with four in a line.

Observation: Planes for the viewer's discs and the opponent's. Discs fall towards row 5.
Actions: The column, from 0 on the left.
Reward: 1 to the winner and -1 to the loser, or 0 each for a draw.
End: A line of four, or a full board.
Picture: Player 0 has the red discs.
Reference: OpenSpiel 2.0.2's `connect_four`.
Differences: None in the rules. OpenSpiel's observation has the bottom row first.
"""

import functools
from collections.abc import Callable

from jax import Array

from jaxenv import spaces
from jaxenv.envs.games import _drawing, _positions
from jaxenv.envs.games._in_a_line import InALine, InALineState
from jaxenv.ops import Bitboard, Grid, union
from jaxenv.render import Canvas
from jaxenv.validate import require

_UP = (-1, 0)


class ConnectFour(InALine):
    """Four in a line, on an upright board."""

    action_space = spaces.Discrete(7)
    _grid = Grid(6, 7)
    _length = 4

    def validate_state(self, state: InALineState) -> None:
        super().validate_state(state)
        _require_support(_positions.cells_of(state.mover.words) | _positions.cells_of(state.waiter.words))

    def _require_order(self, mover: set[int], waiter: set[int], can_be_last: Callable[[int], bool]) -> None:
        """Takes the discs back out, from the top of each column and of each colour in turn."""
        _require_support(mover | waiter)

        def without_one(tops: tuple[int, ...], own: set[int]) -> dict[int, tuple[int, ...]]:
            return {top: (*tops[:at], top + 7, *tops[at + 1 :]) for at, top in enumerate(tops) if top in own}

        @functools.cache
        def can_be_emptied(tops: tuple[int, ...], left: int) -> bool:
            earlier = without_one(tops, mover if (len(mover | waiter) - left) % 2 else waiter)
            return not left or any(can_be_emptied(each, left - 1) for each in earlier.values())

        count = len(discs := mover | waiter)
        tops = tuple(min(discs & set(range(column, 42, 7)), default=42 + column) for column in range(7))
        lasts = without_one(tops, waiter).items()
        require(
            not count or any(can_be_last(top) and can_be_emptied(rest, count - 1) for top, rest in lasts),
            "the discs cannot have been dropped in turns, with no line before the last",
        )

    def _cell_taken(self, empty: Bitboard, action: Array) -> Bitboard:
        column: Bitboard = union(empty.only(7 * row + action) for row in range(6))
        return column - self._grid.stepped(empty, _UP)  # the one with no empty cell under it

    def render(self, state: InALineState) -> Array:
        hole = Canvas(36, 36, "blue").circle((0, 0), 0.4, "paper")
        return _drawing.board(self.observe_as(state, 0), _drawing.discs(hole, "red", "yellow")).image()


def _require_support(discs: set[int]) -> None:
    require(all(cell + 7 in discs for cell in discs if cell < 35), "a disc must rest on another, or in row 5")
