"""The benchmark runs. Nothing here is judged by its time."""

import pytest

from tests.test_benchmarks import printed_rows

pytestmark = [pytest.mark.slow, pytest.mark.unoptimised]


@pytest.mark.deep
def test_it_prints_a_row_with_the_ratios_to_envpool_and_mjx():
    (row,) = printed_rows(
        "mujoco_tasks", "--tasks", "InvertedPendulum-v5", "--lanes", "4", "--steps", "2", "--mjx"
    )
    own, _, pool, to_pool, mjx, to_mjx = map(float, row[1:7])
    assert (to_pool, to_mjx) == pytest.approx((pool / own, mjx / own), rel=0.02, abs=0.06)


def test_the_accuracy_benchmark_prints_a_row_of_errors():
    (row,) = printed_rows("mujoco_accuracy", "--tasks", "InvertedPendulum-v5", "--lanes", "4")
    median, _, largest, beyond, other_ends = map(float, row[2:7])
    assert 0 < median <= largest < 1e-3
    assert beyond == other_ends == 0
