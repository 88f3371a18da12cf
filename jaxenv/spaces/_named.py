"""Choices with labels."""

import collections
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from jax import Array

from jaxenv._util._messages import describe, suggestion
from jaxenv.spaces._base import Space
from jaxenv.spaces._discrete import Discrete
from jaxenv.spaces._nesting import each_nested, nested_shape


class NamedDiscrete(Discrete):
    """A `Discrete` whose value `i` is called `names[i]`. `encode` and `decode` go between the two."""

    def __init__(self, names: Iterable[str], *, shape: int | Sequence[int] = ()) -> None:
        # A set has no order, so its numbering would change from run to run.
        if isinstance(names, (str, set, frozenset)) or not isinstance(names, Iterable):
            raise TypeError(f"names must be a list of strings, got {describe(names)}")
        names = tuple(names)
        if not names or not all(isinstance(name, str) for name in names):
            raise TypeError(f"names must be one or more strings, got {describe(list(names))}")
        if repeated := [name for name, times in collections.Counter(names).items() if times > 1]:
            raise ValueError(f"names must differ, but {repeated[0]!r} is there more than once")
        super().__init__(len(names), shape=shape)
        self._numbers = {str(name): number for number, name in enumerate(names)}

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self._numbers)

    def encode(self, data: Any) -> Array:
        """The number of a name, or an array of them from nested lists.

        Case and surrounding spaces count only where they tell two names apart.
        """
        return Space.encode(self if self.shape else self.expand(nested_shape(data)), data)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, NamedDiscrete) and super().__eq__(other) and self.names == other.names

    def __hash__(self) -> int:
        return hash((super().__hash__(), self.names))

    def __repr__(self) -> str:
        return f"NamedDiscrete({list(self.names)}{f', shape={self.shape}' if self.shape else ''})"

    def _encode(self, data: Any, name: str) -> Any:
        return np.array(each_nested(self.shape, data, name, self._number_of), np.int32).reshape(self.shape)

    def _number_of(self, label: Any, name: str) -> int:
        if not isinstance(label, str):
            raise TypeError(
                f"{name} must be one of the names {describe(list(self.names))}, got {describe(label)}"
            )
        if label in self._numbers:
            return self._numbers[label]
        alike = [known for known in self.names if known.strip().casefold() == label.strip().casefold()]
        if len(alike) != 1:
            raise ValueError(
                f"{name} is {str(label)!r}, which is not in {self}.{suggestion(label, self.names)}"
            )
        return self._numbers[alike[0]]

    def _decode(self, x: Any, name: str) -> Any:
        numbers = np.asarray(x)
        if numbers.dtype.kind not in "iub":
            raise TypeError(f"{name} must be integers for {self}, got {describe(x)}")
        if (unnamed := numbers[(numbers < 0) | (numbers >= self.n)]).size:
            raise ValueError(f"{name} holds {unnamed[0]}, but {self} has names for 0 to {self.n - 1}")
        return np.array(self.names, object)[numbers.astype(int).ravel()].reshape(numbers.shape).tolist()

    def _decode_each(self, x: Any, name: str, count: int) -> list[Any]:
        return self._decode(x, name)
