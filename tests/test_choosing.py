"""`choice`, `categorical` and `permutation`."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import special, stats

from jaxenv import random
from jaxenv.ops import _choosing
from tests.support import key

DRAWS = 60_000


def in_lanes(draw, lanes=DRAWS):
    return np.asarray(jax.jit(jax.vmap(draw))(jax.random.split(key(), lanes)))


def assert_drawn_by(draws, weights):
    weights = np.float64(weights)
    counts = np.bincount(np.ravel(draws), minlength=len(weights))
    assert not counts[weights == 0].any()
    expected = weights[weights > 0] / weights.sum() * counts.sum()
    assert stats.chisquare(counts[weights > 0], expected).pvalue > 1e-3


@pytest.mark.parametrize("count", [5, 144])
def test_a_choice_is_uniform_under_its_mask_in_one_draw_and_across_keys(count):
    mask = np.arange(count) % 3 != 0
    assert_drawn_by(random.choice(key(), count, (DRAWS,), mask=mask), mask)
    assert_drawn_by(in_lanes(lambda key: random.choice(key, count, mask=mask)), mask)


def test_each_ticket_belongs_to_one_place_so_the_proportions_are_exact(monkeypatch):
    tickets = np.int32([0, 3, 1, 0, 0, 2, 5, 0, 1, 4, 0])
    monkeypatch.setattr(_choosing, "randint", lambda key, shape, low, high: jnp.arange(low, high))
    places = _choosing._draw.__wrapped__(key(), tickets, (16,))
    assert_array_equal(np.bincount(places, minlength=11), tickets)


@pytest.mark.parametrize("scale", [1, 1e-36, 8e37])
def test_a_choice_follows_its_weights_at_any_scale(scale):
    weights = np.array([0, 4, 0.1, 0, 3, 2, 0])
    assert_drawn_by(random.choice(key(), 7, (DRAWS,), p=weights * scale), weights)


def test_weights_and_a_mask_combine_and_rows_are_chosen_whole():
    rows, mask = np.arange(8).reshape(4, 2), [True, False, True, True]
    chosen = random.choice(key(), rows, (300, 200), p=[1, 5, 0, 2], mask=mask)
    assert_array_equal(chosen[..., 1], chosen[..., 0] + 1)
    assert_drawn_by(chosen[..., 0] // 2, [1, 0, 0, 2])
    assert_drawn_by(random.choice(key(), [0, 1, 2], (DRAWS,)), [1, 1, 1])


def test_a_choice_among_nothing_is_the_first_and_bad_traced_weights_count_as_zero():
    draw = jax.jit(lambda p: random.choice(key(), 3, (100,), p=p))
    for weights, only in [([0, 0, 0], 0), ([-1, np.nan, 1], 2), ([1, np.inf, 0], 1)]:
        assert (draw(np.float32(weights)) == only).all()
    assert random.choice(key(), 3, mask=np.zeros(3, bool)) == 0
    assert random.choice(key(), 1, mask=[True]) == 0


def test_categorical_follows_the_softmax_of_each_row_independently():
    logits = np.float32([[0, 1, -np.inf, 2, -1], [1e4, -np.inf, 1e4 - 1, -1e9, 1e4]])
    draws = np.asarray(random.categorical(key(), logits.T, 0, (DRAWS, 2)))
    first, second = special.softmax(np.float64(logits), -1)
    assert_drawn_by(5 * draws[:, 0] + draws[:, 1], np.outer(first, second).ravel())
    assert_drawn_by(in_lanes(lambda key: random.categorical(key, logits[0])), first)


def test_categorical_treats_infinite_and_nan_logits_as_jax_random_does():
    logits = np.float32([[-np.inf] * 3, [0, np.inf, np.inf], [5, 0, np.nan], [-np.inf, -3e38, -np.inf]])
    assert_array_equal(random.categorical(key(), logits), jax.random.categorical(key(), logits), strict=True)


def test_every_order_of_four_is_equally_likely():
    orders = in_lanes(lambda key: random.permutation(key, 4))
    is_order = [len(set(digits)) == 4 for digits in itertools.product(range(4), repeat=4)]
    assert_drawn_by(orders @ 4 ** np.arange(4)[::-1], is_order)


def test_a_long_permutation_puts_anything_anywhere_and_keeps_rows_whole():
    rows = np.arange(400).reshape(200, 2)
    shuffled = in_lanes(lambda key: random.permutation(key, rows), 2000)
    assert (np.sort(shuffled, 1) == rows).all()
    assert (shuffled[..., 1] == shuffled[..., 0] + 1).all()
    assert_drawn_by(shuffled[:, 0, 0] // 2, np.ones(200))
    assert_drawn_by(shuffled[..., 0].argmin(1), np.ones(200))
    assert [random.permutation(key(), count).tolist() for count in (0, 1)] == [[], [0]]


def test_tied_bits_still_give_a_permutation():
    assert _choosing._order(jnp.uint32([7, 7, 7, 1]), jnp.uint32([2, 2, 0, 9])).tolist() == [2, 3, 1, 0]


def test_any_key_and_any_setting_give_int32():
    def draws(key):
        chosen = random.choice(key, 3, p=np.ones(3)), random.choice(key, 3, mask=np.ones(3, bool))
        return *chosen, random.categorical(key, np.zeros((2, 3)), shape=(4, 2)), random.permutation(key, 3)

    with jax.enable_x64(True), jax.numpy_dtype_promotion("strict"), jax.numpy_rank_promotion("raise"):
        for some_key in (key(), jax.random.PRNGKey(0), jax.random.key(0, impl="rbg")):
            assert {each.dtype.name for each in jax.eval_shape(draws, some_key)} == {"int32"}


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: random.choice(0, 3), TypeError, r"jax.random.key\(0\)"),
        (lambda: random.choice(key(), []), ValueError, "at least 1"),
        (lambda: random.choice(key(), 2.5), TypeError, "must be an int"),
        (lambda: random.choice(key(), 3, mask=np.ones((2, 3), bool)), ValueError, r"shape \(3,\).*vmap"),
        (lambda: random.choice(key(), 3, mask=[0, 1, 2]), TypeError, "mask must be bools"),
        (lambda: random.choice(key(), 3, p=[1, 1]), ValueError, "p must have shape"),
        (lambda: random.choice(key(), 2, p=[1, -1]), ValueError, "no negative or NaN"),
        (lambda: random.categorical(key(), 1.0), ValueError, "at least one entry"),
        (lambda: random.categorical(key(), np.ones((2, 0))), ValueError, "at least one entry"),
        (lambda: random.categorical(key(), np.ones((2, 3)), shape=(3,)), ValueError, "does not broadcast"),
        (lambda: random.permutation(key(), -1), ValueError, "at least 0"),
    ],
)
def test_bad_arguments_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()
