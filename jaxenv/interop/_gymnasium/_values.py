"""A Gymnasium environment's spaces and values as jaxenv's, and actions back. Values stay in NumPy."""

import functools
from collections.abc import Iterable, Mapping
from typing import Any

import jax
import numpy as np

from jaxenv import spaces
from jaxenv._util._extras import require
from jaxenv._util._messages import describe
from jaxenv.interop._networkx import graph_lists
from jaxenv.spaces import Space
from jaxenv.spaces._base import ArraySpace, is_real
from jaxenv.spaces._graph import require_ends
from jaxenv.spaces._nesting import as_list, stacked
from jaxenv.spaces._padded import Slots


@functools.cache
def _theirs() -> Any:
    return require("gymnasium", "gymnasium").spaces


def as_space(source: Any, name: str, capacities: Mapping[str, int | None], is_action: bool = False) -> Space:
    """Choices that do not start at 0 are counted from 0 in an action, and are a `Box` elsewhere."""
    theirs = _theirs()

    def part(source: Any, suffix: str) -> Space:
        return as_space(source, name + suffix, capacities, is_action)

    def capacity(*limits: str) -> list[Any]:
        if missing := [f"{limit}=" for limit in limits if capacities.get(limit) is None]:
            raise ValueError(
                f"{name} is a {type(source).__name__} of any size, but compiled code needs a capacity. Pass "
                f"{' and '.join(missing)}."
            )
        return [capacities[limit] for limit in limits]

    if isinstance(source, theirs.Box):
        return _box(source.low, source.high, source.shape, source.dtype)
    if isinstance(source, (theirs.Discrete, theirs.MultiDiscrete)):
        counts = source.n if isinstance(source, theirs.Discrete) else source.nvec
        if np.any(source.start) and not is_action:
            return _box(source.start, source.start + counts - 1, source.shape, np.int32)
        return spaces.MultiDiscrete(counts) if source.shape else spaces.Discrete(counts)
    if isinstance(source, theirs.MultiBinary):
        return spaces.MultiBinary(source.shape)
    if isinstance(source, theirs.Dict):
        return spaces.Dict({key: part(each, f"[{key!r}]") for key, each in source.items()})
    if isinstance(source, theirs.Tuple):
        return spaces.Tuple(part(each, f"[{at}]") for at, each in enumerate(source))
    if isinstance(source, theirs.Text):
        widest = max((len(letter.encode(errors="ignore")) for letter in source.character_set), default=1)
        return spaces.Text(max(source.max_length * widest, 1))
    if isinstance(source, theirs.Sequence):
        return spaces.Sequence(part(source.feature_space, ".feature_space"), *capacity("max_length"))
    if isinstance(source, theirs.Graph):
        edges = None if source.edge_space is None else part(source.edge_space, ".edge_space")
        return spaces.Graph(
            part(source.node_space, ".node_space"), edges, *capacity("max_nodes", "max_edges")
        )
    advice = "Change it with a Gymnasium wrapper" + ("" if is_action else ", or pass observation_space=")
    raise TypeError(f"{name} is {describe(source)}, which has no counterpart in jaxenv.spaces. {advice}.")


def _box(low: Any, high: Any, shape: tuple[int, ...], dtype: Any) -> spaces.Box:
    """In 32 bits at most, with or without x64."""
    dtype = np.dtype(dtype)
    dtype = np.dtype(f"{dtype.kind}4") if dtype.itemsize > 4 else dtype
    bounds = [np.asarray(bound) for bound in (low, high)]
    if dtype.kind in "iu":
        bounds = [bound.clip(np.iinfo(dtype).min, np.iinfo(dtype).max) for bound in bounds]
    # One number for a whole picture keeps a large constant out of the programs.
    low, high = (x.flat[0] if x.size and np.all(x == x.flat[0]) else x for x in bounds)
    return spaces.Box(low, high, shape, dtype)


def as_value(space: Space, source: Any, data: Any, name: str) -> Any:
    """`data` as a padded value of `space`. `source` is its own space, or None."""
    if isinstance(space, ArraySpace):
        return _array(space, data, name, ())
    if isinstance(space, (spaces.Dict, spaces.Tuple)):
        space._check_structure(data, name)
        return space._map(lambda at, part: as_value(part, _part(source, at), data[at], f"{name}[{at!r}]"))
    if isinstance(space, spaces.Sequence):
        if getattr(source, "stack", False):
            iterate = require("gymnasium", "gymnasium").vector.utils.iterate
            data = list(iterate(source.stacked_feature_space, data))
        sources = {"values": getattr(source, "feature_space", None)}
        return space._packed(_padded(space._slots[0], {"values": data}, name, sources))
    if isinstance(space, spaces.Graph):
        lists = _as_lists(space, data, name)
        sources = {"nodes": getattr(source, "node_space", None), "edges": getattr(source, "edge_space", None)}
        nodes, edges = (_padded(slots, lists, name, sources) for slots in space._slots)
        graph = space._packed(nodes | edges)
        require_ends(graph, name)
        return graph
    return space._encode(data, name)


def _part(source: Any, at: Any) -> Any:
    return source.spaces[at] if isinstance(source, (_theirs().Dict, _theirs().Tuple)) else None


def _array(space: ArraySpace, data: Any, name: str, leading: tuple[int, ...]) -> Any:
    """Bounds go unchecked, as in Gymnasium, where observations often stray past them."""
    array = np.asarray(data)
    if array.dtype == space.dtype and array.shape == leading + space.shape:
        return array.copy()  # an environment may reuse its buffer
    if isinstance(space, spaces.NamedDiscrete) and array.dtype.kind == "U":
        return space.expand(leading)._encode(data, name)
    if not is_real(array.dtype):
        raise TypeError(f"{name} must be numbers for {space}, got {describe(data)}")
    if array.shape != leading + space.shape:
        raise ValueError(f"{name} must have shape {leading + space.shape} for {space}, got {array.shape}")
    with np.errstate(over="ignore", invalid="ignore"):
        cast = array.astype(space.dtype)
    if space.dtype.kind != "f" and np.any(cast != array):
        raise ValueError(f"{name} holds {array[cast != array].flat[0]}, which {space.dtype} cannot hold")
    return cast


def _padded(slots: Slots, lists: Mapping[str, Any], name: str, sources: Mapping[str, Any]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for field, space in slots.fields.items():
        path = name if field == "values" else f"{name}.{field}"
        entries = lists[field] if isinstance(lists[field], np.ndarray) else as_list(lists[field], path)
        count = fields.setdefault(slots.count, len(entries))
        slots.require_fit(count, name)
        if len(entries) != count:
            raise ValueError(f"{path} must have {count:,} entries, got {len(entries):,}")
        if isinstance(space, ArraySpace) and count:
            fields[field] = np.zeros((slots.capacity, *space.shape), space.dtype)
            fields[field][:count] = _array(space, entries, path, (count,))
        else:
            source = sources.get(field)
            values = [as_value(space, source, entry, f"{path}[{at}]") for at, entry in enumerate(entries)]
            fields[field] = stacked(space._template(), (slots.capacity,), values)
    return fields


def _as_lists(space: spaces.Graph, graph: Any, name: str) -> Mapping[str, Any]:
    if isinstance(graph, _theirs().GraphInstance):
        senders, receivers = np.reshape([] if graph.edge_links is None else graph.edge_links, (-1, 2)).T
        nodes = _unstacked(space.node_space, graph.nodes, f"{name}.nodes")
        edges = [] if graph.edges is None else _unstacked(space.edge_space, graph.edges, f"{name}.edges")
        return {"nodes": nodes, "edges": edges, "senders": senders, "receivers": receivers}
    if hasattr(graph, "is_multigraph"):
        return graph_lists(space, graph, name)
    wanted = [field for slots in space._slots for field in slots.fields]
    if not isinstance(graph, Mapping) or not set(wanted) <= set(graph):
        raise TypeError(
            f"{name} must be a GraphInstance, a networkx graph or a dict of the lists {wanted}, got "
            f"{describe(graph)}"
        )
    return graph


def _unstacked(space: Space | None, rows: Any, name: str) -> Any:
    """One entry for each node or edge. Gymnasium stacks each part of a `Dict` or `Tuple` on its own."""
    if not isinstance(space, (spaces.Dict, spaces.Tuple)) or isinstance(rows, (list, np.ndarray)):
        return rows
    space._check_structure(rows, name)
    columns = [_unstacked(part, rows[at], f"{name}[{at!r}]") for at, part in space._parts.items()]
    if len(counts := {len(column) for column in columns}) > 1:
        raise ValueError(f"the parts of {name} must have equally many entries, got {sorted(counts)}")
    return [space._pack(row) for row in zip(*columns, strict=True)]


def as_actions(space: Space, source: Any, batch: Any, count: int) -> Iterable[Any]:
    """`as_action` of each lane."""
    if isinstance(space, ArraySpace) and (space.shape or hasattr(source, "start")):
        return as_action(space, source, batch)  # its rows are the arrays or integers that `source` holds
    return (as_action(space, source, lane(batch, at)) for at in range(count))


def as_action(space: Any, source: Any, value: Any) -> Any:
    """One lane's value of `space`, which `as_space` made of `source`, as `source` has it."""
    theirs = _theirs()
    if isinstance(space, ArraySpace):
        array = np.array(value, source.dtype)
        return array + source.start if hasattr(source, "start") else array
    if isinstance(space, (spaces.Dict, spaces.Tuple)):
        return space._map(lambda at, part: as_action(part, source[at], value[at]))
    if isinstance(space, spaces.Text):
        return space._decode(value, "action")

    def entries(space: Space, source: Any, rows: Any, count: Any, stack: bool = True) -> Any:
        each = tuple(as_action(space, source, lane(rows, at)) for at in range(count))
        if not stack:
            return each
        utils = require("gymnasium", "gymnasium").vector.utils
        empty = utils.create_empty_array(source, len(each))
        return utils.concatenate(source, each, empty) if each else empty

    if isinstance(space, spaces.Sequence):
        return entries(space.element_space, source.feature_space, value.values, value.length, source.stack)
    nodes = entries(space.node_space, source.node_space, value.nodes, value.num_nodes)
    if source.edge_space is None or not value.num_edges:
        return theirs.GraphInstance(nodes, None, None)
    edges = entries(space.edge_space, source.edge_space, value.edges, value.num_edges)
    links = np.stack([value.senders, value.receivers], axis=-1)[: value.num_edges]
    return theirs.GraphInstance(nodes, edges, links)


def lane(batch: Any, at: int) -> Any:
    return jax.tree.map(lambda leaf: leaf[at], batch)
