"""Reading a level from a text map."""

import functools
import re
from typing import Any, NamedTuple

from jaxenv.envs._text_map import read_lines
from jaxenv.envs.minigrid import _cells
from jaxenv.envs.minigrid._state import MAX_SIDE

MAX_THINGS = 64

_FLOOR, _WALL, _LAVA = ".", "#", "~"
_STARTS = {">": [0], "V": [1], "<": [2], "^": [3], "@": [0, 1, 2, 3]}
_KINDS = {
    "G": _cells.GOAL,
    "K": _cells.KEY,
    "B": _cells.BALL,
    "X": _cells.BOX,
    "O": _cells.OPEN_DOOR,
    "D": _cells.CLOSED_DOOR,
    "L": _cells.LOCKED_DOOR,
}
_THINGS = {
    **{letter: _cells.cell(kind, _cells.YELLOW) for letter, kind in _KINDS.items()},
    "G": _cells.GREEN_GOAL,
    **{a + b: _cells.cell(kind, color) for a, kind in _KINDS.items() for color, b in enumerate("RGBPYE")},
}
_LEGEND = (
    "a cell is . (empty), # (wall), ~ (lava), a start (> v < ^ @), or G (goal), K (key), B (ball), X (box), "
    "O, D or L (an open, closed or locked door). Where spaces separate a row's cells, a letter may be "
    "followed by a colour: r, g, b, p, y or e (grey)"
)


class Plan(NamedTuple):
    rows: tuple[str, ...]  # the map in one spelling, whichever it came in
    width: int
    walls: list[int]  # a word for each row
    lava: list[int]
    things: list[tuple[int, int, int]]  # (cell, x, y)
    starts: list[tuple[int, int, int]]  # (x, y, direction), all equally likely


def read_plan(name: str, given: Any) -> Plan:
    """Errors count rows and columns from 1, without blank lines. A column is a cell."""
    return _plan(name, read_lines(name, given, longest_cell=2))


@functools.lru_cache(maxsize=64)
def _plan(name: str, lines: tuple[str, ...]) -> Plan:
    for y, line in enumerate(lines):
        if gap := re.search(r"\t *\t", line):  # a spreadsheet's blank cell, which would shift the rest
            where = f"row {y + 1}, column {len(line[: gap.start()].split()) + 1}"
            raise ValueError(f"{name} has nothing between two tabs in {where}; an empty cell is a dot")
    rows = [line.split() if len(line.split()) > 1 else list(line) for line in lines]
    plan = Plan(tuple(map(" ".join, rows)), len(rows[0]), [0] * len(rows), [0] * len(rows), [], [])
    for y, row in enumerate(rows):
        for x, symbol in enumerate(row):
            where = f"row {y + 1}, column {x + 1}"
            if max(x, y) >= MAX_SIDE:
                raise ValueError(f"{name} reaches {where}; the limit is {MAX_SIDE} a side")
            if symbol in (_WALL, _LAVA):
                (plan.walls if symbol == _WALL else plan.lava)[y] |= 1 << x
            elif symbol in _STARTS:
                directions = _STARTS[symbol]
                plan.starts.extend((x, y, direction) for direction in directions * (4 // len(directions)))
            elif symbol in _THINGS:
                plan.things.append((_THINGS[symbol], x, y))
            elif symbol != _FLOOR:
                raise ValueError(f"{name} has {symbol!r} in {where}; {_LEGEND}")
            if len(plan.things) > MAX_THINGS:
                raise ValueError(
                    f"{name} has one thing too many in {where}; the limit is {MAX_THINGS} goals, keys, "
                    "balls, boxes and doors"
                )
        if len(row) != plan.width:
            raise ValueError(
                f"{name} is ragged at row {y + 1}, column {min(len(row), plan.width) + 1}: that row has "
                f"{len(row)} cells, but row 1 has {plan.width}"
            )
    if not plan.starts:
        raise ValueError(f"{name} has no start: mark at least one cell with >, v, <, ^ or @")
    return plan
