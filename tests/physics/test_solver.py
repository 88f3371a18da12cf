"""The solver's safeguard, and what becomes of a lane that cannot be solved."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from jaxenv.physics import rigid
from jaxenv.physics.rigid import _solver
from tests.physics.models import FOLDER, assert_as_in_mujoco, compiled, random_tree, specialised, visited
from tests.support import deep

pytestmark = [pytest.mark.unoptimised, pytest.mark.slow]


@pytest.mark.parametrize("text", [pytest.param(FOLDER, id="folder"), deep(random_tree(3), id="tree")])
def test_changing_one_row_at_a_time_reaches_the_optimum_too(text, monkeypatch):
    monkeypatch.setattr(_solver, "BOLD_PASSES", 0)
    model = rigid.specialise(compiled(text)[0])
    with jax.enable_x64(True):
        assert_as_in_mujoco(model, 1, (), visited(model.mj, 4, 64, spread=0.1), 1e-7)


def test_a_lane_that_runs_out_of_passes_is_reported_and_the_others_are_exact(monkeypatch):
    def stepped(model):
        return jax.jit(jax.vmap(lambda *state: rigid.step(model, 1, *state)))(*states)

    states = visited(specialised(FOLDER).mj, 4, 64, spread=0.05, dtype=np.float32)
    exact = stepped(specialised(FOLDER))
    monkeypatch.setattr(_solver, "_MOST_PASSES", 1)
    hurried = stepped(rigid.specialise(compiled(FOLDER)[0]))
    assert not exact.diverged.any()
    assert 5 < hurried.diverged.sum() < 59
    assert_array_equal(hurried.qvel[~hurried.diverged], exact.qvel[~hurried.diverged])


def test_an_unsound_lane_is_reported_and_changes_no_other():
    model = specialised(FOLDER)
    step = jax.jit(jax.vmap(lambda *state: rigid.step(model, 1, *state)))
    qpos, qvel, ctrl = visited(model.mj, 4, 64, spread=0.05, dtype=np.float32)
    calm = step(qpos, qvel, ctrl)
    qpos, qvel, ctrl = qpos.copy(), qvel.copy(), ctrl.copy()
    qpos[0, 2], qvel[1, 3], qvel[2, 0], qvel[3, 2], ctrl[4] = np.nan, np.inf, 1e12, 1e8, np.nan
    spoilt = step(qpos, qvel, ctrl)
    assert_array_equal(spoilt.diverged, np.arange(64) < 5)
    assert_array_equal(spoilt.qvel[5:], calm.qvel[5:])
