"""The palette as numbers, for colours that a state chooses among."""

from collections.abc import Sequence

import numpy as np

from jaxenv.render import Canvas


def rgb(names: Sequence[str]) -> np.ndarray:
    """int32 (names, 3): the red, green and blue of each name in the palette."""
    return np.array([list(bytes.fromhex(Canvas.PALETTE[name][1:])) for name in names], np.int32)
