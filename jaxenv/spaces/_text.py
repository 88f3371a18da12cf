"""Strings as arrays."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv._util._messages import describe
from jaxenv.spaces._base import Space
from jaxenv.spaces._box import Box
from jaxenv.spaces._nesting import nested_shape
from jaxenv.spaces._padded import PaddedSpace, Slots, as_capacity
from jaxenv.spaces._values import TextValue


class Text(PaddedSpace):
    """Any Unicode text of at most `max_length` bytes in UTF-8, as `TextValue(bytes, length)`.

    A sample is printable ASCII, of a uniform length.
    """

    _value = TextValue

    def __init__(self, max_length: int) -> None:
        fields = {"bytes": Box(0, 255, (), np.uint8)}
        super().__init__(
            Slots("bytes", fields, "length", "max_length", as_capacity("max_length", max_length))
        )

    @property
    def max_length(self) -> int:
        return self._slots[0].capacity

    def encode(self, data: Any) -> TextValue:
        """The value of a string, or a batch of values from nested lists of strings."""
        return Space.encode(self if self.batch_shape else self.expand(nested_shape(data)), data)

    def pad(self, bytes: Any, length: Any = None) -> TextValue:
        """The first `length` of `bytes`, by default all of them, with zeros up to `max_length`.

        A length past `max_length` is an error, or, where it is traced, sets the result's `overflow`.
        """
        return self._pad(bytes=bytes, length=length)

    def _arguments(self) -> str:
        return str(self.max_length)

    def _sample_field(self, field: str, key: Array, so_far: dict[str, Any]) -> Array:
        return self._draw(field, key, ord(" "), ord("~") + 1)

    def _is_well_formed(self, x: TextValue) -> Array:
        return _is_utf8(self._canonical(x).bytes)

    def _encode_one(self, data: Any, name: str) -> TextValue:
        if not isinstance(data, str):
            raise TypeError(f"{name} must be a string, got {describe(data)}")
        try:
            encoded = data.encode()
        except UnicodeEncodeError as error:
            raise ValueError(
                f"{name} has a lone surrogate at {error.start}, which UTF-8 cannot hold"
            ) from None
        self._slots[0].require_fit(len(encoded), f"{name} ({describe(str(data))})")
        return TextValue(np.frombuffer(encoded.ljust(self.max_length, b"\0"), np.uint8), len(encoded))

    def _decode_entries(self, space: Space, entries: Any, name: str, count: int) -> bytes:
        return entries.astype(np.uint8).tobytes()

    def _decode_one(self, fields: dict[str, Any]) -> str:
        try:
            return fields["bytes"].decode()
        except UnicodeDecodeError as error:
            raise ValueError(f"{fields['bytes'][:40]!r} is not UTF-8, at byte {error.start}") from None


def _is_utf8(text: Array) -> Array:
    """The rules of RFC 3629, along the last axis."""
    # One more zero at the end shows up a character that is cut short.
    padded, places = jnp.pad(text, [(0, 0)] * (text.ndim - 1) + [(3, 1)]), text.shape[-1] + 1
    byte, one_back, two_back, three_back = (padded[..., start : start + places] for start in (3, 2, 1, 0))
    must_continue = (one_back >= 0xC0) | (two_back >= 0xE0) | (three_back >= 0xF0)
    overlong = (byte >> 1 == 0x60) | (one_back == 0xE0) & (byte < 0xA0) | (one_back == 0xF0) & (byte < 0x90)
    surrogate = (one_back == 0xED) & (byte > 0x9F)
    too_high = (byte > 0xF4) | (one_back == 0xF4) & (byte > 0x8F)
    return jnp.all((must_continue == (byte >> 6 == 2)) & ~(overlong | surrogate | too_high))
