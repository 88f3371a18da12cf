"""Numbers that remember how they were computed, and in which the model's zeros and ones cancel.

The stages are written for one lane, on NumPy arrays that hold floats (what the model fixes) and `Scalar`s
(what the state decides). So a planar model comes out planar by itself. Nothing is computed until
`_kernels.evaluate` asks for it, and then only what leads to the result.
"""

import itertools
import math
from typing import Any

import numpy as np
from jax import Array

Number = Any  # a float or a Scalar
Vector = Any  # a NumPy array of those

ALL_FLAGS = 2**32 - 1
_SERIALS = itertools.count()


class Scalar:
    """The result of an `operation` on `operands`: in each lane a float, a flag, or a word of 32 flags."""

    __slots__ = ("operands", "operation", "serial")

    def __init__(self, operation: str, *operands: Any) -> None:
        self.operation, self.operands, self.serial = operation, operands, next(_SERIALS)

    def __add__(self, other: Number) -> Number:
        if isinstance(other, np.ndarray):
            return NotImplemented
        return self if is_zero(other) else Scalar("add", self, other)

    def __mul__(self, other: Number) -> Number:
        if isinstance(other, np.ndarray):
            return NotImplemented
        if isinstance(other, Scalar) or other not in (0, 1, -1):
            return Scalar("multiply", self, other)
        return 0.0 if other == 0 else self if other == 1 else -self

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> "Scalar":
        return Scalar("negate", self)

    def __sub__(self, other: Number) -> Number:
        return 0.0 if other is self else self + -other

    def __rsub__(self, other: Number) -> Number:
        return -self + other

    def __truediv__(self, other: Number) -> Number:
        return Scalar("divide", self, other) if isinstance(other, Scalar) else self * (1 / other)

    def __rtruediv__(self, other: Number) -> Number:
        return 0.0 if is_zero(other) else Scalar("divide", other, self)

    def __abs__(self) -> "Scalar":
        return Scalar("abs", self)

    def __lt__(self, other: Number) -> "Scalar":
        return Scalar("less", self, other)

    def __gt__(self, other: Number) -> "Scalar":
        return Scalar("less", other, self)

    def __and__(self, word: Any) -> "Scalar":
        return Scalar("and", self, word)

    def __or__(self, word: Any) -> "Scalar":
        return Scalar("or", self, word)

    def __xor__(self, word: Any) -> "Scalar":
        return Scalar("xor", self, word)

    def __bool__(self) -> bool:
        raise TypeError("a Scalar differs by lane, so choose with `where`")


def given(array: Array) -> Scalar:
    """The number of which `array` holds each lane's."""
    return Scalar("given", array)


def vector(numbers: Any) -> Vector:
    return np.array(list(numbers), object)


def given_vector(arrays: Any) -> Vector:
    return vector(map(given, arrays))


def is_zero(number: Number) -> bool:
    """Whether it is zero in every state."""
    return not isinstance(number, Scalar) and number == 0


def where(flag: Any, if_true: Number, if_false: Number) -> Number:
    if not isinstance(flag, Scalar):
        return if_true if flag else if_false
    if isinstance(if_true, np.ndarray):
        return vector(where(flag, *pair) for pair in zip(if_true, if_false, strict=True))
    return 0.0 if is_zero(if_true) and is_zero(if_false) else Scalar("where", flag, if_true, if_false)


def at_least(number: Number, low: Number) -> Number:
    """A NaN `number` stays NaN."""
    return where(number < low, low, number)


def at_most(number: Number, high: Number) -> Number:
    return where(number > high, high, number)


def clip(number: Number, low: Number, high: Number) -> Number:
    return 0.0 if is_zero(low) and is_zero(high) else at_most(at_least(number, low), high)


def sqrt(number: Number) -> Number:
    return Scalar("sqrt", number) if isinstance(number, Scalar) else math.sqrt(number)


def sincos(angle: Number) -> tuple[Number, Number]:
    if isinstance(angle, Scalar):
        return Scalar("sin", angle), Scalar("cos", angle)
    return math.sin(angle), math.cos(angle)


def power(base: Number, exponent: Number) -> Number:
    """For a base of at least 0. The exponent has no derivative."""
    if not isinstance(exponent, Scalar) and exponent in (1, 2):
        return base if exponent == 1 else base * base
    is_known = not (isinstance(base, Scalar) or isinstance(exponent, Scalar))
    return base**exponent if is_known else Scalar("power", base, exponent)


def packed(flags: list[Any]) -> list[Scalar]:
    """Words of 32 flags. One load or store then serves them all."""
    words: list[Any] = [0] * -(-len(flags) // 32)
    for index, flag in enumerate(flags):
        words[index // 32] = with_flag(words[index // 32], index % 32, flag)
    return words


def with_flag(word: Any, place: int, flag: Any) -> Scalar:
    return where_word(flag, 1 << place, 0) | word


def where_word(flag: Any, if_true: Any, if_false: Any) -> Scalar:
    return Scalar("where_word", flag, if_true, if_false)


def any_flag(word: Scalar) -> Scalar:
    return Scalar("any", word)


def first_flag(word: Scalar) -> Scalar:
    """The word with only its first flag left."""
    return Scalar("first", word)


def flag_of(words: Any, index: int) -> Scalar:
    return any_flag(words[index // 32] & 1 << index % 32)
