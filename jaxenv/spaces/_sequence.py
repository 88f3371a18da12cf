"""Sequences of varying length."""

from typing import Any

from jaxenv._util._messages import as_count
from jaxenv.spaces._base import Space
from jaxenv.spaces._padded import PaddedSpace, Slots, as_capacity, require_entry_space
from jaxenv.spaces._values import SequenceValue


class Sequence(PaddedSpace):
    """From `min_length` to `max_length` elements of any one space, as `SequenceValue(values, length)`.

    `encode` takes a list of elements, and `decode` gives one. A sample has a uniform length.
    """

    _value = SequenceValue

    def __init__(self, element_space: Space, max_length: int, min_length: int = 0) -> None:
        fields = {"values": require_entry_space("element_space", element_space)}
        most, least = as_capacity("max_length", max_length), as_count("min_length", min_length, least=0)
        if least > most:
            raise ValueError(f"min_length ({least:,}) must not exceed max_length ({most:,})")
        super().__init__(Slots("elements", fields, "length", "max_length", most, least))

    @property
    def element_space(self) -> Space:
        return self._slots[0].fields["values"]

    @property
    def max_length(self) -> int:
        return self._slots[0].capacity

    @property
    def min_length(self) -> int:
        return self._slots[0].least

    def pad(self, values: Any, length: Any = None) -> SequenceValue:
        """The first `length` of `values`, by default all of them, with zeros up to `max_length`.

        A length past `max_length` is an error, or, where it is traced, sets the result's `overflow`.
        """
        return self._pad(values=values, length=length)

    def _arguments(self) -> str:
        least = f", min_length={self.min_length}" if self.min_length else ""
        return f"{self.element_space}, {self.max_length}{least}"

    def _encode_one(self, data: Any, name: str) -> SequenceValue:
        return self._encode_lists({"values": data}, name, lambda _: name)

    def _decode_one(self, fields: dict[str, Any]) -> list[Any]:
        return fields["values"]
