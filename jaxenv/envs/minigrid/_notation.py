"""Reading levels from text maps."""

import re
from typing import Any, NamedTuple

import numpy as np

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
    name: str  # for errors
    rows: tuple[str, ...]  # the map in one spelling, whichever it came in
    width: int
    walls: list[int]  # a word for each row
    lava: list[int]
    things: list[tuple[int, int, int]]  # (cell, x, y)
    starts: list[tuple[int, int, int]]  # (x, y, direction), all equally likely

    def terrain(self, width: int, height: int) -> np.ndarray:
        """uint32 (2, height): the walls and the lava, padded with walls on the right and below."""
        below, whole = height - len(self.rows), 2**width - 1
        walls = [row | whole >> self.width << self.width for row in self.walls]
        return np.array([walls + [whole] * below, self.lava + [0] * below], np.uint32)


def read_plans(name: str, given: Any) -> tuple[list[Plan], bool]:
    """The plans of one map or of a list of maps, and whether it was such a list.

    Errors count rows and columns from 1, without blank lines. A column is a cell.
    """
    given = _as_lists(given)
    is_list = isinstance(given, (tuple, list)) and any(map(_is_map, given))
    maps = {f"{name}[{index}]": each for index, each in enumerate(given)} if is_list else {name: given}
    return [_plan(name, read_lines(name, each, longest_cell=2)) for name, each in maps.items()], is_list


def _as_lists(given: Any) -> Any:
    if isinstance(given, (tuple, list)):
        return list(map(_as_lists, given))
    return given.tolist() if isinstance(given, np.ndarray) else given


def _is_map(entry: Any) -> bool:
    """Whether an entry of a list is more than a row, which is one line or a list of cells."""
    if isinstance(entry, (tuple, list)):
        return any(isinstance(cell, (tuple, list)) or _is_row(cell) for cell in entry)
    return isinstance(entry, (str, bytes)) and sum(bool(line.strip()) for line in entry.splitlines()) > 1


def _is_row(cell: Any) -> bool:
    if not isinstance(cell, (str, bytes)):
        return False
    text = (cell if isinstance(cell, str) else cell.decode(errors="replace")).removeprefix("\ufeff").strip()
    return len(text) > (2 if text.isalpha() else 1)


def _plan(name: str, lines: tuple[str, ...]) -> Plan:
    for y, line in enumerate(lines):
        if gap := re.search(r"\t *\t", line):  # a spreadsheet's blank cell, which would shift the rest
            where = f"row {y + 1}, column {len(line[: gap.start()].split()) + 1}"
            raise ValueError(f"{name} has nothing between two tabs in {where}; an empty cell is a dot")
    rows = [line.split() if len(line.split()) > 1 else list(line) for line in lines]
    plan = Plan(name, tuple(map(" ".join, rows)), len(rows[0]), [0] * len(rows), [0] * len(rows), [], [])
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
