import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from jaxenv import fastmath

QUARTER_TURNS = np.float32(np.arange(-6366, 6367) * np.pi / 2)
ANGLES = np.concatenate(
    [
        np.linspace(-1e4, 1e4, 2_000_001, dtype=np.float32),
        np.linspace(-7, 7, 1_000_001, dtype=np.float32),
        QUARTER_TURNS,
        np.nextafter(QUARTER_TURNS, 2 * QUARTER_TURNS),
        np.nextafter(QUARTER_TURNS, np.float32(0)),
    ]
)
transforms = pytest.mark.parametrize("transform", [lambda function: function, jax.jit], ids=["eager", "jit"])


def exactly(function):
    with jax.enable_x64(True):
        return np.asarray(function(jnp.asarray(ANGLES, jnp.float64)))


@transforms
@pytest.mark.parametrize("name", ["sin", "cos"])
def test_the_error_is_within_the_stated_bound(name, transform):
    ours, theirs = getattr(fastmath, name), getattr(jnp, name)
    assert np.abs(np.asarray(transform(ours)(ANGLES)) - exactly(theirs)).max() < 3e-7
    slopes = np.asarray(transform(jax.vmap(jax.grad(ours)))(ANGLES))
    assert np.abs(slopes - exactly(jax.vmap(jax.grad(theirs)))).max() < 3e-7


@transforms
def test_wrap_angle_keeps_the_direction_within_the_stated_bound(transform):
    wrapped = np.asarray(transform(fastmath.wrap_angle)(ANGLES))
    assert np.abs(wrapped).max() <= np.float32(np.pi)
    assert np.abs(np.angle(np.exp(1j * (np.float64(wrapped) - ANGLES)))).max() < 5e-7
    inside = np.abs(ANGLES) <= np.float32(np.pi)
    assert_array_equal(wrapped[inside], ANGLES[inside])
    assert (jax.vmap(jax.grad(fastmath.wrap_angle))(ANGLES[::1000]) == 1).all()


def test_small_angles_keep_their_relative_precision():
    angles = np.float32(10.0 ** -np.arange(1, 30))
    assert_allclose(fastmath.sin(angles), np.sin(np.float64(angles)), rtol=2e-7)
    assert fastmath.sincos(jnp.float32(0)) == (0, 1)


def test_huge_angles_stay_in_range_and_non_finite_ones_give_nan():
    for values in fastmath.sincos(np.float32(np.geomspace(1e4, 3e38, 10_000))):
        assert (np.abs(values) <= 1).all()
    for values in fastmath.sincos(np.float32([np.nan, np.inf, -np.inf])):
        assert np.isnan(values).all()


def test_second_derivatives_exist():
    assert_allclose(jax.grad(jax.grad(fastmath.sin))(0.7), -np.sin(0.7), atol=3e-7)


def test_float64_keeps_its_precision():
    assert_array_equal(exactly(fastmath.sin), exactly(jnp.sin), strict=True)
    wrapped = exactly(fastmath.wrap_angle)
    assert np.abs(np.angle(np.exp(1j * (wrapped - ANGLES)))).max() < 1e-11
