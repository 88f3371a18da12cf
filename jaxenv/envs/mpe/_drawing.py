"""Pictures of the plane, from a camera that backs away to keep every disc in sight."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxenv.render import Canvas
from jaxenv.render._colors import as_packed, unpack

_SIDE = 240
_MARGIN = 0.25


class Discs(NamedTuple):
    centers: Array
    radii: ArrayLike  # one for all, or one each
    colors: str | ArrayLike  # a name, or three numbers each


def rgb(*names: str) -> Array:
    return jnp.asarray(np.stack([unpack(np.asarray(as_packed(name))) for name in names]))


def either(condition: ArrayLike, if_true: str, if_false: str) -> Array:
    return jnp.where(jnp.asarray(condition)[:, None], rgb(if_true), rgb(if_false))


def plane(*layers: Discs) -> Canvas:
    """The square in which episodes start, and each layer of discs on top of those before it."""
    extent = jnp.abs(jnp.concatenate([layer.centers for layer in layers])).max()
    canvas = Canvas(_SIDE, _SIDE, "sand").view((0, 0), 2 * (jnp.maximum(extent, 1) + _MARGIN))
    canvas = canvas.rectangle((0, 0), (2, 2), "paper", radius=0.06)
    for centers, radii, colors in layers:
        each_color = jnp.broadcast_to(rgb(colors) if isinstance(colors, str) else colors, (len(centers), 3))
        each_radius = jnp.broadcast_to(jnp.asarray(radii, jnp.float32), len(centers))
        canvas = _with_discs(canvas, centers, each_radius, each_color)
    return canvas


def _with_discs(canvas: Canvas, centers: Array, radii: Array, colors: Array) -> Canvas:
    """In a loop, so that many discs compile as quickly as few."""

    def draw(pixels: Array, disc: tuple[Array, Array, Array]) -> tuple[Array, None]:
        return canvas._with(_pixels=pixels).circle(*disc, alpha=0.9)._pixels, None

    return canvas._with(_pixels=jax.lax.scan(draw, canvas._pixels, (centers, radii, colors))[0])
