"""Random nested spaces, and changes to padding and capacity that are written without the spaces' help."""

import jax
import numpy as np
from hypothesis import strategies as st

from jaxenv.spaces import (
    Box,
    Dict,
    Discrete,
    Graph,
    GraphValue,
    MultiBinary,
    MultiDiscrete,
    NamedDiscrete,
    Sequence,
    SequenceValue,
    Text,
    TextValue,
    Tuple,
)

shapes = st.lists(st.integers(1, 3), max_size=2).map(tuple)
capacities = st.integers(1, 4)
leaves = st.one_of(
    st.builds(Box, st.sampled_from([-np.inf, -2.5, 1]), st.sampled_from([1, 7, np.inf]), shapes),
    st.builds(Box, st.just(0), st.sampled_from([1, 255]), shapes, st.sampled_from([np.uint8, np.int32])),
    st.builds(Discrete, st.integers(1, 5)),
    st.builds(MultiDiscrete, st.lists(st.integers(1, 4), min_size=1, max_size=3)),
    st.builds(MultiBinary, shapes),
    st.builds(NamedDiscrete, st.lists(st.text(max_size=2), min_size=1, max_size=3, unique=True)),
    st.builds(Text, capacities),
)


def made_of(parts):
    return st.one_of(
        st.builds(Sequence, parts, capacities, st.integers(0, 1)),
        st.builds(Graph, parts, st.none() | parts, capacities, capacities),
        st.lists(parts, min_size=1, max_size=2).map(Tuple),
        st.dictionaries(st.sampled_from("ba"), parts, min_size=1).map(Dict),
    )


any_space = made_of(leaves | made_of(leaves)) | leaves
EVERY_KIND = Dict(
    z=Tuple([Discrete(3), MultiBinary(2)]), m=MultiDiscrete([[2, 3], [4, 1]]), a=Box(0, 1, (2,), bool)
)
NESTED = Sequence(Graph(Dict(name=Text(3), kind=NamedDiscrete(["a", "b"])), Box(1, 2, (2,)), 3, 4), 2, 1)


def garbage(leaf):
    return np.full_like(leaf, np.nan if leaf.dtype.kind == "f" else 127)


def repadded(value, fill):
    """NumPy `value` with `fill(array)` in all its padding."""

    def beyond(count, entries):
        def change(leaf):
            unused = np.arange(leaf.shape[count.ndim]) >= count[..., None]
            return np.where(unused.reshape(unused.shape + (1,) * (leaf.ndim - unused.ndim)), fill(leaf), leaf)

        return jax.tree.map(change, repadded(entries, fill))

    def padded(x):
        if isinstance(x, GraphValue):
            return GraphValue(beyond(x.num_nodes, x.nodes), *beyond(x.num_edges, x[1:4]), *x[4:])
        return type(x)(beyond(x.length, x[0]), x.length) if isinstance(x, (SequenceValue, TextValue)) else x

    return jax.tree.map(
        padded, value, is_leaf=lambda x: isinstance(x, (GraphValue, SequenceValue, TextValue))
    )


def roomier(space):
    """`space` with every capacity raised."""
    if isinstance(space, Graph):
        return Graph(
            roomier(space.node_space), roomier(space.edge_space), space.max_nodes + 2, space.max_edges + 3
        )
    if isinstance(space, Sequence):
        return Sequence(roomier(space.element_space), space.max_length + 2)
    if isinstance(space, (Dict, Tuple)):
        return type(space)(jax.tree.map(roomier, space.spaces))
    return Text(space.max_length + 5) if isinstance(space, Text) else space
