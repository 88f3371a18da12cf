"""A tree's structure as JSON nodes (see docs/guide/saving.md), and how a tree can differ from them."""

import enum
import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxenv._util._messages import describe, with_article
from jaxenv.saving import _archive, _gained

Node = dict[str, Any]

_MAX_DEPTH = 100  # well within the recursion limit of Python
_SEQUENCES = ("tuple", "list")
_KEYED = ("dict", "namedtuple", "object")
_ARRAY_FIELDS = {"entry": int, "dtype": str, "shape": list}
_FIELDS: dict[str, dict[str, type]] = {
    "value": {"value": object},
    "number": _ARRAY_FIELDS,
    "numpy": _ARRAY_FIELDS,
    "numpy_scalar": _ARRAY_FIELDS,
    "jax": _ARRAY_FIELDS | {"weak": bool},
    "key": _ARRAY_FIELDS | {"impl": str, "key_shape": list},
    "tuple": {"children": list},
    "list": {"children": list},
    "dict": {"keys": list, "children": list},
    "namedtuple": {"name": str, "keys": list, "children": list},
    "object": {"name": str, "keys": list, "children": list},
}
_NUMBERS = {"bool": jnp.bool_, "int": jnp.integer, "float": jnp.floating, "complex": jnp.complexfloating}


class TracedError(TypeError):
    """A leaf has no value yet."""


class Container(NamedTuple):
    """One level of a tree."""

    kind: str
    children: dict[Any, Any]
    rebuild: Callable[[list[Any]], Any]


def as_container(value: Any) -> Container | None:
    if type(value) is dict:  # JAX would sort the keys, and so refuse a mix of strings and ints
        return Container("dict", value, lambda children: dict(zip(value, children, strict=True)))
    structure: Any
    visits = itertools.count()  # the first is to `value` itself
    pairs, structure = jax.tree.flatten_with_path(value, is_leaf=lambda _: next(visits) > 0)
    if value is None or structure.node_data() is None:
        return None
    keys = [_plain_key(path[0]) for path, _ in pairs]
    if len(set(keys)) < len(keys):
        keys = list(range(len(keys)))
    if type(value) in (tuple, list):
        kind = type(value).__name__
    else:
        fields = list(getattr(value, "_fields", [None]))  # an Evaluation has its info beyond them
        is_named = isinstance(value, tuple) and fields == keys[: len(fields)]
        kind = "namedtuple" if is_named else "object"
    return Container(kind, dict(zip(keys, (child for _, child in pairs), strict=True)), structure.unflatten)


def encode(value: Any, where: str, arrays: list[Any], depth: int = 0) -> Node:
    """The node of `value`. Its arrays are appended to `arrays`, where they stay on their devices."""
    check_depth(depth, "the tree")
    container = as_container(value)
    if container is None:
        return _encode_leaf(value, where, arrays)
    node: Node = {"kind": container.kind}
    if "name" in _FIELDS[container.kind]:
        node["name"] = type(value).__name__
    if container.kind in _KEYED:
        node["keys"] = list(container.children)
        for key in node["keys"]:
            if type(key) not in (str, int):
                raise TypeError(f"the keys of {where} must be strings or ints, got {key!r}")
    node["children"] = [
        encode(child, step_into(where, container.kind, key), arrays, depth + 1)
        for key, child in container.children.items()
    ]
    return node


def check_depth(depth: int, what: str) -> None:
    if depth > _MAX_DEPTH:
        raise ValueError(f"{what} is more than {_MAX_DEPTH} levels deep, or contains itself")


def children(node: Node) -> dict[Any, Node]:
    keys = node["keys"] if node["kind"] in _KEYED else range(len(node["children"]))
    return dict(zip(keys, node["children"], strict=True))


def is_container(node: Node) -> bool:
    return node["kind"] in (*_SEQUENCES, *_KEYED)


def array_nodes(node: Any, depth: int = 0) -> Iterator[Node]:
    """The nodes that have an array. Raises a ValueError at a node that the format does not allow."""
    check_depth(depth, "its tree")
    if not _is_well_formed(node):
        raise ValueError(f"its manifest has a malformed node, {str(node)[:80]}")
    if is_container(node):
        for child in node["children"]:
            yield from array_nodes(child, depth + 1)
    elif node["kind"] != "value":
        yield node


def difference(node: Node, like: Any, where: str) -> str | None:
    """The first difference in structure, field names, shape or dtype. Classes may have been renamed."""
    container = as_container(like)
    if container is None and not is_container(node) and _fits(node, like):
        return None
    if container is None or container.kind != node["kind"]:
        return f"{where} is {_describe_node(node)} in the file, but {describe(like)} in like"
    stored = children(node)
    for key in (*container.children, *stored):
        inner = step_into(where, container.kind, key)
        if key not in stored and _gained.may_lack(like, key):
            continue
        if key not in stored:
            return f"{inner} is in like, but not in the file, which has {_describe_node(node)} there"
        if key not in container.children:
            return f"{inner} is in the file, but not in like"
        if fault := difference(stored[key], container.children[key], inner):
            return fault
    return None


def step_into(where: str, kind: str, key: Any) -> str:
    is_field = kind != "dict" and isinstance(key, str) and key.isidentifier()
    return f"{where}.{key}" if is_field else f"{where}[{key!r}]"


def is_array(value: Any) -> bool:
    return isinstance(value, (jax.Array, jax.ShapeDtypeStruct, np.ndarray, np.generic))


def key_impl(keys: Any) -> Any:
    """The implementation of an array of typed keys, or of its `ShapeDtypeStruct`."""
    found = []
    jax.eval_shape(lambda key: found.append(jax.random.key_impl(key)), jax.ShapeDtypeStruct((), keys.dtype))
    return found[0]


def _is_key(value: Any) -> bool:
    return is_array(value) and jnp.issubdtype(value.dtype, jax.dtypes.prng_key)


def _plain_key(key: Any) -> str | int:
    plain = next((getattr(key, name) for name in ("name", "key", "idx") if hasattr(key, name)), key)
    return plain if type(plain) in (str, int) else str(plain)


def _encode_leaf(value: Any, where: str, arrays: list[Any]) -> Node:
    if isinstance(value, jax.core.Tracer):
        raise TracedError(f"{where} is traced, so it has no value yet. Save it outside jit, vmap and scan.")
    node: Node
    if isinstance(value, jax.Array):
        if value.is_deleted():
            raise ValueError(f"{where} has been deleted, as an argument donated to jit is")
        if _is_key(value):
            node = {"kind": "key", "impl": str(jax.random.key_impl(value)), "key_shape": list(value.shape)}
            with jax.ensure_compile_time_eval():
                value = jax.random.key_data(value)
        else:
            node = {"kind": "jax", "weak": bool(jax.typeof(value).weak_type)}
    elif isinstance(value, (np.ndarray, np.generic)):
        if isinstance(value, np.ma.MaskedArray) or not _archive.can_store(value.dtype):
            raise TypeError(
                f"{where} is {with_article(type(value).__name__)} of {value.dtype}, which .npy cannot hold"
            )
        node, value = (
            {"kind": "numpy" if isinstance(value, np.ndarray) else "numpy_scalar"},
            np.asarray(value),
        )
    elif _python_type(value) in ("float", "complex"):  # JSON would lose the bits of a NaN
        node, value = {"kind": "number"}, np.asarray(value)
    elif _python_type(value):
        return {"kind": "value", "value": value}
    else:
        raise TypeError(
            f"{where} is of type {type(value).__name__}. Only arrays, numbers, strings and None can be "
            "saved, in dicts, tuples, lists, NamedTuples and registered pytrees."
        )
    arrays.append(value)
    return node | {"entry": len(arrays) - 1, "dtype": value.dtype.name, "shape": list(value.shape)}


def _python_type(value: Any) -> str | None:
    kinds = () if isinstance(value, (enum.Enum, np.generic)) else (type(None), bool, int, float, complex, str)
    return next((kind.__name__ for kind in kinds if isinstance(value, kind)), None)


def _stored_python_type(node: Node) -> str | None:
    if node["kind"] == "number":
        return "float" if node["dtype"] == "float64" else "complex"
    return _python_type(node["value"]) if node["kind"] == "value" else None


def _fits(node: Node, like: Any) -> bool:
    if node["kind"] == "key":
        return _is_key(like) and (str(key_impl(like)), list(like.shape)) == (node["impl"], node["key_shape"])
    stored = _stored_python_type(node)
    # jit and eval_shape make a weakly typed scalar of a Python number, so each stands for the other.
    if stored and is_array(like):
        is_weak = getattr(like, "weak_type", False) or stored == "bool"
        return is_weak and like.shape == () and _is_of_kind(like.dtype.name, stored)
    if stored:
        return stored == _python_type(like)
    if is_array(like):
        return (like.dtype.name, list(like.shape)) == (node["dtype"], node["shape"])
    return node["shape"] == [] and _is_of_kind(node["dtype"], _python_type(like))


def _is_of_kind(dtype: str, python_type: str | None) -> bool:
    return python_type in _NUMBERS and dtype in np.sctypeDict and jnp.issubdtype(dtype, _NUMBERS[python_type])


def _describe_node(node: Node) -> str:
    kind = node["kind"]
    if kind in _SEQUENCES:
        return f"a {kind} of {len(node['children'])}"
    if kind in _KEYED:
        keys = [*map(str, node["keys"][:8]), *["..."] * (len(node["keys"]) > 8)]
        return f"{with_article('dict' if kind == 'dict' else node['name'])}({', '.join(keys)})"
    if kind == "key":
        return f"key<{node['impl']}>{node['key_shape']}"
    if kind == "value":
        return describe(node["value"])
    return f"a Python {_stored_python_type(node)}" if kind == "number" else f"{node['dtype']}{node['shape']}"


def _is_well_formed(node: Any) -> bool:
    if not isinstance(node, dict) or not isinstance(kind := node.get("kind"), str) or kind not in _FIELDS:
        return False
    if not all(name in node and isinstance(node[name], wanted) for name, wanted in _FIELDS[kind].items()):
        return False
    if kind in _KEYED:
        keys, allowed = node["keys"], (str,) if kind == "namedtuple" else (str, int)
        return all(type(key) in allowed for key in keys) and len(set(keys)) == len(keys) == len(
            node["children"]
        )
    if kind == "value":
        return _python_type(node["value"]) is not None
    if kind == "number":
        return node["shape"] == [] and node["dtype"] in ("float64", "complex128")
    if kind == "key":
        return node["dtype"] == "uint32" and node["shape"][: len(node["key_shape"])] == node["key_shape"]
    return kind != "numpy_scalar" or node["shape"] == []
