"""Saving and loading states, trajectories and other trees. docs/guide/saving.md specifies the format."""

import collections
import contextlib
import functools
import json
import os
import zlib
from collections.abc import Mapping
from typing import Any

import jax
import numpy as np

from jaxenv._util import _memory, _placing
from jaxenv._util._messages import describe
from jaxenv.core.task import Task
from jaxenv.core.timestep import TimeStep
from jaxenv.run.evaluation import Evaluation
from jaxenv.run.rollout import Rollout, Trajectory
from jaxenv.saving import _archive, _gained, _manifest, _migrations
from jaxenv.saving._archive import Archive
from jaxenv.saving._manifest import Node
from jaxenv.spaces._values import VALUE_TYPES

# Files know these by name and fields alone, so the classes are free to move.
_OWN_TYPES: dict[Any, Any] = {
    (cls.__name__, cls._fields): cls
    for cls in (Evaluation, Rollout, Task, TimeStep, Trajectory, *VALUE_TYPES)
}
_OWN_TYPES["Evaluation", (*Evaluation._fields, "info")] = Evaluation


def save(
    path: str | os.PathLike[str],
    tree: Any,
    *,
    metadata: Mapping[str, Any] | None = None,
    compress: bool = True,
) -> None:
    """Writes `tree` to one file, bit for bit. A failure or a crash leaves the old file whole.

    With several processes, every one calls it, process 0 writes, and all return once the file is there.

    Arrays may have any dtype but `object` and `StringDType`, and a dict's keys may be strings or ints.
    Metadata is stored as JSON, so tuples come back as lists, and array scalars as Python numbers.

    `save` writes a hidden `.jaxenv-*.partial` file in the same folder, syncs it and renames it, so the path
    always holds a whole file, old or new. Of concurrent writers the last to finish wins. Symbolic links are
    followed; a new file follows the umask and an old one keeps its permissions. The next save in a folder
    removes what a killed writer left there: at once if that writer ran on the same host, and after an hour if
    it ran on another.

    A missing folder or a full disk is an `OSError`. A leaf that cannot be saved, or a traced one, is a
    `TypeError`.

    Args:
        path: Used as it is: no suffix is added. Its folder must exist.
        tree: Arrays, keys, Python numbers, strings and None, in dicts, tuples, lists, NamedTuples and
            registered pytrees. A pytree's static fields are not stored.
        metadata: Facts that JSON can hold, for `load_metadata`.
        compress: Turn it off for large arrays of floats, which shrink little and take long.
    """
    path = _as_path(path, "save(path, tree)")
    arrays: list[Any] = []
    try:
        node, facts, failure = _manifest.encode(tree, "tree", arrays), _as_metadata(metadata), None
    except _manifest.TracedError as error:  # processes cannot talk to each other while they trace
        raise TypeError(f"cannot save {path}: {error}") from None
    except (TypeError, ValueError) as error:
        failure = (TypeError if isinstance(error, TypeError) else ValueError)(f"cannot save {path}: {error}")
    with _placing.together():
        if failure is not None:
            raise failure
    # Gathered before the file is opened, so that a failed write leaves no process waiting for the next array.
    _gather(arrays, path)
    with _placing.together():
        if jax.process_index() == 0:
            _archive.write(path, node, facts, map(np.asarray, arrays), compress)


def load(path: str | os.PathLike[str], like: Any = None) -> Any:
    """The tree that `save` wrote. Nothing that the file names is imported or run.

    - Without `like`, arrays come back as JAX or NumPy, as saved, and on the default device. With it, they
      follow `like`.
    - The first difference from `like` in structure, field names, shape or dtype is a `ValueError` that names
      its path. Class names and the order of fields may differ.
    - A field that one of jaxenv's states has gained since the file was written is filled in, so the state
      goes on.
    - Static fields, such as an environment's size, are not compared.
    - Python numbers and weak types come back as they were saved, so a resumed `jit` runs the same program. A
      Python number in `like` stands for any scalar of its kind.
    - With `jax_enable_x64` off, 64-bit arrays come back as NumPy arrays, never narrowed. Sharding one is an
      error.
    - Keys of an implementation that you defined need `like`.

    The checksums catch accidents, not deliberate changes. A missing file is an `OSError`.

    Args:
        path: The file.
        like: A tree of the same structure, shapes and dtypes, of arrays or from `jax.eval_shape`. The result
            has its classes, static fields and shardings. Without it, `Trajectory`, `Rollout`, `TimeStep`,
            `Evaluation`, `Task` and the values of spaces come back as themselves, other NamedTuples as
            look-alikes with the same name and fields, and other registered pytrees as dicts of their fields.

    Raises:
        ValueError: The file is damaged, foreign, of a newer format, or differs from `like`.
        MemoryError: Before any array is read, if they cannot fit in memory.
    """
    path = _as_path(path, "load(path, like)")
    with _archive.read(path) as archive:
        try:
            nodes = list(_manifest.array_nodes(archive.tree))
        except ValueError as error:
            raise archive.damaged(str(error)) from None
        archive.check_entries(node["entry"] for node in nodes)
        _require_memory(archive, nodes)
        tree = _migrations.migrated(archive, archive.tree, like)
        if like is not None and (fault := _manifest.difference(tree, like, "tree")):
            raise ValueError(f"{path} does not match like: {fault}")
        return _restore(archive, tree, like)


def load_metadata(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The metadata that `save` was given, or an empty dict. Only the manifest is read and checked."""
    with _archive.read(_as_path(path, "load_metadata(path)")) as archive:
        return archive.metadata


def _as_path(path: Any, usage: str) -> str:
    if not isinstance(path, (str, os.PathLike)):
        raise TypeError(f"{usage} takes a path first, as a str or a Path, got {describe(path)}")
    return os.fsdecode(path)


def _as_metadata(metadata: Any) -> dict[str, Any]:
    if metadata is not None and not isinstance(metadata, Mapping):
        raise TypeError(f"metadata must be a dict, got {describe(metadata)}")
    return _as_json(metadata or {}, "metadata")


def _as_json(value: Any, where: str, depth: int = 0) -> Any:
    _manifest.check_depth(depth, "metadata")
    if isinstance(value, jax.core.Tracer):
        raise _manifest.TracedError(f"{where} is traced, so it has no value yet. Save outside jit.")
    if isinstance(value, Mapping):
        for key in value:
            if not isinstance(key, str):  # JSON would turn it into a string in silence
                raise TypeError(f"the keys of {where} must be strings, got {key!r}")
        return {key: _as_json(child, f"{where}[{key!r}]", depth + 1) for key, child in value.items()}
    if isinstance(value, (list, tuple)):
        return [_as_json(child, f"{where}[{index}]", depth + 1) for index, child in enumerate(value)]
    plain = value
    if isinstance(value, (jax.Array, np.ndarray, np.generic)) and value.shape == ():
        with contextlib.suppress(TypeError):  # a typed key
            plain = np.asarray(value).item()
    if plain is not None and not isinstance(plain, (bool, int, float, str)):
        raise TypeError(f"{where} is {describe(value)}, which JSON cannot hold. Arrays belong in the tree.")
    return plain


def _gather(arrays: list[Any], path: str) -> None:
    """Replaces the global arrays with their whole values, in the process that writes."""
    spread = {entry: array for entry, array in enumerate(arrays) if _placing.is_global(array)}
    outline = json.dumps([(entry, array.dtype.name, array.shape) for entry, array in spread.items()])
    if not _placing.all_agree(zlib.crc32(outline.encode())):
        raise ValueError(f"cannot save {path}: the processes passed trees with different global arrays")
    for entry, array in spread.items():
        whole = _placing.gather(array)
        if jax.process_index() == 0:
            arrays[entry] = whole


def _require_memory(archive: Archive, nodes: list[Node]) -> None:
    sizes = [(node["kind"], archive.size(node["entry"])) for node in nodes]
    # Beside an accelerator, NumPy's arrays do not count: they stay on the host.
    shares_memory = jax.local_devices()[0].platform == "cpu"
    total = sum(size for kind, size in sizes if kind != "numpy" or shares_memory)
    _memory.require(total, f"Loading {archive.path}", "numpy.load reads its arrays one at a time.")


def _restore(archive: Archive, node: Node, like: Any) -> Any:
    if not _manifest.is_container(node):
        return _restore_leaf(archive, node, like)
    stored = _manifest.children(node)
    if container := _manifest.as_container(like):
        return container.rebuild(
            [
                _restore(archive, stored[key], part) if key in stored else _gained.stand_in(like, part)
                for key, part in container.children.items()
            ]
        )
    children = {key: _restore(archive, child, None) for key, child in stored.items()}
    if node["kind"] == "namedtuple":
        try:
            return _named_tuple(node["name"], tuple(children))(*children.values())
        except ValueError as error:
            raise archive.damaged(f"its manifest has a malformed NamedTuple ({error})") from None
    if node["kind"] in ("tuple", "list"):
        return (tuple if node["kind"] == "tuple" else list)(children.values())
    return children


@functools.cache  # so that two loads give trees of one structure
def _named_tuple(name: str, fields: tuple[str, ...]) -> Any:
    if (name, fields) in _OWN_TYPES:
        return _OWN_TYPES[name, fields]
    look_alike: Any = collections.namedtuple("look_alike", fields, rename=True)  # type: ignore[misc]
    if look_alike._fields != fields:
        raise ValueError(f"{fields} are no field names")
    look_alike.__name__ = look_alike.__qualname__ = name
    return look_alike


def _restore_leaf(archive: Archive, node: Node, like: Any) -> Any:
    kind = node["kind"]
    if kind == "value":
        return node["value"]
    if (array := node.get(_migrations.COMPUTED)) is None:
        array = archive.array(node["entry"], node["dtype"], node["shape"])
    if kind == "number":
        return array.item()
    if kind == "key":
        return _restore_keys(archive, node, array, like)
    if isinstance(like, (np.ndarray, np.generic)):
        return array if isinstance(like, np.ndarray) else array[()]
    if kind != "jax" and not _manifest.is_array(like):
        return array if kind == "numpy" else array[()]
    array, sharding = array.astype(array.dtype.newbyteorder("="), copy=False), _placing.sharding_of(like)
    if jax.dtypes.canonicalize_dtype(array.dtype) == array.dtype:
        try:
            return _placing.place(array, sharding, weak=kind == "jax" and node["weak"])
        except TypeError as error:
            raise ValueError(f"{archive.path} holds {describe(array)}, which JAX refuses: {error}") from None
    if sharding is not None:
        raise ValueError(f"{archive.path} holds {describe(array)}, which needs jax_enable_x64 to be sharded")
    return array  # JAX would narrow it


def _restore_keys(archive: Archive, node: Node, data: np.ndarray, like: Any) -> jax.Array:
    impl = node["impl"] if like is None else _manifest.key_impl(like)
    placed = _placing.place(data, _placing.sharding_of(like))
    try:
        keys = jax.random.wrap_key_data(placed, impl=impl)
    except ValueError:
        raise ValueError(
            f"{archive.path} holds keys of the implementation {node['impl']!r}, which this JAX does not know "
            "by name. Pass like, with such keys in their place."
        ) from None
    except TypeError:
        keys = None
    if keys is None or list(keys.shape) != node["key_shape"]:
        raise archive.damaged(f"{describe(data)} is not the data of {node['impl']} keys {node['key_shape']}")
    return keys
