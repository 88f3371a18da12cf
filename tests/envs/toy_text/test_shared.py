import jax
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from jaxenv.envs.toy_text._shared import is_marked, split_off


def test_split_off_is_divmod_over_its_whole_range():
    numbers = np.arange(4096, dtype=np.int32)
    for count in range(1, 129):
        assert_array_equal(split_off(numbers, count), np.divmod(numbers, count))


@pytest.mark.parametrize("size", [1, 32, 33, 128, 129])
def test_is_marked_reads_every_mark(size):
    marks = np.random.default_rng(size).random(size) < 0.5
    read = jax.jit(lambda index: (is_marked(marks, index), is_marked(~marks, index)))
    assert_array_equal(read(np.arange(size)), (marks, ~marks))
