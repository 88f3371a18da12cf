"""On an H100's compiler, the engine beside MJX."""

import pytest

import jaxenv
from benchmarks.mujoco_tasks import on_mjx
from jaxenv.envs.mujoco import IDS
from jaxenv.run import _gpu

LANES = 4096


@pytest.mark.deep
@pytest.mark.parametrize("id", [*IDS, "dm_control/cheetah-run-v0", "dm_control/walker-walk-v0"])
def test_a_step_has_under_a_third_of_mjxs_kernels_and_no_more_waits(id, record_property):
    ours, mjxs = (_gpu.step_launches(env, LANES) for env in (jaxenv.make(id), on_mjx(id)))
    record_property("launches", (tuple(ours), tuple(mjxs)))  # for --junitxml
    assert 0 < ours.kernels < mjxs.kernels / 3
    assert ours.waits <= mjxs.waits
