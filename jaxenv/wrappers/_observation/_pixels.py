"""Pictures as observations."""

from dataclasses import KW_ONLY
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv._util import _trees
from jaxenv._util._messages import as_shape, describe
from jaxenv.core._masks import dict_like, join_mask, split_mask
from jaxenv.core._params import static
from jaxenv.core.env import Env
from jaxenv.spaces import Box, Dict, Space
from jaxenv.wrappers._base import EpisodeWrapper

_LUMA = (2125, 7154, 721)  # the shares of red, green and blue in brightness, in ten-thousandths


class AddRenderObservation(EpisodeWrapper):
    """Observes the wrapped environment's `render`, a uint8 `(height, width, 3)` array drawn on the device.

    With `render_only=False` the picture joins the observation in a dict, as `render_key`; an observation
    that is no dict goes in as `obs_key`. `shape=(height, width)` resizes the picture by averaging over
    areas, and `grayscale` leaves its brightness, without a channel axis.
    """

    render_only: bool = static(True)
    render_key: str = static("pixels")
    obs_key: str = static("state")
    _: KW_ONLY
    shape: tuple[int, int] | None = static(None)
    grayscale: bool = static(False)

    def __post_init__(self) -> None:
        name, space = type(self).__name__, self.env.observation_space
        if self.shape is not None and len(as_shape(f"{name}.shape", self.shape, least=1)) != 2:
            raise ValueError(f"{name}.shape must be (height, width), got {self.shape}")
        taken = space.keys() if isinstance(space, Dict) else [self.obs_key]
        if not self.render_only and self.render_key in taken:
            raise ValueError(
                f"{name}: the observation has the key {self.render_key!r} already. Choose another render_key."
            )
        picture = jax.eval_shape(_first_picture, self.env)
        if getattr(picture, "dtype", None) != np.uint8 or picture.shape[2:] != (3,):
            raise TypeError(
                f"{name} needs {type(self.unwrapped).__name__}.render to give a uint8 array of shape "
                f"(height, width, 3), got {describe(picture)}"
            )

    @property
    def observation_space(self) -> Space:
        size = self.shape or jax.eval_shape(_first_picture, self.env).shape[:2]
        pixels = Box(0, 255, size if self.grayscale else (*size, 3), np.uint8)
        return self._joined(self.env.observation_space, pixels)

    def observe(self, state: Any) -> Any:
        pixels = jnp.asarray(self.env.render(state.inner))
        pixels = _brightness(pixels) if self.grayscale else pixels
        for axis, size in enumerate(self.shape or ()):
            pixels = _resized(pixels, axis, size)
        return self._joined(self.env.observe(state.inner), pixels)

    def _joined(self, obs: Any, pixels: Any) -> Any:
        """Two values as one, or two spaces as one."""
        if self.render_only:
            return join_mask(pixels, split_mask(obs)[1])
        parts = dict(obs.items()) if isinstance(self.env.observation_space, Dict) else {self.obs_key: obs}
        return dict_like(obs, parts | {self.render_key: pixels})


def _first_picture(env: Env) -> Array:
    return env.render(_trees.strengthen(env.initial(jax.random.key(0)), "state"))


# All sums below are of whole numbers, so a picture is the same in any batch and on any device.


def _brightness(pixels: Array) -> Array:
    total = sum(share * pixels[..., channel].astype(jnp.uint32) for channel, share in enumerate(_LUMA))
    return _rounded(jnp.asarray(total), sum(_LUMA))


def _resized(pixels: Array, axis: int, size: int) -> Array:
    """Each new pixel is the mean of the old ones under it, weighted by how much of each it covers."""
    old_size = pixels.shape[axis]
    if old_size == size:
        return pixels
    # On a line of old_size * size units, an old pixel is `size` long and a new one `old_size`.
    old, new = np.arange(old_size) * size, np.arange(size)[:, None] * old_size
    overlap = (np.minimum(old + size, new + old_size) - np.maximum(old, new)).clip(0).astype(np.uint32)
    # Only the few old pixels under each new one are read, which is twice as fast as a matrix product.
    under = np.argsort(overlap == 0, axis=1, kind="stable")[:, : np.count_nonzero(overlap, axis=1).max()]
    weights = np.take_along_axis(overlap, under, 1).reshape(under.shape + (1,) * (pixels.ndim - 1))
    total = (jnp.moveaxis(pixels, axis, 0)[under].astype(jnp.uint32) * weights).sum(1, dtype=jnp.uint32)
    return jnp.moveaxis(_rounded(total, old_size), 0, axis)


def _rounded(total: Array, divisor: int) -> Array:
    return ((total + divisor // 2) // divisor).astype(jnp.uint8)
