"""Reading a problem in the format of TSPLIB (Reinelt, 1991)."""

import os
import re
from pathlib import Path
from typing import Any

import numpy as np

from jaxenv.envs.combinatorial._distances import KINDS, MOST_MEASURED
from jaxenv.envs.combinatorial._given_cities import MOST_CITIES
from jaxenv.validate import describe

_MOST_BYTES = 2**28
_KEYWORD = re.compile(r"^[ \t]*([A-Z][A-Z_]+)[ \t]*:?", re.MULTILINE)
_SECTIONS = ("NODE_COORD_SECTION", "DISPLAY_DATA_SECTION", "EDGE_WEIGHT_SECTION")
_FIELDS = ("TYPE", "DIMENSION", "EDGE_WEIGHT_TYPE", "EDGE_WEIGHT_FORMAT")
_IGNORED = ("NAME", "COMMENT", "NODE_COORD_TYPE", "DISPLAY_DATA_TYPE")
# Whether the numbers fill the lower triangle row by row, and whether with the diagonal. In a symmetric
# matrix, the columns of one triangle are the rows of the other.
_TRIANGLES = {
    f"{half}{'_DIAG' * has_diagonal}_{order}": ((half == "LOWER") == (order == "ROW"), has_diagonal)
    for half in ("UPPER", "LOWER")
    for has_diagonal in (False, True)
    for order in ("ROW", "COL")
}


def read_tsplib(source: str | bytes | os.PathLike[str]) -> dict[str, Any]:
    """The `coordinates`, `distance` and `distance_matrix` of a TSPLIB file, as keywords for `make`.

    `source` is a path, or the file's text of several lines. City 1 of the file is action 0.
    """
    is_text = isinstance(source, bytes) or (isinstance(source, str) and len(source.splitlines()) != 1)
    if not is_text and not isinstance(source, (str, os.PathLike)):
        raise TypeError(f"read_tsplib takes a path or a file's text, got {describe(source)}")
    try:
        return _problem(_parts(_text(source if is_text else _contents(source))))
    except ValueError as error:
        raise ValueError(f"read_tsplib: {'the text' if is_text else str(source)} {error}") from None


def _contents(path: Any) -> bytes:
    with Path(path).open("rb") as file:
        return file.read(_MOST_BYTES + 1)


def _text(given: Any) -> str:
    if len(given) > _MOST_BYTES:
        raise ValueError(f"is over the limit of {_MOST_BYTES // 2**20} MB")
    if isinstance(given, bytes):
        given = given.decode(errors="replace")  # only a comment can hold more than ASCII
    return given.removeprefix("\ufeff").replace("\r", "\n").upper()


def _parts(text: str) -> dict[str, str]:
    """By keyword, what follows it up to the next."""
    before, *pieces = _KEYWORD.split(text)
    if before.strip():
        raise ValueError(
            f"must start with a keyword, such as NAME, but has {before.split()[0][:20]!r}. "
            "A file must be unpacked, and in ASCII or UTF-8."
        )
    parts: dict[str, str] = {}
    for keyword, body in zip(pieces[::2], pieces[1::2], strict=True):
        if keyword == "EOF":
            break
        if keyword in parts and keyword not in _IGNORED:
            raise ValueError(f"has {keyword} twice")
        parts[keyword] = body
    return parts


def _problem(parts: dict[str, str]) -> dict[str, Any]:
    if "TYPE" in parts:
        _choice(parts, "TYPE", ["TSP", "ATSP"])
    if unknown := [keyword for keyword in parts if keyword not in (*_SECTIONS, *_FIELDS, *_IGNORED)]:
        raise ValueError(f"has {unknown[0][:40]}, which is not supported")
    kind, size = _choice(parts, "EDGE_WEIGHT_TYPE", [*KINDS, "EXPLICIT"]), _word(parts, "DIMENSION")
    most = MOST_MEASURED if kind == "EXPLICIT" else MOST_CITIES
    if not re.fullmatch("[0-9]{1,9}", size) or not 1 <= int(size) <= most:
        raise ValueError(f"has DIMENSION {size[:20]}, which must be a whole number from 1 to {most:,}")
    if kind != "EXPLICIT":
        return {
            "coordinates": _points(parts, _SECTIONS[0], int(size)),
            "distance": kind,
            "distance_matrix": None,
        }
    shown = [_points(parts, section, int(size)) for section in _SECTIONS[:2] if section in parts]
    matrix = _matrix(parts, int(size))
    return {"coordinates": shown[-1] if shown else None, "distance": None, "distance_matrix": matrix}


def _points(parts: dict[str, str], section: str, size: int) -> np.ndarray:
    rows = _numbers(parts, section, 3 * size, f"{size:,} cities, each a number, x and y,").reshape(size, 3)
    if len(missing := np.setdiff1d(np.arange(1, size + 1), rows[:, 0])):
        raise ValueError(f"has no city {missing[0]} in {section}, whose cities are numbered from 1")
    return rows[np.argsort(rows[:, 0]), 1:]


def _matrix(parts: dict[str, str], size: int) -> np.ndarray:
    form = _choice(parts, "EDGE_WEIGHT_FORMAT", ["FULL_MATRIX", *_TRIANGLES])
    is_given = np.ones((size, size), bool)
    if form in _TRIANGLES:
        is_lower, has_diagonal = _TRIANGLES[form]
        is_given = np.tril(is_given, has_diagonal - 1) if is_lower else np.triu(is_given, 1 - has_diagonal)
    matrix = np.zeros((size, size))
    matrix[is_given] = _numbers(parts, _SECTIONS[2], int(is_given.sum()), f"{size:,} cities in {form}")
    return np.where(is_given, matrix, matrix.T)


def _numbers(parts: dict[str, str], section: str, count: int, purpose: str) -> np.ndarray:
    if section not in parts:
        raise ValueError(f"has no {section}")
    try:  # line by line, since a list of all the words takes many times the file's size
        lines = [np.array(line.split(), np.float64) for line in parts[section].split("\n")]
    except ValueError as error:
        raise ValueError(f"has more than numbers in {section}: {str(error)[:80]}") from None
    if len(numbers := np.concatenate(lines)) != count:
        raise ValueError(f"has {len(numbers):,} numbers in {section}, but {purpose} need {count:,}")
    return numbers


def _word(parts: dict[str, str], keyword: str) -> str:
    """The first word, since some files add a remark."""
    if not (words := parts.get(keyword, "").split(maxsplit=1)):
        raise ValueError(f"has no {keyword}")
    return words[0]


def _choice(parts: dict[str, str], keyword: str, choices: list[str]) -> str:
    if (word := _word(parts, keyword)) not in choices:
        raise ValueError(f"has {keyword} {word[:40]}, which is not one of {', '.join(choices)}")
    return word
