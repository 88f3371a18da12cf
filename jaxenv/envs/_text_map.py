"""Reading a grid of letters as people type it."""

from typing import Any

from jaxenv._messages import describe

MAX_SIDE = 1024


def read_map(name: str, given: Any, letters: str) -> tuple[str, ...]:
    """The rows of a map in upper case, from one string or a sequence of rows.

    Line ends, a byte-order mark, indentation, blank lines and spaces between single letters are ignored.
    Errors count rows and columns from 1, without the blank lines.
    """
    rows = tuple(map(_without_spacing, read_lines(name, given)))
    if max(len(rows), len(rows[0])) > MAX_SIDE:
        raise ValueError(f"{name} is {len(rows)} by {len(rows[0])}; the limit is {MAX_SIDE} a side")
    for number, row in enumerate(rows, 1):
        if stray := row.lstrip(letters):
            raise ValueError(
                f"{name} has {stray[0]!r} in row {number}, column {len(row) - len(stray) + 1}; "
                f"a map has one row a line, of the letters {', '.join(letters)}"
            )
        if len(row) != len(rows[0]):
            raise ValueError(
                f"{name} is ragged: row {number} has {len(row)} cells, but row 1 has {len(rows[0])}"
            )
    return rows


def read_lines(name: str, given: Any, between_cells: str = "") -> tuple[str, ...]:
    """The lines that are not blank, stripped and in upper case. A row that is a list of cells is joined."""
    lines = [given] if isinstance(given, (str, bytes)) else given
    if not isinstance(lines, (tuple, list)):
        raise TypeError(f"{name} must be a string or a list of rows, got {describe(given)}")
    text = "\n".join(_as_text(name, line, between_cells) for line in lines)
    if not text.strip():
        raise ValueError(f"{name} is empty")
    return tuple(line.strip() for line in text.upper().splitlines() if line.strip())


def _as_text(name: str, row: Any, between_cells: str = "") -> str:
    if isinstance(row, (tuple, list)):
        return between_cells.join(_as_text(name, letter) for letter in row)
    if isinstance(row, bytes):
        row = row.decode(errors="replace")
    if not isinstance(row, str):
        raise TypeError(f"{name} must be made of letters, got {describe(row)}")
    return row.removeprefix("\ufeff")


def _without_spacing(line: str) -> str:
    # "SF FG" is more likely two rows than one, so its space stays, and is reported.
    words = line.split()
    return "".join(words) if all(len(word) == 1 for word in words) else line
