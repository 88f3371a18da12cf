"""Working out one space's bounds from another's."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxenv._util._trees import numpy_for
from jaxenv.spaces import Box, Dict, Discrete, Graph, MultiBinary, MultiDiscrete, Sequence, Space, Tuple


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


def admit_bound(wrapper: Any, name: str, shape: tuple[int, ...]) -> None:
    """Checks that a parameter broadcasts to `shape`, and stores it as float32 so that 1 and 1.0 are alike."""
    value = getattr(wrapper, name)
    ends = zip(value.shape[::-1], shape[::-1], strict=False)
    if value.ndim > len(shape) or any(own not in (1, wanted) for own, wanted in ends):
        raise ValueError(
            f"{type(wrapper).__name__}.{name} has shape {value.shape}, which does not broadcast to {shape}"
        )
    with jax.ensure_compile_time_eval():
        object.__setattr__(wrapper, name, value.astype(np.float32))


def _unpacked(space: Space) -> Any:
    return jax.tree.map(_unpacked, space.spaces) if isinstance(space, (Dict, Tuple)) else space


def _flat_bounds(space: Space) -> tuple[Any, Any]:
    if isinstance(space, Box):
        return space.low.ravel(), space.high.ravel()
    low, high = (0, 1) if isinstance(space, (Discrete, MultiDiscrete, MultiBinary)) else widest(np.float32)
    return np.full(space.flat_size, low, np.float32), np.full(space.flat_size, high, np.float32)
