"""jaxenv's spaces as Gymnasium's. This imports gymnasium, so import it only after `_extras.require`."""

import string
from typing import Any

import gymnasium.spaces as theirs
import numpy as np

from jaxenv import spaces
from jaxenv.spaces import Space
from jaxenv.spaces._base import ArraySpace
from jaxenv.spaces._padded import PaddedSpace
from jaxenv.wrappers._bounds import flat_box


def to_space(space: Space, *, padded: bool = False) -> Any:
    """Choices become int64, as Gymnasium's own are, and a `Box` keeps its dtype.

    With `padded`, a `Sequence`, `Text` or `Graph` becomes a `Dict` of its value's fields: a `Discrete` for
    each count, and `Box`es for the entries.
    """
    if isinstance(space, spaces.Discrete):
        return (
            theirs.MultiDiscrete(np.full(space.shape, space.n)) if space.shape else theirs.Discrete(space.n)
        )
    if isinstance(space, spaces.MultiDiscrete):
        return theirs.MultiDiscrete(space.nvec)
    if isinstance(space, spaces.MultiBinary):
        return theirs.MultiBinary(space.shape[0] if len(space.shape) == 1 else space.shape)
    if isinstance(space, ArraySpace):
        return _box(space._low, space._high, space.shape, space.dtype)
    if isinstance(space, (spaces.Dict, spaces.Tuple)):
        return _container(space._map(lambda _, part: to_space(part, padded=padded)))
    if not isinstance(space, PaddedSpace):
        raise TypeError(f"{space} has no counterpart in gymnasium.spaces. Build it from jaxenv.spaces.")
    if not padded:
        return _unpadded(space, space.batch_shape)
    counts = {
        each.count: to_space(spaces.Discrete(each.capacity + 1, shape=space.batch_shape))
        for each in space._slots
    }
    return _container({name: counts.get(name, _with_zeros(part)) for name, part in space._arrays.items()})


def has_fixed_shape(space: Space) -> bool:
    if isinstance(space, (spaces.Dict, spaces.Tuple)):
        return all(map(has_fixed_shape, space._parts.values()))
    return not isinstance(space, PaddedSpace)


def is_one_feature(space: Space) -> bool:
    """Whether Gymnasium's `Graph` takes these nodes or edges as they are. It gets any others flattened."""
    return isinstance(space, spaces.Box) or (isinstance(space, spaces.Discrete) and not space.shape)


class BoundedText(theirs.Text):
    """Any Unicode that fits `max_length` bytes. Samples are printable ASCII."""

    def __init__(self, max_length: int) -> None:
        super().__init__(max_length, min_length=0, charset=string.printable)

    def contains(self, x: Any) -> bool:
        return isinstance(x, str) and len(x.encode(errors="replace")) <= self.max_length


class BoundedSequence(theirs.Sequence):
    """A `Sequence` whose samples have a length that the environment can take."""

    def __init__(self, space: spaces.Sequence) -> None:
        super().__init__(to_space(space.element_space), stack=has_fixed_shape(space.element_space))
        self.min_length, self.max_length = space.min_length, space.max_length

    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        if mask is None and probability is None:
            # Gymnasium cannot stack no elements.
            mask = np.arange(max(self.min_length, 1), self.max_length + 1), None
        return super().sample(mask, probability)


class BoundedGraph(theirs.Graph):
    """A `Graph` whose samples have a size that the environment can take."""

    def __init__(self, space: spaces.Graph) -> None:
        # Gymnasium allows no edges without features.
        super().__init__(_features(space.node_space), _features(space.edge_space or spaces.Discrete(1)))
        self.max_nodes, self.max_edges = space.max_nodes, space.max_edges

    def sample(
        self, mask: Any = None, probability: Any = None, num_nodes: Any = None, num_edges: Any = None
    ) -> theirs.GraphInstance:
        if num_nodes is None:
            num_nodes = int(self.np_random.integers(1, self.max_nodes + 1))
        if num_edges is None and mask is None and probability is None:
            num_edges = int(self.np_random.integers(self.max_edges + 1))
        return super().sample(mask, probability, num_nodes, num_edges)


def _unpadded(space: PaddedSpace, batch_shape: tuple[int, ...]) -> Any:
    if batch_shape:
        return theirs.Tuple([_unpadded(space, batch_shape[1:]) for _ in range(batch_shape[0])])
    if isinstance(space, spaces.Sequence):
        return BoundedSequence(space)
    return BoundedGraph(space) if isinstance(space, spaces.Graph) else BoundedText(space._slots[0].capacity)


def _features(space: Space) -> Any:
    if is_one_feature(space):
        return to_space(space)
    flat = flat_box(space)
    return _box(flat.low, flat.high, flat.shape, flat.dtype)


def _with_zeros(space: Any) -> Any:
    """Padded entries. Padding is zeros, whatever the bounds of the entries in use."""
    if isinstance(space, ArraySpace):
        zero = np.zeros((), space.dtype)
        return _box(np.minimum(space._low, zero), np.maximum(space._high, zero), space.shape, space.dtype)
    parts = space._arrays if isinstance(space, PaddedSpace) else space
    return _container(parts._map(lambda _, part: _with_zeros(part)))


def _box(low: Any, high: Any, shape: tuple[int, ...], dtype: Any) -> theirs.Box:
    dtype = numpy_dtype(dtype)
    low, high = (np.broadcast_to(bound, shape).astype(dtype) for bound in (low, high))
    return theirs.Box(low, high, shape, dtype.type)


def numpy_dtype(dtype: Any) -> np.dtype[Any]:
    """float32 for the floats that only JAX has, such as bfloat16."""
    return dtype if issubclass(dtype.type, (np.number, np.bool_)) else np.dtype(np.float32)


def _container(parts: Any) -> Any:
    return theirs.Dict(parts) if isinstance(parts, dict) else theirs.Tuple(parts)
