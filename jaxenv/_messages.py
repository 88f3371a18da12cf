"""Pieces of error messages, and the argument checks that need no JAX."""

import difflib
import operator
import reprlib
from collections.abc import Iterable
from typing import Any

INT32_MAX = 2**31 - 1


def describe(value: Any) -> str:
    """A short account of a value: `float32[4]` for an array, else its type or text."""
    if isinstance(value, type):
        return f"the class {value.__name__}"
    if hasattr(value, "flat_size"):
        return f"the space {value}"
    if hasattr(value, "dtype") and getattr(value, "shape", None) is not None:
        return f"{value.dtype}[{', '.join(map(str, value.shape))}]"
    if value is None or isinstance(value, (bool, int, float, str, list)):
        return reprlib.repr(value)
    return f"a {type(value).__name__}"


def suggestion(word: str, known: Iterable[str]) -> str:
    """' Did you mean ...?' for the known words nearest to `word`, or nothing."""
    by_lower = {name.lower(): name for name in known}
    word = word.lower()
    near = difflib.get_close_matches(word, by_lower, n=3)
    near += [name for name in by_lower if len(word) > 2 and word in name and name not in near]
    return did_you_mean([by_lower[name] for name in near])


def did_you_mean(names: list[str]) -> str:
    return f" Did you mean {' or '.join(map(repr, names[:3]))}?" if names else ""


def part_hint(given: Any, wanted: type) -> str:
    """' Pass its part ...' if `given` is a dict, of values or of spaces, that holds what was wanted."""
    names = (
        [name for name, part in given.items() if isinstance(part, wanted)] if hasattr(given, "items") else []
    )
    return f" Pass its part [{names[0]!r}]." if names else ""


def as_int(name: str, value: Any) -> int:
    try:
        if not isinstance(value, bool):
            return operator.index(value)
    except TypeError:
        pass
    raise TypeError(f"{name} must be an int known before tracing, got {describe(value)}")


def as_count(name: str, value: Any, least: int = 1, most: int = INT32_MAX) -> int:
    """`value` as an int from `least` to `most`, by default what an int32 counter holds."""
    count = as_int(name, value)
    if not least <= count <= most:
        raise ValueError(f"{name} must be at least {least} and at most {most:,}, got {count:,}")
    return count


def as_shape(name: str, value: Any, least: int = 0) -> tuple[int, ...]:
    sizes = value if isinstance(value, (tuple, list)) else (value,)
    return tuple(as_count(name, size, least) for size in sizes)
