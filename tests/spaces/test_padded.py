"""Sequences and graphs: their layout, their capacities, and what lies outside them."""

import jax
import numpy as np
import pytest
from scipy.stats import chisquare

from jaxenv.spaces import Box, Dict, Discrete, Graph, GraphValue, Sequence, SequenceValue, Text, TextValue
from tests.support import assert_same, key, mesh_of

DIGITS = Sequence(Discrete(10), 3, min_length=1)
WEB = Graph(Discrete(5), Box(1, 2, ()), 3, 2)
PAIR = {"nodes": [4, 3], "edges": [1.5], "senders": [1], "receivers": [0]}
i32, f32 = np.int32, np.float32


def test_entries_come_first_and_padding_is_zeros():
    assert_same(DIGITS.encode([7, 8]), SequenceValue(i32([7, 8, 0]), i32(2)))
    assert_same(DIGITS.pad(i32([7, 8])), DIGITS.encode([7, 8]))
    assert_same(jax.jit(DIGITS.pad)(i32([7, 8, 9, 9]), 2), DIGITS.encode([7, 8]))
    assert_same(
        DIGITS.expand(2).pad(i32([[7, 8], [1, 2]]), i32([2, 1])), DIGITS.expand(2).encode([[7, 8], [1]])
    )
    graph = WEB.encode(PAIR)
    assert_same(graph, GraphValue(i32([4, 3, 0]), f32([1.5, 0]), i32([1, 0]), i32([0, 0]), i32(2), i32(1)))
    assert_same(jax.jit(WEB.pad)(i32([4, 3]), f32([1.5, np.nan]), i32([1, 9]), i32([0, 9]), 2, 1), graph)
    assert (graph.node_mask.tolist(), graph.edge_mask.tolist()) == ([True, True, False], [True, False])
    assert WEB.decode(graph) == PAIR


def test_a_flat_vector_has_each_element_then_the_length():
    space = Sequence(Discrete(2), 3)
    assert space.flatten(space.encode([1, 0])).tolist() == [0, 1, 1, 0, 0, 0, 2]
    batch = space.expand(2)
    value = batch.encode([[0], []])
    assert batch.flatten(value).tolist() == [1, 0, 0, 0, 0, 0, 1] + [0] * 7
    assert_same(batch.unflatten(batch.flatten(value)), value)


def test_inside_jit_too_much_data_sets_a_flag_that_the_host_reports_with_both_sizes():
    values = jax.jit(jax.vmap(DIGITS.pad, (None, 0)))(np.arange(5), i32([3, 5, 1]))
    assert values.overflow.tolist() == [False, True, False]
    assert jax.jit(jax.vmap(DIGITS.contains))(values).tolist() == [True, False, True]
    with pytest.raises(ValueError, match="has 5 elements, but max_length is 3"):
        DIGITS.decode(values)
    assert jax.jit(jax.vmap(DIGITS.pad, (None, 0)))(np.arange(2), i32([2, 3])).overflow.tolist() == [
        False,
        True,
    ]
    pad = jax.jit(
        lambda *counts: WEB.pad(np.ones(4, i32), np.ones(4), np.zeros(4, i32), np.zeros(4, i32), *counts)
    )
    assert [bool(pad(*counts).overflow) for counts in ((3, 2), (4, 2), (3, 3))] == [False, True, True]


def test_an_overflow_inside_an_element_shows_on_the_whole_unless_it_is_padding():
    words = {"word": TextValue(np.zeros((2, 2, 4), np.uint8), i32([[1, 5], [1, 5]]))}
    value = SequenceValue(words, i32([2, 1]))
    assert value.overflow.tolist() == [True, False]
    with pytest.raises(ValueError, match=r"value.values\['word'\] has 5 bytes, but max_length is 4"):
        Sequence(Dict(word=Text(4)), 2).decode(value)


def test_what_lies_outside():
    digits, graph = DIGITS.encode([7, 8]), WEB.encode(PAIR)
    outside = [
        (DIGITS, digits._replace(length=0)),
        (DIGITS, digits._replace(length=-1)),
        (DIGITS, digits._replace(values=i32([7, 10, 0]))),
        (DIGITS, digits._replace(values=i32([7, 8]))),
        (DIGITS, tuple(digits)),
        (Sequence(Box(0, 255, (), np.uint8), 1), SequenceValue(i32([256]), 1)),
        (WEB, graph._replace(senders=i32([2, 0]))),
        (WEB, graph._replace(receivers=i32([-1, 0]))),
        (WEB, graph._replace(num_edges=2)),
        (WEB, graph._replace(edges=None)),
        (Graph(Discrete(5), None, 3, 2), graph),
    ]
    assert digits in DIGITS
    assert graph in WEB
    assert [value for space, value in outside if value in space] == []


def test_sizes_and_ends_of_samples_are_uniform():
    digits, graphs = jax.device_get(
        jax.jit(lambda k: (DIGITS.expand(6000).sample(k), WEB.expand(6000).sample(k)))(key())
    )
    full = (graphs.num_nodes == 3) & (graphs.num_edges > 0)
    for draws, kinds in (
        (digits.length - 1, 3),
        (graphs.num_nodes, 4),
        (graphs.num_edges[graphs.num_nodes > 0], 3),
        (3 * graphs.senders[full, 0] + graphs.receivers[full, 0], 9),
    ):
        assert chisquare(np.bincount(draws, minlength=kinds)).pvalue > 1e-3


@pytest.mark.slow
def test_each_device_samples_its_part_of_the_whole_batch():
    space = Dict(graph=WEB, text=Text(2))
    part = space.expand(2)._along("lanes")
    apart = jax.jit(jax.shard_map(part.sample, mesh=mesh_of(2), in_specs=jax.P(), out_specs=jax.P("lanes")))
    assert_same(apart(key()), jax.jit(space.expand(4).sample)(key()))


def test_reprs_are_readable():
    assert repr(Dict(a=DIGITS, b=Graph(Text(2), None, 3, 4).expand(5))) == (
        "Dict({'a': Sequence(Discrete(10), 3, min_length=1), 'b': Graph(Text(2), None, 3, 4).expand((5,))})"
    )


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: Sequence(3, 3), TypeError, "element_space must be a space"),
        (lambda: Sequence(Dict(), 3), ValueError, "at least one array"),
        (
            lambda: Sequence(Discrete(2), 3, 4),
            ValueError,
            r"min_length \(4\) must not exceed max_length \(3\)",
        ),
        (lambda: Graph(None, None, 3, 3), TypeError, "node_space must be a space"),
        (lambda: Graph(Discrete(2), None, 0, 3), ValueError, "max_nodes must be at least 1"),
        (lambda: DIGITS.encode([1] * 4), ValueError, "data has 4 elements, but max_length is 3"),
        (lambda: DIGITS.encode([]), ValueError, "data has 0 elements, but must have at least 1"),
        (lambda: DIGITS.encode([1, 10]), ValueError, r"data\[1\] is outside Discrete\(10\)"),
        (lambda: DIGITS.pad(np.arange(4)), ValueError, "has 4 elements, but max_length is 3"),
        (lambda: jax.jit(DIGITS.pad)(np.arange(4)), ValueError, "has 4 elements, but max_length is 3"),
        (lambda: DIGITS.pad(np.arange(2), 3), ValueError, "length is 3, but 2 elements were given"),
        (lambda: DIGITS.pad([1, 2]), TypeError, "For lists and strings, use encode"),
        (
            lambda: DIGITS.flatten(SequenceValue(i32([1]), i32(1))),
            ValueError,
            r"x.values must have shape \(3,\)",
        ),
        (lambda: WEB.encode(PAIR | {"nodes": [0] * 4}), ValueError, "has 4 nodes, but max_nodes is 3"),
        (lambda: WEB.encode(PAIR | {"senders": [0] * 3}), ValueError, "has 3 edges, but max_edges is 2"),
        (lambda: WEB.encode(PAIR | {"edges": []}), ValueError, r"data\['edges'\] must have 1 entries, got 0"),
        (lambda: WEB.encode(PAIR | {"senders": [2]}), ValueError, "has 2 nodes, but edge 0 has an end at 2"),
        (lambda: WEB.encode({"nodes": []}), ValueError, "must have the keys"),
        (lambda: WEB.pad(i32([1]), f32([1]), i32([0]), i32([1])), ValueError, "edge 0 has an end at 1"),
    ],
)
def test_bad_arguments_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()
