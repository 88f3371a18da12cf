"""Lanes of values as Gymnasium has them, and actions back. The spaces are those of `plain_space`.

Whatever is handed out is a copy, so a user may keep it or write to it.
"""

import functools
from collections.abc import Mapping
from typing import Any

import jax
import numpy as np
from gymnasium.spaces import GraphInstance

from jaxenv import spaces
from jaxenv.interop._gymnasium._spaces import dtype_of, to_space
from jaxenv.interop._gymnasium._values import as_value, lane
from jaxenv.interop._plain import has_fixed_shape
from jaxenv.spaces import Space
from jaxenv.spaces._base import ArraySpace
from jaxenv.spaces._bounds import unbatched
from jaxenv.spaces._nesting import each_nested, stacked
from jaxenv.spaces._padded import PaddedSpace

_CONTAINERS = (spaces.Dict, spaces.Tuple)


def as_batch(space: Any, x: Any) -> Any:
    """Values along a first axis, as one value of Gymnasium's `batch_space`."""
    if isinstance(space, ArraySpace):
        return np.array(x, dtype_of(space))
    if isinstance(space, _CONTAINERS):
        return space._map(lambda at, part: as_batch(part, x[at]))
    # Gymnasium batches each part of a tuple, so the lanes go inside any axes of the space's own.
    lanes_last = jax.tree.map(lambda leaf: np.moveaxis(np.asarray(leaf), 0, len(space.batch_shape)), x)
    return _unpadded(space, lanes_last)


def as_lanes(space: Any, x: Any, count: int) -> list[Any]:
    """`count` values along a first axis, as a list."""
    if isinstance(space, spaces.Discrete) and not space.shape:
        return np.asarray(x).tolist()
    if isinstance(space, ArraySpace):
        rows = as_batch(space, x)
        return [rows[at, ...] for at in range(count)]
    if isinstance(space, _CONTAINERS):
        columns = [as_lanes(part, x[at], count) for at, part in space._parts.items()]
        return [space._pack(column[at] for column in columns) for at in range(count)]
    return list(_unpadded(space, jax.tree.map(np.asarray, x)))


def _unpadded(space: PaddedSpace, x: Any) -> Any:
    """One value without its padding, or nested tuples of them for any leading axes."""
    counts = getattr(x, space._slots[0].count)
    if counts.ndim:
        return tuple(_unpadded(space, lane(x, at)) for at in range(len(counts)))
    for slots in space._slots:
        if (count := getattr(x, slots.count)) > slots.capacity:
            slots.require_fit(count, "the environment's value")
    if isinstance(space, spaces.Graph):
        nodes = as_batch(space.node_space, x.nodes[: x.num_nodes])
        if not x.num_edges:
            return GraphInstance(nodes, None, None)
        links = np.stack([x.senders[: x.num_edges], x.receivers[: x.num_edges]], axis=-1)
        return GraphInstance(nodes, as_batch(space.edge_space, x.edges[: x.num_edges]), links)
    if isinstance(space, spaces.Sequence):
        elements, used = space.element_space, jax.tree.map(lambda leaf: leaf[: x.length], x.values)
        return (
            as_batch(elements, used)
            if has_fixed_shape(elements)
            else tuple(as_lanes(elements, used, x.length))
        )
    return space._decode_one({"bytes": x.bytes[: x.length].tobytes()})


class ActionReader:
    """Checks Gymnasium's actions, and pads them along an axis of lanes. `num_envs` is None for one action."""

    def __init__(self, space: Space, num_envs: int | None) -> None:
        self._lanes = () if num_envs is None else (num_envs,)
        self._space = space.expand(self._lanes)
        is_array = self._lanes and isinstance(space, ArraySpace)
        self._usual = (self._space.shape, dtype_of(space)) if is_array else None

    def __call__(self, action: Any) -> Any:
        # The general way would take a tenth of a step of a small environment.
        if type(action) is np.ndarray and (action.shape, action.dtype) == self._usual:
            cast = action.astype(self._space.dtype)
            if (cast == action).all():
                return cast
        value = self._read(self._space, action, "actions" if self._lanes else "action")
        return value if self._lanes else jax.tree.map(lambda leaf: leaf[None], value)

    def _read(self, space: Any, data: Any, name: str) -> Any:
        if isinstance(space, ArraySpace):
            return as_value(space, None, data, name)
        if isinstance(space, _CONTAINERS):
            space._check_structure(data, name)
            return space._map(lambda at, part: self._read(part, data[at], f"{name}[{at!r}]"))
        one, source = _one_and_source(space)
        own = space.batch_shape[len(self._lanes) :]
        values = each_nested(own + self._lanes, data, name, functools.partial(as_value, one, source))
        value = stacked(one._template(), own + self._lanes, values)
        return jax.tree.map(lambda leaf: np.moveaxis(leaf, len(own), 0), value) if self._lanes else value


@functools.lru_cache(32)
def _one_and_source(space: Any) -> tuple[Space, Any]:
    """A padded space without its batch axes, and Gymnasium's counterpart of that."""
    return unbatched(space), to_space(unbatched(space))


def info_columns(declared: Mapping[str, Any], info: Mapping[str, Any], count: int) -> dict[str, Any]:
    """`info` as nested dicts of arrays along the lanes. What `declared` decodes is in arrays of objects."""
    return {name: _column(declared.get(name), x, f"info[{name!r}]", count) for name, x in info.items()}


def _column(space: Any, x: Any, name: str, count: int) -> Any:
    if isinstance(x, dict):
        return info_columns({} if space is None else space.spaces, x, count)
    if isinstance(x, (jax.Array, np.ndarray)) and not isinstance(space, spaces.NamedDiscrete):
        return np.array(x)
    x = jax.tree.map(np.array, x)
    if isinstance(space, spaces.Text) and not space.batch_shape:
        return as_objects(as_lanes(space, x, count))  # the same strings, many times sooner
    return as_objects(
        [lane(x, at) for at in range(count)] if space is None else space._decode_each(x, name, count)
    )


def as_objects(values: list[Any]) -> np.ndarray[Any, Any]:
    return np.fromiter(values, object, len(values))


def lane_infos(columns: Mapping[str, Any], count: int) -> list[dict[str, Any]]:
    """A dict for each lane, with Python's numbers for scalars."""
    infos: list[dict[str, Any]] = [{} for _ in range(count)]
    for name, column in columns.items():
        if isinstance(column, dict):
            column = lane_infos(column, count)
        elif column.ndim == 1:
            column = column.tolist()
        for info, value in zip(infos, column, strict=True):
            info[name] = value
    return infos


def vector_info(columns: Mapping[str, Any], mask: np.ndarray[Any, Any]) -> dict[str, Any]:
    """The lanes of `mask`, with `_name` beside each entry to say which they are. It empties the others."""
    info = {}
    for name, column in columns.items():
        if isinstance(column, dict):
            column = vector_info(column, mask)
        elif not mask.all():
            column[~mask] = None if column.dtype == object else 0
        info[name], info[f"_{name}"] = column, mask.copy()
    return info
