"""Sequences, texts and graphs in the two forms that Gymnasium's spaces can describe.

Padded, each is a dict of its value's fields. Otherwise only a graph changes, since Gymnasium wants its nodes
and its edges to be one `Box` or `Discrete` each: others are flattened, and edges without features get a 0.
"""

import functools
from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv._util import _trees
from jaxenv.core._params import static
from jaxenv.core.env import Env
from jaxenv.core.timestep import Outcome
from jaxenv.spaces import Box, Dict, Discrete, Graph, Sequence, Space
from jaxenv.spaces._base import ArraySpace
from jaxenv.spaces._bounds import flat_box, map_parts, map_values, parts_of
from jaxenv.spaces._padded import PaddedSpace
from jaxenv.wrappers import EpisodeWrapper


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


def _from_fields(space: Space, x: Any) -> Any:
    if not isinstance(space, PaddedSpace):
        return x
    return space._packed(map_values(_from_fields, space._arrays, x))


def _admitted(space: Space, x: Any) -> Any:
    """Any value of the fields' space is valid, though that cannot tie a sender to the number of nodes."""
    if not isinstance(space, PaddedSpace):
        return x
    value = space._conform(_from_fields(space, x), "action")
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
