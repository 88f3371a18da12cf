"""Working out one space's bounds from another's."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxenv._util._trees import numpy_for
from jaxenv.spaces._base import Space
from jaxenv.spaces._box import Box
from jaxenv.spaces._containers import Dict, Tuple
from jaxenv.spaces._discrete import Discrete, MultiBinary, MultiDiscrete
from jaxenv.spaces._graph import Graph
from jaxenv.spaces._padded import PaddedSpace
from jaxenv.spaces._sequence import Sequence
from jaxenv.spaces._text import Text


def parts_of(space: Space) -> list[Any]:
    """The spaces inside any containers, in the order of `flatten` and of `map_parts`."""
    return jax.tree.leaves(_unpacked(space))


def map_parts(function: Callable[[Any], Space], space: Space) -> Space:
    """`space` with `function` applied to each space inside its containers."""
    return packed(jax.tree.map(function, _unpacked(space)))


def map_innermost(function: Callable[[Any], Space], space: Space) -> Space:
    """`map_parts`, but reaching into the elements of sequences and the features of graphs too."""

    def mapped(part: Space) -> Space:
        if isinstance(part, Sequence):
            elements = map_innermost(function, part.element_space)
            return Sequence(elements, part.max_length, part.min_length).expand(part.batch_shape)
        if isinstance(part, Graph):
            nodes = map_innermost(function, part.node_space)
            edges = None if part.edge_space is None else map_innermost(function, part.edge_space)
            return Graph(nodes, edges, part.max_nodes, part.max_edges).expand(part.batch_shape)
        return function(part)

    return map_parts(mapped, space)


def map_values(function: Callable[[Any, Any], Any], space: Space, x: Any) -> Any:
    """`x` with `function(part, value)` applied to each value inside the containers of `space`."""
    return jax.tree.map(function, _unpacked(space), x)


def packed(tree: Any) -> Space:
    """One space from plain dicts and tuples of spaces."""
    if isinstance(tree, dict):
        return Dict({name: packed(part) for name, part in tree.items()})
    return tree if isinstance(tree, Space) else Tuple(map(packed, tree))


def flat_box(space: Space) -> Box:
    """The space of what `space.flatten` gives."""
    parts = parts_of(space)

    def joined(side: int) -> Any:
        bounds = [_flat_bounds(part)[side] for part in parts]
        return numpy_for(*bounds).concatenate([np.zeros(0, np.float32), *bounds])

    return Box(joined(0), joined(1))


def widest(dtype: Any) -> tuple[Any, Any]:
    """The lowest and highest value of a dtype."""
    if jnp.issubdtype(dtype, jnp.floating):
        return -np.inf, np.inf
    return (False, True) if dtype == np.bool_ else (np.iinfo(dtype).min, np.iinfo(dtype).max)


def leads_with(space: Space, shape: tuple[int, ...]) -> bool:
    """Whether every array of a value of `space` has these axes in front."""
    return all(leaf.shape[: len(shape)] == shape for leaf in jax.tree.leaves(space._template()))


def without_axis(space: Space, rows: slice = slice(None), keeps_bits: bool = False) -> Space:
    """`space` without its leading axis, and wide enough for any of `rows` along that.

    A lone bit becomes a `Discrete(2)`, unless it `keeps_bits`.
    """

    def of_part(part: Any) -> Space:
        if isinstance(part, Box):
            return Box(part.low[rows].min(0), part.high[rows].max(0), part.shape[1:], part.dtype)
        if isinstance(part, MultiDiscrete):
            counts = part.nvec[rows].max(0)
            return MultiDiscrete(counts, dtype=part.dtype) if counts.ndim else Discrete(counts)
        if isinstance(part, MultiBinary):
            return MultiBinary(part.shape[1:]) if part.shape[1:] or keeps_bits else Discrete(2)
        if isinstance(part, PaddedSpace):
            return unbatched(part).expand(part.batch_shape[1:])
        return Discrete(part.n, shape=part.shape[1:]) if isinstance(part, Discrete) else part

    return map_parts(of_part, space)


def unbatched(space: Any) -> Space:
    """A padded space without its batch axes."""
    if isinstance(space, Sequence):
        return Sequence(space.element_space, space.max_length, space.min_length)
    if isinstance(space, Graph):
        return Graph(space.node_space, space.edge_space, space.max_nodes, space.max_edges)
    return Text(space.max_length)


def _unpacked(space: Space) -> Any:
    return jax.tree.map(_unpacked, space.spaces) if isinstance(space, (Dict, Tuple)) else space


def _flat_bounds(space: Space) -> tuple[Any, Any]:
    if isinstance(space, Box):
        return space.low.ravel(), space.high.ravel()
    low, high = (0, 1) if isinstance(space, (Discrete, MultiDiscrete, MultiBinary)) else widest(np.float32)
    return np.full(space.flat_size, low, np.float32), np.full(space.flat_size, high, np.float32)
