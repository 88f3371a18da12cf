"""Pieces of error messages, and the plainest checks of arguments."""

import difflib
import inspect
import operator
import re
import reprlib
from collections.abc import Callable, Iterable
from typing import Any

import jax

from jaxenv._util._strictness import users_code

INT32_MAX = 2**31 - 1
# A vowel, but for "uint8", "Union" and "OneOf"; or a letter that is spelt out, as in "MLP" and "ndarray".
_TAKES_AN = re.compile(r"(?i:(?!uint|uni[ftoq]|us[ae]|one)[aeiou])|[FHLMNRSX][A-Z]|nd")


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
    return with_article(type(value).__name__)


def with_article(name: str) -> str:
    return f"{'an' if _TAKES_AN.match(name.lstrip('_')) else 'a'} {name}"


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


def call_policy(policy: Callable[..., Any], whose: str, **arguments: Any) -> Any:
    """`policy(*arguments.values())`, with the wanted signature in the error if it has another."""
    try:
        return users_code(lambda: policy(*arguments.values()))()
    except TypeError as error:
        # Only after a failure, since a decorator can give a callable a signature that is not its own.
        if _can_take(policy, len(arguments)):
            raise
        raise TypeError(
            f"{whose} policy must have the signature policy({', '.join(arguments)}), even if it leaves "
            f"an argument unused: {error}"
        ) from error


def _can_take(function: Callable[..., Any], count: int) -> bool:
    try:
        inspect.signature(function).bind(*range(count))
    except TypeError:
        return False
    except ValueError:  # it has no signature to tell by
        pass
    return True


def as_int(name: str, value: Any) -> int:
    try:
        if not isinstance(value, bool):
            return operator.index(value)
    except TypeError:
        pass
    hint = ". If it comes from a parameter of an environment, declare that with jaxenv.static(...)."
    is_traced = isinstance(value, jax.core.Tracer)
    raise TypeError(f"{name} must be an int known before tracing, got {describe(value)}{hint * is_traced}")


def as_count(name: str, value: Any, least: int = 1, most: int = INT32_MAX) -> int:
    """`value` as an int from `least` to `most`, by default what an int32 counter holds."""
    count = as_int(name, value)
    if not least <= count <= most:
        raise ValueError(f"{name} must be at least {least} and at most {most:,}, got {count:,}")
    return count


def as_shape(name: str, value: Any, least: int = 0) -> tuple[int, ...]:
    sizes = value if isinstance(value, (tuple, list)) else (value,)
    return tuple(as_count(name, size, least) for size in sizes)
