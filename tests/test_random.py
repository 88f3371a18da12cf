import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import stats

from jaxenv import random
from tests.support import key

words = st.integers(0, 2**32 - 1)
raw_keys = st.tuples(words, words).map(lambda pair: jnp.array(pair, jnp.uint32))
shapes = pytest.mark.parametrize("shape", [(), (1,), (7,), (3, 50), (0,)], ids=str)


@shapes
@given(raw=raw_keys)
def test_draws_have_the_bits_of_jax_random(shape, raw):
    for some_key in (raw, jax.random.wrap_key_data(raw)):
        for name in ("bits", "uniform", "normal"):
            ours, theirs = (getattr(module, name)(some_key, shape) for module in (random, jax.random))
            assert_array_equal(ours, theirs, strict=True)
        assert_array_equal(random.bernoulli(some_key, 0.3, shape), jax.random.bernoulli(some_key, 0.3, shape))


def test_a_scaled_uniform_is_that_of_jax_random_within_one_rounding():
    low, high = -0.3, np.float32([0.7, 11.1])
    ours, theirs = (
        module.uniform(key(), (5000, 2), jnp.float32, low, high) for module in (random, jax.random)
    )
    assert (np.abs(ours - theirs) <= np.spacing(high - low)).all()
    assert ((ours >= low) & (ours <= high)).all()


@given(raw_keys, words)
def test_new_keys_are_those_of_jax_random_and_of_the_same_kind(raw, data):
    for some_key in (raw, jax.random.wrap_key_data(raw)):
        for name, argument in [("split", 2), ("split", (2, 3)), ("fold_in", data)]:
            ours, theirs = (getattr(module, name)(some_key, argument) for module in (random, jax.random))
            assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
            assert (ours == theirs).all()


def test_draws_under_vmap_are_those_of_jax_random():
    keys = jax.random.split(key(), 33)
    ours, theirs = (
        jax.jit(jax.vmap(lambda key, m=m: m.uniform(key, (3,))))(keys) for m in (random, jax.random)
    )
    assert_array_equal(ours, theirs)


def test_other_key_implementations_are_served_by_jax_random():
    rbg = jax.random.key(3, impl="rbg")
    assert_array_equal(random.uniform(rbg, (5,)), jax.random.uniform(rbg, (5,)))
    assert_array_equal(random.randint(rbg, (5,), 0, 9), jax.random.randint(rbg, (5,), 0, 9))
    assert (random.split(rbg) == jax.random.split(rbg)).all()
    assert random.fold_in(rbg, 4) == jax.random.fold_in(rbg, 4)


def test_x64_changes_no_draw():
    def draws():
        return random.uniform(key(), (4,)), random.normal(key(), (4,)), random.randint(key(), (4,), 0, 100)

    narrow = draws()
    with jax.enable_x64(True):
        for wide, expected in zip(draws(), narrow, strict=True):
            assert_array_equal(wide, expected, strict=True)


@given(st.integers(-(2**31), 2**31 - 1), st.integers(-(2**31), 2**31 - 1))
@example(-(2**31), 2**31 - 1)
@example(5, 5)
def test_randint_scales_the_64_bits_of_jax_random_exactly(low, high):
    with jax.enable_x64(True):
        fractions = jax.random.bits(key(), (200,), jnp.uint64).tolist()
    expected = [low + (fraction * max(high - low, 0) >> 64) for fraction in fractions]
    assert random.randint(key(), (200,), low, high).tolist() == expected


def test_randint_is_uniform():
    counts = np.bincount(random.randint(key(), (70_000,), -3, 4) + 3)
    assert len(counts) == 7
    assert stats.chisquare(counts).pvalue > 1e-3


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: random.uniform(0), TypeError, r"jax.random.key\(0\)"),
        (lambda: random.bits(jax.random.split(key())), ValueError, "batch of keys"),
        (lambda: random.uniform(key(), (2,), maxval=jnp.ones(3)), ValueError, "maxval has shape"),
        (lambda: random.fold_in(key(), jnp.arange(2)), ValueError, "one integer"),
        (lambda: random.bits(key(), (2**16, 2**16)), ValueError, r"fewer than 2\*\*32"),
    ],
)
def test_bad_arguments_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()
