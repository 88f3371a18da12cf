"""Spaces and values in the plainer forms that other libraries can describe.

Padded, a sequence, a text or a graph is a dict of its value's fields. Gymnasium has those three spaces too,
but wants a graph's nodes and its edges to be one `Box` or `Discrete` each: others are flattened, and edges
without features get a 0.
"""

import functools
from collections.abc import Mapping
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.experimental import checkify

from jaxenv._util import _trees
from jaxenv._util._messages import describe
from jaxenv.core._params import static
from jaxenv.core.env import Env, info_space_of
from jaxenv.core.timestep import Outcome
from jaxenv.spaces import Box, Dict, Discrete, Graph, Sequence, Space, Text, Tuple
from jaxenv.spaces._base import ArraySpace
from jaxenv.spaces._bounds import flat_box, map_parts, map_values, parts_of, widest
from jaxenv.spaces._padded import PaddedSpace
from jaxenv.spaces._values import VALUE_TYPES
from jaxenv.wrappers import EpisodeWrapper


def fields_of(space: PaddedSpace) -> Space:
    """The space of a padded value's dict."""
    return with_zeros(space._arrays)


def with_zeros(space: Space) -> Space:
    """`space` with bounds that let zeros in, as padding is, and a step's info after a reset."""

    def widened(part: Space) -> Space:
        if not isinstance(part, Box):
            return part
        zero = np.zeros((), part.dtype)
        return Box(np.minimum(part._low, zero), np.maximum(part._high, zero), part.shape, part.dtype)

    return map_parts(widened, space)


def unbounded(tree: Any) -> Space:
    """The space of arrays like those in these dicts and tuples, which hold whatever their dtypes can."""
    if isinstance(tree, dict):
        return Dict({str(name): unbounded(part) for name, part in tree.items()})
    if isinstance(tree, tuple):
        return Tuple(map(unbounded, tree))
    return Box(*widest(tree.dtype), tree.shape, tree.dtype)


def info_space(env: Env) -> Dict:
    """A space for all of `info`, whose undeclared entries are unbounded."""
    declared = info_space_of(env)
    info = jax.eval_shape(checkify.checkify(lambda: env.reset(jax.random.key(0))[1].info))[1]
    parts = {name: unbounded(x) for name, x in to_plain(info).items() if name not in declared}
    return Dict({name: with_zeros(space) for name, space in declared.items()} | parts)


def require_array_space(space: Space, library: str) -> ArraySpace:
    if not isinstance(space, ArraySpace):
        raise TypeError(f"{space} has no counterpart in {library}. Build it from jaxenv.spaces.")
    return space


def to_plain(value: Any) -> Any:
    """Works under `jit`. Other NamedTuples, as `info` may hold, become dicts too, and None is left out."""
    if hasattr(value, "_fields"):
        value = value._asdict()
    if isinstance(value, Mapping):
        return {name: to_plain(part) for name, part in value.items() if part is not None}
    return tuple(map(to_plain, value)) if isinstance(value, (tuple, list)) else value


def from_plain(space: Space, data: Any, name: str) -> Any:
    """A value of `space`, checked for structure, shapes and kinds. What is not traced stays in NumPy."""
    if isinstance(space, ArraySpace):
        return _narrowed(space, space._as_array(data, name), name)
    if isinstance(space, (Dict, Tuple)):
        space._check_structure(data, name)
        return space._map(lambda index, part: from_plain(part, data[index], f"{name}[{index!r}]"))
    if not isinstance(space, PaddedSpace):
        return space._conform(data, name)
    if isinstance(data, VALUE_TYPES):
        data = space._unpacked(data, name)
    if isinstance(data, Mapping):
        return space._packed(from_plain(space._arrays, data, name))
    if isinstance(space, Text):
        return space._encode(data.tolist() if isinstance(data, np.ndarray) else data, name)
    raise TypeError(f"{name} must be a dict of the arrays {list(space._arrays)}, got {describe(data)}")


def _narrowed(space: ArraySpace, array: Any, name: str) -> Any:
    if isinstance(array, jax.core.Tracer):
        return space._conform(array, name)
    array = np.asarray(array)
    if array.dtype != space.dtype and {array.dtype.kind, space.dtype.kind} <= {"i", "u"}:
        # A cast alone would wrap round, and could turn an invalid value into a valid one.
        given, own = np.iinfo(array.dtype), np.iinfo(space.dtype)
        array = np.minimum(np.maximum(array, max(given.min, own.min)), min(given.max, own.max))
    return np.asarray(array, space.dtype)


class _Plain(EpisodeWrapper):
    padded: bool = static()

    clips_actions: ClassVar[bool] = False  # the wrapped environment sees what was sent

    @property
    def observation_space(self) -> Space:
        return plain_space(self.env.observation_space, self.padded)

    @property
    def action_space(self) -> Space:
        return plain_space(self.env.action_space, self.padded)

    def observe(self, state: Any) -> Any:
        convert = _as_fields if self.padded else _flattened
        return map_values(convert, self.env.observation_space, self.env.observe(state.inner))

    def transition(self, key: Array, state: Any, action: Any) -> tuple[Any, Outcome]:
        convert = _admitted if self.padded else functools.partial(_flattened, undo=True)
        return super().transition(key, state, map_values(convert, self.env.action_space, action))


def plain_env(env: Env, padded: bool) -> Env:
    """`env` with the observations and actions of `plain_space`."""
    is_plain = has_fixed_shape(env.observation_space) and has_fixed_shape(env.action_space)
    return env if is_plain else _Plain(env, padded)


def plain_space(space: Space, padded: bool) -> Space:
    return map_parts(_fields_space if padded else _flattened_space, space)


def as_fields(space: Space, value: Any) -> Any:
    """`value` as one of `plain_space(space, padded=True)`."""
    return map_values(_as_fields, space, value)


def has_fixed_shape(space: Space) -> bool:
    return not any(isinstance(part, PaddedSpace) for part in parts_of(space))


def _fields_space(space: Space) -> Space:
    if not isinstance(space, PaddedSpace):
        return space
    counts = {each.count: Discrete(each.capacity + 1, shape=space.batch_shape) for each in space._slots}
    return Dict(_with_zeros(space._arrays).spaces | counts)


def _with_zeros(space: Any) -> Any:
    """Padding is zeros, whatever the bounds of the entries in use."""
    if isinstance(space, ArraySpace):
        zero = np.zeros((), space.dtype)
        return Box(np.minimum(space._low, zero), np.maximum(space._high, zero), space.shape, space.dtype)
    return map_parts(_with_zeros, space._arrays if isinstance(space, PaddedSpace) else space)


def _as_fields(space: Space, x: Any) -> Any:
    if not isinstance(space, PaddedSpace):
        return x
    return map_values(_as_fields, space._arrays, space._unpacked(x, "obs"))


def _admitted(space: Space, x: Any) -> Any:
    """Any value of the fields' space is valid, though that cannot tie a sender to the number of nodes."""
    if not isinstance(space, PaddedSpace):
        return x
    value = space._conform(from_plain(space, x, "action"), "action")
    return _trees.select(_fields_space(space).contains(x), space._clip(value), value)


def _is_one_feature(space: Space) -> bool:
    return isinstance(space, Box) or (isinstance(space, Discrete) and not space.shape)


def _flattened_space(space: Space) -> Space:
    if isinstance(space, Sequence):
        elements = plain_space(space.element_space, False)
        return Sequence(elements, space.max_length, space.min_length).expand(space.batch_shape)
    if not isinstance(space, Graph):
        return space
    features = space.node_space, Discrete(1) if space.edge_space is None else space.edge_space
    nodes, edges = (each if _is_one_feature(each) else flat_box(each) for each in features)
    return Graph(nodes, edges, space.max_nodes, space.max_edges).expand(space.batch_shape)


def _flattened(space: Space, x: Any, undo: bool = False) -> Any:
    if isinstance(space, Sequence):
        convert = functools.partial(_flattened, undo=undo)
        return x._replace(values=map_values(convert, space.element_space, x.values))
    if not isinstance(space, Graph):
        return x
    changed = {}
    for name, features in ("nodes", space.node_space), ("edges", space.edge_space):
        if features is None:
            changed[name] = None if undo else jnp.zeros_like(x.senders)
        elif not _is_one_feature(features):
            changed[name] = (features.unflatten if undo else features.flatten)(getattr(x, name))
    return x._replace(**changed)
