"""Polynomial sine and cosine, which `jaxenv.fastmath` exports."""

import math

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxenv._util._strictness import lenient
from jaxenv.ops._fusion import computed_once

# Pi in three parts. The first two have few enough bits that their multiples are exact (Cody and Waite).
_PI_PARTS = (3.140625, 0.0009675025939941406, 1.5099579897537296e-07)
# Minimax fits on [-pi/2, pi/2], highest power first: (sin(x) - x) / x**3 and (cos(x) - 1) / x**2 in x**2.
_SINE = (2.605399586e-06, -0.0001980943983, 0.008333064163, -0.1666665948)
_COSINE = (-2.607342882e-07, 2.47616871e-05, -0.001388839984, 0.04166664047, -0.4999999954)


@lenient
def sincos(angle: ArrayLike) -> tuple[Array, Array]:
    """The sine and the cosine, from one range reduction."""
    angle = jnp.asarray(angle)
    if angle.dtype != jnp.float32:
        return jnp.sin(angle), jnp.cos(angle)
    return _sincos(angle)


def sin(angle: ArrayLike) -> Array:
    return sincos(angle)[0]


def cos(angle: ArrayLike) -> Array:
    return sincos(angle)[1]


@lenient
def wrap_angle(angle: ArrayLike) -> Array:
    """The same direction in [-pi, pi]; an angle already there is unchanged. The derivative is 1.

    The error is below 5e-7 for float32 angles up to 10,000 radians in size.
    """
    angle = jnp.asarray(angle)
    turns = jnp.where(jnp.abs(angle) > math.pi, jnp.round(angle * (0.5 / math.pi)), 0)
    wrapped = _subtract_pi_times(angle, 2 * turns)
    # Rounding can pick the neighbouring turn, which leaves the angle just outside.
    overshoot = jnp.where(jnp.abs(wrapped) > math.pi, jnp.sign(wrapped), 0)
    return _subtract_pi_times(wrapped, 2 * overshoot)


@jax.custom_jvp
def _polynomials(angle: Array) -> tuple[Array, Array]:
    half_turns = jnp.round(angle * (1 / math.pi))
    rest = _subtract_pi_times(angle, half_turns)
    square = rest * rest
    sine = rest + rest * square * _horner(_SINE, square)
    cosine = 1 + square * _horner(_COSINE, square)
    sign = 1 - 2 * (half_turns - 2 * jnp.floor(half_turns * 0.5))
    return computed_once(sign * jnp.clip(sine, -1, 1)), computed_once(sign * jnp.clip(cosine, -1, 1))


@_polynomials.defjvp
def _derivatives(
    primals: tuple[Array], tangents: tuple[Array]
) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
    sine, cosine = _polynomials(*primals)
    return (sine, cosine), (cosine * tangents[0], -sine * tangents[0])


_sincos = jax.jit(_polynomials)


def _subtract_pi_times(angle: Array, count: Array) -> Array:
    for part in _PI_PARTS:
        angle = angle - count * part
    return angle


def _horner(coefficients: tuple[float, ...], x: Array) -> Array:
    total = coefficients[0] * x + coefficients[1]
    for coefficient in coefficients[2:]:
        total = total * x + coefficient
    return total
