"""The packed numbers, against lists of plain ones."""

import jax.numpy as jnp
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from jaxenv.ops import nibbles, sliced


def lists(most, size):
    return st.lists(st.integers(0, most), min_size=size, max_size=size)


def word(numbers, width):
    return jnp.uint32(sum(int(number) << width * place for place, number in enumerate(numbers)))


def in_slices(numbers):
    return tuple(word([number >> bit & 1 for number in numbers], 1) for bit in range(4))


@given(lists(15, 8), st.integers(0, 15), lists(1, 8), st.integers(0, 7))
def test_nibbles_compare_choose_and_count_one_by_one(numbers, number, flags, index):
    assert nibbles.equal(word(numbers, 4), number) == word([each == number for each in numbers], 4)
    assert nibbles.where(word(flags, 4), word(numbers, 4), 0) == word(np.multiply(flags, numbers), 4)
    assert nibbles.count(word(flags, 4)) == sum(flags)
    assert nibbles.nth(word(flags, 4), index) == word(flags & (np.cumsum(flags) == index + 1), 4)


@given(st.integers(0, 10**8 - 1))
def test_decimal_digits_become_nibbles(number):
    assert f"{int(nibbles.decimal_digits(number)):x}" == str(number)


def test_a_flag_beyond_the_word_is_no_flag():
    assert nibbles.flag(np.int32([-1, 0, 7, 8])).tolist() == [0, 1, 16**7, 0]


@given(lists(15, 32), st.integers(-1, 15), lists(1, 32), lists(1, 32))
def test_sliced_numbers_compare_change_and_count_one_by_one(numbers, value, members, upwards):
    words, chosen = in_slices(numbers), word(members, 1)
    assert sliced.equal(words, value) == word([number == value % 16 for number in numbers], 1)
    assert sliced.assign(words, chosen, value) == in_slices(np.where(members, value, numbers))
    changes = np.where(upwards, 1, -1) * members
    assert sliced.counted(words, chosen, word(upwards, 1)) == in_slices(numbers + changes)
