"""jaxenv's spaces as Gymnasium's. This imports gymnasium, so import it only after `_extras.require`."""

import string
from typing import Any

import gymnasium.spaces as theirs
import numpy as np
from gymnasium.vector.utils import batch_space

from jaxenv import spaces
from jaxenv.interop._plain import has_fixed_shape, plain_space
from jaxenv.spaces import Space
from jaxenv.spaces._padded import PaddedSpace


def to_space(space: Space, *, padded: bool = False) -> Any:
    """Choices become int64, as Gymnasium's own are, and a `Box` keeps its dtype.

    With `padded`, a `Sequence`, `Text` or `Graph` becomes a `Dict` of its value's fields: a `Discrete` for
    each count, and `Box`es for the entries.
    """
    return _counterpart(plain_space(space, padded))


def dtype_of(space: Space) -> np.dtype[Any]:
    """The dtype of an array's counterpart. Floats that only JAX has, such as bfloat16, become float32."""
    if isinstance(space, (spaces.Discrete, spaces.MultiDiscrete)):
        return np.dtype(np.int64)
    return space.dtype if issubclass(space.dtype.type, (np.number, np.bool_)) else np.dtype(np.float32)


class BoundedText(theirs.Text):
    """Any Unicode that fits `max_length` bytes. Samples are printable ASCII."""

    def __init__(self, space: spaces.Text) -> None:
        super().__init__(space.max_length, min_length=0, charset=string.printable)

    def contains(self, x: Any) -> bool:
        return isinstance(x, str) and len(x.encode(errors="replace")) <= self.max_length


class BoundedSequence(theirs.Sequence):
    """A `Sequence` that holds and samples only the lengths that the environment can take."""

    def __init__(self, space: spaces.Sequence) -> None:
        super().__init__(_counterpart(space.element_space), stack=has_fixed_shape(space.element_space))
        self.min_length, self.max_length = space.min_length, space.max_length

    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        if mask is None and probability is None:
            mask = np.arange(max(self.min_length, 1), self.max_length + 1), None  # it cannot stack nothing
        return super().sample(mask, probability)

    def contains(self, x: Any) -> bool:
        if self.stack:
            return _holds_rows(self.feature_space, x, self.min_length, self.max_length)
        return super().contains(x) and self.min_length <= len(x) <= self.max_length


class BoundedGraph(theirs.Graph):
    """A `Graph` that holds and samples only the sizes that the environment can take."""

    def __init__(self, space: Any) -> None:
        super().__init__(_counterpart(space.node_space), _counterpart(space.edge_space))
        self.max_nodes, self.max_edges = space.max_nodes, space.max_edges

    def sample(
        self, mask: Any = None, probability: Any = None, num_nodes: Any = None, num_edges: Any = None
    ) -> theirs.GraphInstance:
        if num_nodes is None:
            num_nodes = int(self.np_random.integers(1, self.max_nodes + 1))
        if num_edges is None:
            num_edges = int(self.np_random.integers(self.max_edges + 1))
        return super().sample(mask, probability, num_nodes, num_edges)

    def contains(self, x: Any) -> bool:
        if not (
            isinstance(x, theirs.GraphInstance) and _holds_rows(self.node_space, x.nodes, 0, self.max_nodes)
        ):
            return False
        if x.edges is None or x.edge_links is None:
            return x.edges is None and x.edge_links is None
        return (
            _holds_rows(self.edge_space, x.edges, 0, self.max_edges)
            and x.edge_links.shape == (len(x.edges), 2)
            and x.edge_links.dtype.kind in "iu"
            and bool(np.all((x.edge_links >= 0) & (x.edge_links < len(x.nodes))))
        )


def _holds_rows(space: Any, rows: Any, least: int, most: int) -> bool:
    """All rows at once: one by one, Gymnasium is slow, and warns of each scalar that it is no array."""
    first = rows
    while isinstance(first, (dict, tuple)) and first:
        first = next(iter(first.values() if isinstance(first, dict) else first))
    if not (isinstance(first, np.ndarray) and first.ndim and least <= len(first) <= most):
        return False
    return not len(first) or batch_space(space, len(first)).contains(rows)


def _counterpart(space: Space) -> Any:
    if isinstance(space, spaces.Discrete):
        return (
            theirs.MultiDiscrete(np.full(space.shape, space.n)) if space.shape else theirs.Discrete(space.n)
        )
    if isinstance(space, spaces.MultiDiscrete):
        return theirs.MultiDiscrete(space.nvec)
    if isinstance(space, spaces.MultiBinary):
        return theirs.MultiBinary(space.shape[0] if len(space.shape) == 1 else space.shape)
    if isinstance(space, spaces.Box):
        dtype = dtype_of(space)
        return theirs.Box(np.array(space.low, dtype), np.array(space.high, dtype), space.shape, dtype.type)
    if isinstance(space, spaces.Dict):
        return theirs.Dict({name: _counterpart(part) for name, part in space.items()})
    if isinstance(space, spaces.Tuple):
        return theirs.Tuple(map(_counterpart, space))
    if isinstance(space, PaddedSpace):
        return _unpadded(space, space.batch_shape)
    raise TypeError(f"{space} has no counterpart in gymnasium.spaces. Build it from jaxenv.spaces.")


def _unpadded(space: PaddedSpace, batch_shape: tuple[int, ...]) -> Any:
    if batch_shape:
        return theirs.Tuple([_unpadded(space, batch_shape[1:]) for _ in range(batch_shape[0])])
    if isinstance(space, spaces.Sequence):
        return BoundedSequence(space)
    return BoundedText(space) if isinstance(space, spaces.Text) else BoundedGraph(space)
