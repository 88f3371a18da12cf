import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from jaxenv.envs.box2d._lander import LANDER
from jaxenv.physics.planar import (
    NO_IMPULSES,
    Body,
    Joint,
    Limb,
    Model,
    Vector,
    _corrections,
    _solver,
    box,
    heading_at,
    polygon,
)
from tests.envs.box2d.original import make, start, state_of
from tests.support import accelerator_forms


@pytest.mark.unoptimised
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
        return _solver._far_from_ground(LANDER, bodies), _solver._near_ground(
            LANDER, state.terrain, bodies, [NO_IMPULSES] * 2
        )

    short, long = jax.device_get(jax.jit(jax.vmap(both))(jax.tree.map(lambda *x: np.stack(x), *states)))
    taken = short.in_place
    assert taken.mean() > 0.8
    jax.tree.map(lambda a, b: assert_allclose(a[taken], b[taken], atol=1e-4), short.bodies, long.bodies)
    jax.tree.map(lambda a, b: assert_array_equal(a[taken], b[taken]), short[2:], long[2:])


@pytest.mark.slow
def test_a_model_of_another_shape_comes_to_rest_on_its_limb():
    corners = Vector(-0.4, 0.0), Vector(0.4, 0.0), Vector(0.4, 0.2), Vector(-0.4, 0.2)
    foot = Vector(0.5, 0.1)
    limb = Limb(box(foot, Vector(0.0, -0.3), density=2), foot, Joint(1, -0.5, 0.5, 0.0, 10.0))
    model = Model(polygon(corners, density=1), corners, (limb,), friction=0.5, edge_width=3.0, dt=0.01)

    def fall(stepped, _):
        pulled = [body._replace(velocity=body.velocity + Vector(0, -10 * model.dt)) for body in stepped[0]]
        stepped = _solver.step(model, np.ones(4, np.float32), pulled, stepped[1])
        return stepped[:2], (stepped.still, stepped.crashed)

    at_rest = 0.0, Vector(0.0, 0.0), 0.0
    bodies = jax.tree.map(np.float32, [Body(Vector(4, 1.6) + part.arm, *at_rest) for part in model.parts])
    ((trunk, limb), _), (still, crashed) = jax.lax.scan(fall, (bodies, [NO_IMPULSES]), length=100)
    assert (still[0], still[-1], crashed.any()) == (False, True, False)
    # The ground is at 1, and Box2D's skins keep a body 0.015 above it.
    assert_allclose([limb.centre, trunk.centre], [[4, 1.115], [4, 1.515]], atol=0.01)


@pytest.mark.unoptimised
@pytest.mark.slow
def test_an_accelerator_corrects_as_a_cpu_does_whether_that_takes_one_pass_many_or_too_many():
    def corrected(opening, depth):
        trunk, *limbs = (
            Body(part.arm.turned(heading_at(angle)), angle, Vector(0.0, 0.0), 0.0)
            for part, angle in zip(LANDER.parts, (0.0, 0.6, -0.6), strict=True)
        )
        floors = [
            [_corrections.Floor(Vector(0.0, 0.0), Vector(0.0, 1.0), leg.centre.y + depth)] for leg in limbs
        ]
        bodies = [trunk._replace(centre=trunk.centre + Vector(opening, 0)), *limbs]
        moved, in_place = _corrections.corrected(LANDER, bodies, floors, LANDER.bends(bodies))
        return [body[:2] for body in moved], in_place

    amiss = np.float32([0, 0.004, 0.3, 0, 0]), np.float32([-1, -1, -1, 0, 50])
    poses, in_place = jax.jit(jax.vmap(corrected))(*amiss)
    with accelerator_forms():
        found = jax.jit(jax.vmap(corrected))(*amiss)
    assert found[1].tolist() == in_place.tolist() == [True, True, True, True, False]
    assert_allclose(jax.tree.leaves(found[0]), jax.tree.leaves(poses), atol=1e-5)
