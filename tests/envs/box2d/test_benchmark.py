"""The benchmark runs. Nothing here is judged by its time."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.envs.box2d.original import heuristic, make
from tests.test_benchmarks import printed_rows

pytestmark = [pytest.mark.slow, pytest.mark.unoptimised]


@pytest.mark.deep
def test_it_prints_a_row_with_the_ratio_to_the_faster_peer():
    options = "--tasks", "LunarLander-v3", "--policies", "pilot", "--lanes", "4", "--steps", "2"
    (row,) = printed_rows("lunar_lander", *options)
    own, pool, host, ratio = map(float, row[3:7])
    assert ratio == pytest.approx(own / max(pool, host), rel=0.02, abs=0.06)


@pytest.mark.parametrize("id", ["LunarLander-v3", "LunarLanderContinuous-v3"])
def test_its_pilot_is_gymnasiums_heuristic(id):
    from benchmarks.lunar_lander import pilot

    original, rng = make(id), np.random.default_rng(0)
    obs = np.column_stack([rng.normal(0, 0.3, (500, 6)), rng.random((500, 2)) < 0.2])
    expected = np.array([heuristic(original, one) for one in obs])
    assert_allclose(pilot(obs, expected * 0), expected, atol=1e-9)
