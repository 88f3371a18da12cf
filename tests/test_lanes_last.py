import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from jaxenv import ops
from tests.support import mesh_of

pytestmark = pytest.mark.newest_jax

POINTS = np.float32(np.arange(8 * 3 * 3).reshape(8, 3, 3) ** 2)  # as many agents as lanes along one axis


@ops.lanes_last
def spread(points, scale):
    return scale * abs(points[:, None] - points).max(0), np.int32([7])


def in_lanes(points, scale):
    return jax.vmap(jax.vmap(spread, (0, None)), (0, None))(points, scale)


def test_it_gives_each_lanes_own_result_alone_nested_and_in_a_shard_map():
    expected = 2 * abs(POINTS[..., None] - POINTS[:, :, None]).max(-1)
    sharded = jax.shard_map(
        in_lanes, mesh=mesh_of(8), in_specs=(jax.P("lanes"), jax.P()), out_specs=jax.P("lanes")
    )
    for function in (in_lanes, jax.jit(sharded)):
        found, constant = function(POINTS, 2.0)
        assert_array_equal(found, expected)
        assert_array_equal(constant, np.full((8, 3), 7, np.int32), strict=True)
    assert_array_equal(spread(POINTS[1, 2], 2)[0], expected[1, 2])


def test_it_has_derivatives():
    gradient = jax.jit(jax.grad(lambda scale: in_lanes(POINTS, scale)[0].sum()))(2.0)
    assert_allclose(gradient, in_lanes(POINTS, 1.0)[0].sum())


@pytest.mark.parametrize(
    "layout",
    [[3], [32, [32]], [[5, 7], 30, [2, 2, 20], 1], [25, 10] * 6, [[3] * 10] * 6],
    ids=lambda x: str(x)[:20],
)
def test_packed_entries_come_out_in_their_order(layout):
    values = np.random.default_rng(0).integers(2**32, size=(len(layout), 2, 3), dtype=np.uint32)
    expected = [
        value >> sum(widths[:index]) & 2**width - 1
        for value, own in zip(values, layout, strict=True)
        for widths in [[1] * own if isinstance(own, int) else own]
        for index, width in enumerate(widths)
    ]
    found = jax.jit(lambda values: ops.Packed.of(zip(values, layout, strict=True)).unpacked(jnp.uint32))(
        values
    )
    assert_array_equal(found, np.stack(expected, -1))
