"""Strings and labels, to arrays and back."""

import itertools

import jax
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from jaxenv.spaces import Discrete, NamedDiscrete, Text, TextValue
from tests.support import key

MOVES = NamedDiscrete(["left", "right", "Fire", "fire"])


@settings(max_examples=300)
@given(st.text(st.characters(codec="utf-8"), max_size=8))
@example("")
@example("\ufeff\0a\r\n\0")
@example("😀" * 4)
@example("😀" * 4 + "a")
def test_any_unicode_that_fits_comes_back_and_the_rest_is_refused_with_both_sizes(text):
    space, size = Text(16), len(text.encode())
    if size > 16:
        with pytest.raises(ValueError, match=f"has {size} bytes, but max_length is 16"):
            space.encode(text)
        return
    value = space.encode(text)
    assert (bytes(np.asarray(value.bytes)), value.length) == (text.encode().ljust(16, b"\0"), size)
    assert space.decode(value) == text


def test_batches_are_nested_lists_of_str():
    texts = [["", "é"], ["a\0", "日本"], ["x", "y"]]
    value = Text(6).encode(texts)
    assert value.bytes.shape == (3, 2, 6)
    assert Text(6).decode(value) == Text(6).expand(2).decode(value) == texts
    assert Text(6).decode(Text(6).encode(np.array(texts[2]))) == texts[2]
    assert Text(6).decode(Text(6).encode([])) == []


def test_it_contains_exactly_what_python_reads_as_utf8():
    # The first and last byte of each range that the standard tells apart.
    edges = (
        b"\x00\x7f\x80\x8f\x90\x9f\xa0\xbf\xc0\xc1\xc2\xdf\xe0\xe1\xec\xed\xee\xef\xf0\xf1\xf3\xf4\xf5\xff"
    )
    rows = np.array(list(itertools.product(edges, repeat=4)), np.uint8)
    contains = jax.jit(jax.vmap(lambda row, length: Text(4).contains(TextValue(row, length)), (0, None)))
    for length in (1, 2, 3, 4):
        some = rows[:: len(edges) ** (4 - length)]
        valid = [text.decode(errors="ignore").encode() == text for text in map(bytes, some[:, :length])]
        assert 0 < sum(valid) < len(valid)
        assert np.asarray(contains(rows, length))[:: len(edges) ** (4 - length)].tolist() == valid


def test_strings_can_be_encoded_while_tracing_and_chosen_by_a_traced_index():
    def name(index):
        return jax.tree.map(lambda leaf: leaf[index], Text(4).encode(["one", "two"]))

    assert Text(4).decode(jax.jit(jax.vmap(name))(np.array([1, 0, 1]))) == ["two", "one", "two"]


def test_names_go_both_ways():
    assert MOVES.encode("right") == 1
    assert MOVES.encode([["fire", "Fire"], [" LEFT ", "right"]]).tolist() == [[3, 2], [0, 1]]
    assert MOVES.decode(np.int32(2)) == "Fire"
    assert MOVES.expand(2).decode(np.array([[3, 2], [0, 1]])) == [["fire", "Fire"], ["left", "right"]]


def test_a_named_choice_is_a_discrete_one_that_differs_by_its_names():
    assert MOVES.sample(key(), np.array([0, 0, 1, 0])) == 2
    assert MOVES.expand(3).names == MOVES.names
    assert len({MOVES, Discrete(4), NamedDiscrete(list("abcd")), NamedDiscrete(list("abcd"))}) == 3
    assert Discrete(4) != MOVES != Discrete(4)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: Text(0), ValueError, "max_length must be at least 1"),
        (lambda: Text(2**24 + 1), ValueError, "at most 16,777,216"),
        (lambda: Text(4).encode(b"a"), TypeError, "data must be a string"),
        (lambda: Text(4).encode("\ud800"), ValueError, "lone surrogate"),
        (lambda: Text(4).encode([["a"], ["b", "c"]]), ValueError, r"data\[1\] must have 1 entries, got 2"),
        (lambda: Text(4).expand(2).encode("ab"), TypeError, "data must be a list"),
        (lambda: Text(4).decode("a"), TypeError, "must be a TextValue"),
        (lambda: Text(1).decode(TextValue(np.uint8([255]), np.int32(1))), ValueError, "is not UTF-8"),
        (lambda: jax.jit(Text(1).decode)(Text(1).zeros()), TypeError, "runs on the host"),
        (lambda: NamedDiscrete("abc"), TypeError, "names must be a list of strings"),
        (lambda: NamedDiscrete({"a", "b"}), TypeError, "names must be a list of strings"),
        (lambda: NamedDiscrete([]), TypeError, "one or more strings"),
        (lambda: NamedDiscrete(["a", "a"]), ValueError, "'a' is there more than once"),
        (lambda: MOVES.encode("lift"), ValueError, "Did you mean 'left'"),
        (lambda: MOVES.encode("FIRE"), ValueError, "'FIRE', which is not in"),
        (lambda: MOVES.encode(1), TypeError, "must be one of the names"),
        (lambda: MOVES.decode(np.array([0, -1])), ValueError, "holds -1"),
    ],
)
def test_bad_arguments_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()
