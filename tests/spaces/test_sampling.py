"""Samples have the stated distributions."""

import jax
import numpy as np
import pytest
from scipy import stats

from jaxenv.spaces import Box, Discrete, MultiBinary, MultiDiscrete, Tuple
from tests.support import key

COUNT = 6000


def samples(space, *mask):
    return jax.device_get(jax.jit(space.expand(COUNT).sample)(key(), *mask))


def assert_uniform_over(drawn, values):
    seen, counts = np.unique(drawn, return_counts=True)
    assert seen.tolist() == values
    assert len(values) == 1 or stats.chisquare(counts).pvalue > 1e-3


def test_a_box_is_uniform_exponential_or_normal_by_its_bounds():
    drawn = samples(Box([-1, 2, -np.inf, -np.inf, -3e38], [3, np.inf, 5, np.inf, 3e38])).astype(float).T
    standard = (drawn[0] + 1) / 4, drawn[1] - 2, 5 - drawn[2], drawn[3], drawn[4] / 6e38 + 0.5
    laws = stats.uniform, stats.expon, stats.expon, stats.norm, stats.uniform
    for values, law in zip(standard, laws, strict=True):
        assert stats.kstest(values, law.cdf).pvalue > 1e-3


@pytest.mark.parametrize(
    ("space", "values"),
    [
        (Discrete(3), [0, 1, 2]),
        (MultiBinary(2), [0, 1]),
        (Box(253, 255, (), np.uint8), [253, 254, 255]),
        (Box(2**31 - 2, 2**31 - 1, (), np.int32), [2**31 - 2, 2**31 - 1]),
    ],
    ids=repr,
)
def test_integers_are_uniform_with_both_ends_included(space, values):
    assert_uniform_over(samples(space), values)


def test_the_widest_ranges_keep_their_lowest_bit():
    for space in (Discrete(2**24), Discrete(2**31 - 1), Box(-(2**31), 2**31 - 1, (), np.int32)):
        assert_uniform_over(samples(space) % 2, [0, 1])


def test_each_lane_is_uniform_over_its_own_mask():
    masks = np.tile(np.array([[1, 0, 1, 1], [0, 1, 0, 0], [0, 0, 0, 0]], bool), (COUNT // 3, 1))
    drawn = samples(Discrete(4), masks)
    for lane, values in enumerate([[0, 2, 3], [1], [0]]):
        assert_uniform_over(drawn[lane::3], values)


@pytest.mark.parametrize(
    ("mask", "values"),
    [
        ((), [[0, 1], [0, 1, 2]]),
        (((np.tile([0, 1], (COUNT, 1)), np.tile([1, 0, 1], (COUNT, 1))),), [[1], [0, 2]]),
        ((np.tile([[1, 1, 1], [0, 1, 1]], (COUNT, 1, 1)),), [[0, 1], [1, 2]]),
    ],
    ids=["none", "tuple", "padded"],
)
def test_multi_discrete_is_uniform_over_what_its_mask_allows(mask, values):
    for drawn, allowed in zip(samples(MultiDiscrete([2, 3]), *mask).T, values, strict=True):
        assert_uniform_over(drawn, allowed)


def test_the_parts_of_a_container_are_independent():
    first, second = samples(Tuple([Discrete(2), Discrete(2)]))
    assert_uniform_over(2 * first + second, [0, 1, 2, 3])
