import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from jaxenv.physics.planar import _solver
from jaxenv.physics.planar._impulses import NO_IMPULSES
from tests.envs.box2d.original import make, start, state_of


@pytest.mark.slow
def test_in_flight_the_short_path_gives_what_the_long_one_does():
    original, rng, states = make("LunarLander-v3"), np.random.default_rng(0), []
    for seed in range(64):
        start(original, seed)
        for action in rng.integers(4, size=5 + seed // 2):
            original.step(action)
        states.append(state_of(original))

    def both(state):
        bodies = [state.hull, *state.legs]
        return _solver._far_from_ground(bodies), _solver._near_ground(
            state.terrain, bodies, [NO_IMPULSES] * 2
        )

    short, long = jax.device_get(jax.jit(jax.vmap(both))(jax.tree.map(lambda *x: np.stack(x), *states)))
    taken = short.in_place
    assert taken.mean() > 0.8
    jax.tree.map(lambda a, b: assert_allclose(a[taken], b[taken], atol=1e-4), short.bodies, long.bodies)
    jax.tree.map(lambda a, b: assert_array_equal(a[taken], b[taken]), short[2:], long[2:])
