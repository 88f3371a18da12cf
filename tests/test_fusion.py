import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import jaxenv
from jaxenv import ops
from jaxenv.ops import compiled_apart, computed_once


def test_values_and_gradients_pass_unchanged():
    floats = np.float32([0, -0.0, 1 / 3, -7e37, 2e-38, np.inf, -np.inf, np.nan])
    assert np.asarray(computed_once(floats)).tobytes() == floats.tobytes()
    assert_array_equal(computed_once(np.array([True, False])), [True, False], strict=True)
    for kind in (np.int8, np.uint8, np.int32, np.uint32):
        ints = np.array([np.iinfo(kind).min, 0, 1, np.iinfo(kind).max], kind)
        assert_array_equal(computed_once(ints), ints, strict=True)
    assert jax.grad(computed_once)(3.0) == 1


@pytest.mark.parametrize("kind", [jnp.float32, jnp.int32, jnp.uint8])
def test_the_value_is_computed_in_one_place(kind):
    def copies(keep):
        def two_users(x):
            shared = keep(jnp.floor(x).astype(kind))
            return shared + 1, shared * 3

        return jax.jit(two_users).lower(jnp.ones(64)).compile().as_text().count(" floor(")

    assert (copies(lambda value: value), copies(computed_once)) == (2, 1)


def test_a_function_compiled_apart_keeps_its_own_loop_and_costs_nothing_unused():
    def double(x):
        return 2 * x

    def loops(function):
        return jax.jit(jax.vmap(function)).lower(jnp.ones((3, 64))).compile().as_text().count(" multiply(")

    apart = compiled_apart(double)
    assert_array_equal(jax.vmap(apart)(np.arange(3)), [0, 2, 4])
    assert loops(lambda x: (double(x) + 1, double(x) - 1)) == 2
    assert loops(lambda x: (lambda y: (y + 1, y - 1))(apart(x))) == 1
    assert loops(lambda x: (apart(x), x + 1)[1]) == 0


def test_a_new_key_is_hashed_once_for_all_the_draws_from_it():
    def hashes(fold_in):
        def draws(key):
            return [jaxenv.random.bits(fold_in(key, 1), (size,)) for size in (8, 9, 10)]

        rotations = jax.jit(draws).lower(jax.random.key(0)).compile().as_text().count(" shift-left(")
        return round(rotations / 20)

    def unguarded(key, number):
        return jax.vmap(jaxenv.random.fold_in, (0, None))(key[None], number)[0]

    assert hashes(jaxenv.random.fold_in) == 1 + 3 < hashes(unguarded)


@pytest.mark.parametrize("length", [1, 3, 8, 9])
def test_the_forms_for_short_axes_give_what_numpy_does(length):
    table, index = np.arange(2 * length, dtype=np.float32).reshape(length, 2) % 5, np.arange(length)[::-1]
    np.testing.assert_array_equal(ops.short_sum(jnp.asarray(table)), table.sum(0), strict=True)
    np.testing.assert_array_equal(ops.short_min(jnp.asarray(table.T), 1), table.min(0), strict=True)
    for given in (table, table[:, 0], list(table[:, 0])):
        np.testing.assert_array_equal(ops.short_lookup(given, index), np.array(given)[index], strict=True)


def test_a_function_across_lanes_may_hold_an_array_inside_a_branch_that_differs_by_lane():
    weights = np.float32([1, 2, 3])
    weighted = ops.across_lanes(lambda rows: rows * weights)

    def in_a_lane(row):
        return jax.lax.cond(row[0] > 0, weighted, jnp.negative, row)

    rows = np.float32([[1, 1, 1], [-1, 1, 1]])
    assert_array_equal(jax.vmap(in_a_lane)(rows), [[1, 2, 3], [1, -1, -1]])
