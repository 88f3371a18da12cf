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
    across, blend = _steps(size // (sine.shape[1] - 1), size)
    left = np.arange(size) * (sine.shape[1] - 1) // size
    slope = _sum((cosine[:, left], 1 - blend), (cosine[:, left + 1], blend))
    level = _sum((sine[:, left], across * (1 - blend)), (sine[:, left + 1], (across - 1) * blend))
    slope, level = ops.computed_once((slope[:, None], level[:, None]))

    spacing = size // (len(sine) - 1)
    down, blend = (each[:, None] for each in _steps(spacing, spacing))
    above = (slope[:-1], down * (1 - blend)), (level[:-1], 1 - blend)
    below = (slope[1:], (down - 1) * blend), (level[1:], blend)
    noise = ops.computed_once(_sum(*above, *below)).reshape(size, size)
    return (noise - noise.min()) / (noise.max() - noise.min())


def gradients(turns: Array) -> tuple[Array, Array]:
    """The sines and cosines of angles that are given in whole turns."""
    return fastmath.sincos(ops.rounded(np.float32(2 * np.pi) * turns))


def _steps(spacing: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    """How far each cell is past its gradient, and the weight of the next gradient there."""
    t = np.float32(np.arange(count) % spacing / spacing)
    return t, t**3 * (t * (6 * t - 15) + 10)


def _sum(*products: tuple[Array, np.ndarray]) -> Array:
    first, *others = (ops.rounded(values * weights) for values, weights in products)
    return sum(others, start=first)
