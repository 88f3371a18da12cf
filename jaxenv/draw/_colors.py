"""The shared palette, and pixels packed as 0xRRGGBB in a uint32.

With one word for a pixel, XLA draws a whole picture in one vectorised loop. With a channel axis it would
work out every shape three times.
"""

import re
from collections.abc import Sequence
from types import MappingProxyType
from typing import Any

import numpy as np
from jax.typing import ArrayLike

from jaxenv._util._messages import describe, suggestion
from jaxenv._util._trees import numpy_for

Color = str | Sequence[ArrayLike] | ArrayLike

PALETTE = MappingProxyType(
    {
        "white": "#ffffff",
        "paper": "#fbf7ee",
        "sand": "#efe4cf",
        "sky": "#e2f1f6",
        "ice": "#bfe0ec",
        "gray": "#93a1b0",
        "slate": "#55667e",
        "ink": "#22304a",
        "red": "#ea5a47",
        "orange": "#f28e38",
        "yellow": "#f7c143",
        "green": "#5fb36f",
        "teal": "#23968c",
        "blue": "#3478c6",
        "purple": "#8b64c4",
        "brown": "#a06c49",
    }
)


def as_packed(color: Color) -> Any:
    if isinstance(color, str):
        code = PALETTE.get(color, color)
        if not re.fullmatch("#[0-9a-fA-F]{6}", code):
            raise ValueError(
                f"{color!r} is not a colour.{suggestion(color, PALETTE)} Give '#rrggbb', three numbers from "
                f"0 to 255, or one of: {', '.join(PALETTE)}."
            )
        return np.uint32(int(code[1:], 16))
    xp = numpy_for(color)
    channels = xp.asarray(color)
    if channels.shape != (3,):
        raise TypeError(
            f"a colour is a name, '#rrggbb' or three numbers from 0 to 255, got {describe(color)}"
        )
    return pack(xp.clip(xp.round(channels.astype(np.float32)), 0, 255))


def pack(rgb: Any) -> Any:
    red, green, blue = (rgb[..., channel].astype(np.uint32) for channel in range(3))
    return red << 16 | green << 8 | blue


def unpack(packed: Any) -> Any:
    return (packed[..., None] >> np.array([16, 8, 0], np.uint32) & 255).astype(np.uint8)


def blend(under: Any, over: Any, opacity: Any) -> Any:
    """`over` on top of `under`. An opacity of 0 or 1 gives one of them exactly."""
    weight = (opacity * 256 + 0.5).astype(np.int32).astype(np.uint32)

    def mix(channels: int) -> Any:
        # Red and blue share a word, since each has eight clear bits above it for the product.
        half = channels // 255 * 128
        return ((under & channels) * (256 - weight) + (over & channels) * weight + half) >> 8 & channels

    return mix(0xFF00FF) | mix(0x00FF00)
