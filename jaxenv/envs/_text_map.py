"""Reading a grid of letters as people type it."""

from typing import Any

from jaxenv.validate import describe

MAX_SIDE = 1024


def read_map(name: str, given: Any, letters: str) -> tuple[str, ...]:
    """The rows of a map in upper case, from one string or a sequence of rows.

    Line ends, a byte-order mark, indentation, blank lines and spaces between single letters are ignored;
    the last not if a space is among the `letters`. Errors count rows and columns from 1, without blank lines.
    """
    lines = read_lines(name, given)
    rows = lines if " " in letters else tuple(map(_without_spacing, lines))
    if max(len(rows), len(rows[0])) > MAX_SIDE:
        raise ValueError(f"{name} is {len(rows)} by {len(rows[0])}; the limit is {MAX_SIDE} a side")
    for number, row in enumerate(rows, 1):
        if stray := row.lstrip(letters):
            raise ValueError(
                f"{name} has {stray[0]!r} in row {number}, column {len(row) - len(stray) + 1}; "
                f"a map has one row a line, of the letters {', '.join(letters.strip())}"
            )
        if len(row) != len(rows[0]):
            raise ValueError(
                f"{name} is ragged: row {number} has {len(row)} cells, but row 1 has {len(rows[0])}"
                + ". A space at either end of a row is no cell" * (" " in letters)
            )
    return rows


def read_lines(name: str, given: Any, longest_cell: int = 1) -> tuple[str, ...]:
    """The lines that are not blank, stripped and in upper case.

    A row that is a list of cells is joined, with spaces if a cell may have several letters.
    """
    rows = [given] if isinstance(given, (str, bytes)) else given
    if not isinstance(rows, (tuple, list)):
        raise TypeError(f"{name} must be a string or a list of rows, got {describe(given)}")
    lines = [_lines_of(name, row, longest_cell) for row in rows]
    if not any(lines):
        raise ValueError(f"{name} is empty")
    if sum(map(bool, lines)) > 1 and max(map(len, lines)) > 1:
        raise _several_maps(name, "a row of several lines")
    return tuple(line.upper() for part in lines for line in part)


def _lines_of(name: str, row: Any, longest_cell: int) -> list[str]:
    if isinstance(row, (tuple, list)):
        row = (" " if longest_cell > 1 else "").join(_as_cell(name, cell, longest_cell) for cell in row)
    return [line.strip() for line in _as_text(name, row).splitlines() if line.strip()]


def _as_cell(name: str, cell: Any, longest: int) -> str:
    if isinstance(cell, (tuple, list)):
        raise _several_maps(name, "a list in place of a cell")
    if len((text := _as_text(name, cell)).strip()) > longest:
        raise _several_maps(name, f"{describe(text)} in place of a cell")
    return text


def _several_maps(name: str, sign: str) -> ValueError:
    return ValueError(
        f"{name} takes one map, as a string or a list of rows, but has {sign}. For several maps, make an "
        "environment of each."
    )


def _as_text(name: str, row: Any) -> str:
    if isinstance(row, bytes):
        row = row.decode(errors="replace")
    if not isinstance(row, str):
        raise TypeError(f"{name} must be made of letters, got {describe(row)}")
    return row.removeprefix("\ufeff")


def _without_spacing(line: str) -> str:
    # "SF FG" is more likely two rows than one, so its space stays, and is reported.
    words = line.split()
    return "".join(words) if all(len(word) == 1 for word in words) else line
