"""Perlin noise, from which the open floors get their shapes."""

import numpy as np
from jax import Array

from jaxenv import fastmath, ops

# The (rows, columns) between gradients, for water, mountains, tunnels and trees.
SPACINGS = (16, 16), (16, 16), (8, 2), (4, 4)


def lattice_shapes(size: int) -> list[tuple[int, int]]:
    return [(size // rows + 1, size // cols + 1) for rows, cols in SPACINGS]


def perlin(sine: Array, cosine: Array, size: int) -> Array:
    """A `size` square of noise from 0 to 1, for gradients of these directions on a lattice that spans it.

    It blends along the lattice's rows first, which leaves four products for each cell. They are rounded, so
    that a key gives the same world in any batch.
    """
    noise = _between_rows(*_along_rows(sine, cosine, np.arange(size))).reshape(size, size)
    low, high = noise.min(), noise.max()
    return ops.rounded((noise - low) * (1 / (high - low)))


@ops.compiled_apart
def _along_rows(sine: Array, cosine: Array, cols: Array) -> tuple[Array, Array]:
    across, blend = _steps(len(cols) // (sine.shape[1] - 1))
    slope = _sum((cosine[:, :-1, None], 1 - blend), (cosine[:, 1:, None], blend))
    level = _sum((sine[:, :-1, None], across * (1 - blend)), (sine[:, 1:, None], (across - 1) * blend))
    return slope, level


@ops.compiled_apart
def _between_rows(slope: Array, level: Array) -> Array:
    slope, level = (each.reshape(len(each), 1, -1) for each in (slope, level))
    down, blend = (each[:, None] for each in _steps(slope.shape[-1] // (len(slope) - 1)))
    above = (slope[:-1], down * (1 - blend)), (level[:-1], 1 - blend)
    return _sum(*above, (slope[1:], (down - 1) * blend), (level[1:], blend))


def gradients(turns: Array) -> tuple[Array, Array]:
    """The sines and cosines of angles that are given in whole turns."""
    return fastmath.sincos(ops.computed_once(np.float32(2 * np.pi) * turns))


def _steps(spacing: int) -> tuple[np.ndarray, np.ndarray]:
    """How far each cell is past its gradient, and the weight of the next gradient there."""
    t = np.arange(spacing, dtype=np.float32) / spacing
    return t, t**3 * (t * (6 * t - 15) + 10)


def _sum(*products: tuple[Array, np.ndarray]) -> Array:
    first, *others = (ops.rounded(values * weights) for values, weights in products)
    return sum(others, start=first)
