"""Single steps of the engine beside C MuJoCo's, whose solver is set to reach the optimum."""

import importlib.util

import jax
import numpy as np
import pytest

from jaxenv.physics import rigid
from jaxenv.physics.rigid import _solver
from tests.physics.models import (
    FOLDER,
    assert_as_in_mujoco,
    compiled,
    mujocos_steps,
    packaged,
    random_tree,
    specialised,
    visited,
)
from tests.support import tiered

pytestmark = pytest.mark.unoptimised

# The frames in a step, and the steps in an episode.
GYMNASIUM = {
    **{"inverted_pendulum": (2, 32), "inverted_double_pendulum": (5, 32), "reacher": (2, 64)},
    **{"swimmer": (4, 128), "hopper": (4, 64), "walker2d_v5": (4, 64), "half_cheetah": (5, 64)},
    **{"ant": (5, 64), "humanoid": (5, 64), "humanoidstandup": (5, 64)},
}
DM_CONTROL = {
    **dict.fromkeys(["acrobot", "cartpole", "cheetah", "pendulum", "point_mass", "reacher"], (1, 128)),
    **{"hopper": (4, 128), "humanoid": (5, 128), "walker": (10, 64)},
}
MODELS = {f"gymnasium/envs/mujoco/assets/{name}": sizes for name, sizes in GYMNASIUM.items()}
MODELS |= {f"dm_control/suite/{name}": sizes for name, sizes in DM_CONTROL.items()}


def fields(with_touch):
    return tuple(field for field in rigid.FIELDS if field != "touch" or with_touch)


def real(name):
    package, _, path = name.partition("/")
    if importlib.util.find_spec(package) is None:
        pytest.skip(f"it needs the files of {package}")
    return specialised(packaged(package, f"{path}.xml"))


@pytest.mark.parametrize("name", tiered(MODELS, slow=["gymnasium/envs/mujoco/assets/hopper"]))
def test_in_float64_a_real_models_step_and_fields_are_mujocos(name):
    model, (frames, episode) = real(name), MODELS[name]
    names = fields(with_touch=name == "dm_control/suite/hopper")
    with jax.enable_x64(True):
        assert_as_in_mujoco(model, frames, names, visited(model.mj, frames, 128, episode), 1e-7)


@pytest.mark.parametrize("name", tiered(MODELS, slow=[]))
def test_in_float32_a_real_models_step_is_mujocos(name):
    model, (frames, episode) = real(name), MODELS[name]
    qpos, *rest = states = visited(model.mj, frames, 256, episode, dtype=np.float32)
    # Where a contact or a limit just begins, MuJoCo's own step jumps within a rounding of the start.
    shifts = np.random.default_rng(0).uniform(-2e-7, 2e-7, (16, *qpos.shape))
    nearby = [mujocos_steps(model.mj, frames, ("qvel",), qpos + shift, *rest)["qvel"] for shift in shifts]
    steady = np.flatnonzero(np.isclose(nearby, nearby[0], 1e-3, 1e-3).all((0, 2)))
    assert len(steady) >= 253
    assert_as_in_mujoco(model, frames, (), [part[np.resize(steady, 256)] for part in states], 1e-3)


def random_changes(model, lanes):
    random, sizes = np.random.default_rng(1), (model.nbody, model.ngeom, model.njnt)
    factors = (random.uniform(0.5, 2, (lanes, size)) for size in sizes)
    return rigid.Changes(*factors, gravity=random.normal(model.opt.gravity, 2, (lanes, 3)))


@pytest.mark.parametrize("seed", tiered(range(24), slow=[1], newest_jax=[1]))
def test_a_random_trees_step_and_fields_are_mujocos(seed):
    model = specialised(random_tree(seed))
    states = visited(model.mj, 4, 48, episode=8, spread=0.15)
    changes = random_changes(model.mj, 48) if seed % 5 in (0, 2) else None
    with jax.enable_x64(True):
        theirs = assert_as_in_mujoco(
            model, 2, fields(with_touch=not model.is_runge_kutta), states, 1e-6, changes
        )
    assert theirs["ncon"].max() > 1


@pytest.mark.slow
def test_a_matrix_that_is_factorised_as_an_array_gives_mujocos_step(monkeypatch):
    monkeypatch.setattr(_solver, "MOST_UNROLLED_DOFS", 0)  # as for a humanoid
    model = rigid.specialise(compiled(FOLDER)[0])
    with jax.enable_x64(True):
        assert_as_in_mujoco(model, 2, (), visited(model.mj, 4, 64, spread=0.05), 1e-7)


def test_contacts_of_both_kinds_and_limits_act_together_as_in_mujoco():
    model = specialised(FOLDER)
    states = visited(model.mj, 4, 300, episode=50, spread=0.05, dtype=np.float32)  # in two blocks
    theirs = assert_as_in_mujoco(model, 2, (), states, 1e-3)
    assert ((theirs["ncon"] == 3) & (theirs["nl"] > 0)).sum() > 5


@pytest.mark.slow
def test_touch_is_mujocos_on_the_ground_and_with_a_cutoff():
    sites = (
        '<site name="ground" pos="0.2 0 0" size="0.1"/><body pos="0 0 0.06"><site name="body" size="0.5"/>'
    )
    sensors = '<sensor><touch site="ground"/><touch site="body" cutoff="30"/></sensor><actuator>'
    model = specialised(FOLDER.replace('<body pos="0 0 0.06">', sites).replace("<actuator>", sensors))
    with jax.enable_x64(True):
        theirs = assert_as_in_mujoco(model, 1, ("touch",), visited(model.mj, 4, 64, spread=0.05), 1e-7)
    assert theirs["touch"][:, 0].max() > 10
    assert 5 < (theirs["touch"][:, 1] == 30).sum() < 59
