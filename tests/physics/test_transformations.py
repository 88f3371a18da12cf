"""The engine under JAX's transformations."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from jaxenv.physics import rigid
from tests.physics.models import (
    FOLDER,
    assert_as_in_mujoco,
    compiled,
    mujocos_steps,
    random_tree,
    specialised,
    visited,
)
from tests.support import deep

pytestmark = pytest.mark.unoptimised

LANES = 16


@functools.cache
def example():
    """States, factors on the mass, and the velocities and forces that MuJoCo gets from them."""
    model = specialised(FOLDER).mj
    states = [x[::4] for x in visited(model, 4, 4 * LANES, spread=0.05, dtype=np.float32)]
    masses = np.linspace(0.5, 2, LANES, dtype=np.float32)
    theirs = mujocos_steps(model, 2, ("qvel", "qfrc_constraint"), *states, changes=rigid.Changes(masses))
    return (*states, masses), np.concatenate([theirs["qvel"], theirs["qfrc_constraint"] / 100], 1)


def step(qpos, qvel, ctrl, mass):
    model, changes = specialised(FOLDER), rigid.Changes(mass)
    stepped = rigid.step(model, 2, qpos, qvel, ctrl, changes)
    forces = rigid.derive(model, ("qfrc_constraint",), *stepped.last, ctrl, changes)["qfrc_constraint"]
    return jnp.concatenate([stepped.qvel, forces / 100])


def in_groups(function, groups):
    return lambda *inputs: function(*(x.reshape(groups, -1, *x.shape[1:]) for x in inputs)).reshape(LANES, -1)


def in_shard_map(function):
    mesh = jax.sharding.Mesh(jax.devices()[:2], "lanes")
    return jax.jit(jax.shard_map(function, mesh=mesh, in_specs=jax.P("lanes"), out_specs=jax.P("lanes")))


FORMS = {
    "one lane at a time": lambda: (
        lambda *inputs: np.array([step(*lane) for lane in zip(*inputs, strict=True)])
    ),
    "nested vmap": lambda: jax.jit(in_groups(jax.vmap(jax.vmap(step)), 4)),
    "pmap": lambda: in_groups(jax.pmap(jax.vmap(step)), 2),
    "shard_map": lambda: in_shard_map(jax.vmap(step)),
    "jvp": lambda: jax.jit(lambda *inputs: jax.jvp(jax.vmap(step), inputs, inputs)[0]),
}


@pytest.mark.slow
@pytest.mark.parametrize(
    "form", [deep("one lane at a time"), "nested vmap", deep("pmap"), "shard_map", deep("jvp")]
)
def test_a_step_is_mujocos_under(form):
    inputs, expected = example()
    assert_allclose(FORMS[form]()(*inputs), expected, rtol=1e-3, atol=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("integrator", [deep("Euler"), "RK4"])
def test_the_form_that_an_accelerator_runs_gives_mujocos_step(integrator, monkeypatch):
    monkeypatch.setattr(jax.lax, "platform_dependent", lambda *inputs, default, **_: default(*inputs))
    model = rigid.specialise(compiled(FOLDER.replace("<option", f'<option integrator="{integrator}"'))[0])
    assert_as_in_mujoco(model, 2, ("xpos",), example()[0][:3], 1e-3)


def test_a_gradient_passes_the_checks_of_shard_map():
    gradient = in_shard_map(jax.vmap(jax.grad(lambda *inputs: step(*inputs).sum(), 3)))
    assert jax.eval_shape(gradient, *example()[0]).shape == (LANES,)


def test_with_x64_on_a_step_has_the_precision_of_its_positions():
    with jax.enable_x64(True):
        for dtype in (np.float32, np.float64):
            qpos, *others = (x[0] for x in example()[0])
            assert jax.eval_shape(step, qpos.astype(dtype), *map(np.float64, others)).dtype == dtype


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_an_accelerator_lists_no_pairs_and_has_no_coarse_product(platform):
    program = jax.jit(jax.vmap(step)).trace(*example()[0]).lower(lowering_platforms=(platform,)).as_text()
    assert "popcnt" not in program  # which the CPU's lists of pairs need
    products = [line for line in program.splitlines() if "dot_general" in line]
    assert products
    assert [line for line in products if "HIGHEST" not in line] == []


@pytest.mark.slow
@pytest.mark.parametrize(
    "text", [pytest.param(FOLDER, id="folder", marks=pytest.mark.newest_jax), deep(random_tree(1), id="tree")]
)
def test_gradients_through_contacts_are_mujocos_finite_differences(text):
    model, random, names = specialised(text), np.random.default_rng(0), ("qpos", "qvel", "cfrc_ext")
    mj, states = model.mj, [x[::4] for x in visited(model.mj, 4, 4 * LANES, spread=0.05)]
    factors = (random.uniform(0.8, 1.2, (LANES, size)) for size in (mj.nbody, mj.ngeom, mj.njnt))
    inputs = (*states, rigid.Changes(*factors, np.tile(mj.opt.gravity, (LANES, 1))))
    centre = mujocos_steps(mj, 2, (*names, "ncon"), *states, changes=inputs[3])
    weights = {name: random.normal(size=centre[name].shape) / np.abs(centre[name]).max() for name in names}
    assert (centre["ncon"] > 1).sum() > 3

    def losses(found):
        return sum((found[name] * weights[name]).reshape(LANES, -1).sum(1) for name in names)

    def ours(qpos, qvel, ctrl, changes):
        stepped = rigid.step(model, 2, qpos, qvel, ctrl, changes)
        return stepped._asdict() | rigid.derive(model, ("cfrc_ext",), *stepped.last, ctrl, changes)

    with jax.enable_x64(True):
        gradients = jax.jit(jax.grad(lambda inputs: losses(jax.vmap(ours)(*inputs)).sum()))(inputs)
    leaves, structure = jax.tree.flatten(inputs)
    for index, gradient in enumerate(jax.device_get(jax.tree.leaves(gradients))):
        way, sides = random.normal(size=gradient.shape), []
        for shift in (1e-7, -1e-7):
            *moved, changes = structure.unflatten(
                x + shift * way if i == index else x for i, x in enumerate(leaves)
            )
            sides.append(losses(mujocos_steps(mj, 2, names, *moved, changes=changes)))
        expected = (sides[0] - sides[1]) / 2e-7
        assert np.abs(expected).max() > 1e-4
        assert_allclose((gradient * way).sum(1), expected, rtol=1e-4, atol=1e-6, err_msg=f"input {index}")
