"""Pictures of the plane, from a camera that backs away to keep every disc in sight."""

from collections.abc import Sequence
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxenv.envs._colors import rgb
from jaxenv.render import Canvas

_SIDE = 240
_MARGIN = 0.25
_BAR_FOOT = -0.48
_BAR_HEIGHT = 0.055
_BAR_PITCH = 0.035


class Discs(NamedTuple):
    centers: Array
    radius: float
    colors: str | Array  # one name for all, or three numbers each
    outline: float | None = None


def pick(names: Sequence[str], choices: ArrayLike) -> Array:
    """The three numbers of `names[choice]` for each choice."""
    return jnp.asarray(rgb(names))[jnp.asarray(choices, jnp.int32)]


def like_landmarks(numbers: ArrayLike) -> Array:
    return pick(("red", "green", "blue"), numbers)


def rings(landmarks: Array) -> Discs:
    """Three landmarks that are told apart by colour."""
    return Discs(landmarks, 0.12, like_landmarks(np.arange(3)), outline=0.03)


def plane(*layers: Discs) -> Canvas:
    """The square in which episodes start, and each layer of discs on top of those before it."""
    extent = jnp.abs(jnp.concatenate([layer.centers for layer in layers])).max()
    canvas = Canvas(_SIDE, _SIDE, "sand").view((0, 0), 2 * (jnp.maximum(extent, 1) + _MARGIN))
    canvas = canvas.rectangle((0, 0), (2, 2), "paper", radius=0.06)
    for centers, radius, colors, outline in layers:
        for index, center in enumerate(centers):
            color = colors if isinstance(colors, str) else colors[index]
            canvas = canvas.circle(center, radius, color, outline=outline)
    return canvas


def with_messages(canvas: Canvas, messages: Array) -> Array:
    """The finished picture, with a bar chart of each message along the bottom: a bar for each word."""
    canvas, (speakers, words) = canvas.view((0, 0), 1), messages.shape
    for speaker, word in np.ndindex(speakers, words):
        x = (speaker + 0.5) / speakers - 0.5 + _BAR_PITCH * (word - (words - 1) / 2)
        top = _BAR_FOOT + _BAR_HEIGHT * messages[speaker, word]
        canvas = canvas.line((x, _BAR_FOOT), (x, top), _BAR_PITCH / 2, "slate")
    return canvas.image()
