import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from jaxenv import ops
from tests.support import assert_same, key, mesh_of

pytestmark = pytest.mark.newest_jax


def rules(player, bonus):
    is_hit = player["health"] < bonus
    health = jnp.where(is_hit, player["health"] * 3, player["health"] - 1)
    return player | {"health": health, "hits": player["hits"] + is_hit}, (is_hit, jnp.uint8(7))


PLAYERS = {
    "health": np.float32(np.arange(24).reshape(8, 3)),
    "hits": np.ones((8, 3), np.int32),
    "id": np.ones((8, 3), np.int8),
}


def in_lanes(function):
    return jax.vmap(jax.vmap(function, (0, None)), (0, None))


@pytest.mark.parametrize("around", [lambda function: function, jax.jit])
def test_one_loop_gives_what_the_plain_function_does(around):
    looped, first = ops.in_one_loop(rules), jax.tree.map(lambda leaf: leaf[0, 0], PLAYERS)
    assert_same(around(in_lanes(looped))(PLAYERS, 9.5), in_lanes(rules)(PLAYERS, 9.5))
    assert_same(around(looped)(first, 9.5), jax.jit(rules)(first, 9.5))


def test_it_is_one_loop_on_a_cpu_and_plain_arithmetic_on_a_tpu_in_a_shard_map_too():
    specs = {"in_specs": (jax.P("lanes"), jax.P()), "out_specs": jax.P("lanes")}
    sharded = jax.jit(jax.shard_map(in_lanes(ops.in_one_loop(rules)), mesh=mesh_of(8), **specs))
    assert_same(jax.device_get(sharded(PLAYERS, 9.5)), jax.device_get(in_lanes(rules)(PLAYERS, 9.5)))
    for platform, loops in (("cpu", 1), ("tpu", 0)):
        lowered = sharded.trace(PLAYERS, 9.5).lower(lowering_platforms=(platform,))
        assert lowered.as_text().count("stablehlo.reduce_window") == loops


def test_one_loop_has_the_plain_functions_derivatives():
    def total(health):
        return in_lanes(ops.in_one_loop(rules))(PLAYERS | {"health": health}, 9.5)[0]["health"].sum()

    assert_allclose(jax.jit(jax.grad(total))(PLAYERS["health"]), np.where(PLAYERS["health"] < 9.5, 3, 1))


def test_one_loop_refuses_arrays_and_traced_values_that_it_closes_over():
    with pytest.raises(ValueError, match=r"takes scalars, but rules was given shape \(8, 3\)"):
        ops.in_one_loop(rules)(PLAYERS, 1.0)
    with pytest.raises(ValueError, match="uses or closes over arrays"):
        ops.in_one_loop(lambda index: jnp.arange(3)[index])(1)
    with pytest.raises(ValueError, match="uses or closes over arrays"):
        jax.jit(lambda outer: ops.in_one_loop(lambda inner: inner + outer)(1))(2)


def test_a_true_cell_is_found_by_its_share():
    flags = np.asarray(jax.random.bernoulli(key(), 0.3, (7, 9))) & (np.arange(7) % 3 > 0)[:, None]
    words = np.uint32((np.arange(flags.sum()) + 0.5) / flags.sum() * 2**32)
    words[[0, -1]] = 0, 2**32 - 1
    rows, cols, exists = jax.vmap(ops.true_cell, (None, 0))(flags, words)
    assert_array_equal(np.stack([rows, cols], 1), np.argwhere(flags))
    assert exists.all()
    assert ops.true_cell(flags & False, words[3]) == (0, 0, False)


@pytest.mark.parametrize(("size", "tail"), [(5, 0), (60, 4), (97, 0), (1323, 22)])
def test_ones_lie_at_their_places_before_the_tail(size, tail):
    places, floats = np.int32([size - 1, -1, 0, size // 2, -1]), np.linspace(-1, 2, tail, dtype=np.float32)
    expected = np.concatenate([np.isin(np.arange(size), places), floats])
    assert_array_equal(jax.jit(ops.ones_at, static_argnums=1)(places, size, floats), expected)
