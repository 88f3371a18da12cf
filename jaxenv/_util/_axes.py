"""The named axes of `pmap` and `shard_map`, seen from the code that runs on one device."""

from collections.abc import Hashable
from typing import Any, TypeVar

import jax
from jax import Array

from jaxenv._util import _compat

Tree = TypeVar("Tree")


def size(axis_name: Hashable) -> int | None:
    """The number of devices along an axis; None for no axis, or outside its `pmap` or `shard_map`."""
    try:
        return None if axis_name is None else jax.lax.axis_size(axis_name)
    except NameError:
        return None


def index(axis_name: Hashable) -> Array:
    """This device's place along an axis."""
    if size(axis_name) is None:
        raise ValueError(
            f"this batch has axis_name={axis_name!r}, so it runs only inside a pmap or shard_map with an "
            "axis of that name. Elsewhere, make it with sharding=, or with neither."
        )
    return jax.lax.axis_index(axis_name)


def vary(tree: Tree, *sources: Any) -> Tree:
    """`tree`, with every leaf typed as varying over each mesh axis that it or `sources` vary over.

    To `shard_map` a constant, such as a fresh step count, is the same on all devices, and a scan refuses a
    carry that starts so and then differs. The cast moves no data, and elsewhere does nothing.
    """
    if not jax.sharding.get_abstract_mesh().manual_axes:
        return tree
    axes = frozenset().union(*map(_varies_over, jax.tree.leaves((tree, sources))))

    def cast(leaf: Array) -> Array:
        missing = tuple(sorted(axes - _varies_over(leaf), key=str))
        return _compat.as_varying(leaf, missing) if missing else leaf

    return jax.tree.map(cast, tree)


def any_varies(tree: Any) -> bool:
    """Whether a leaf is typed as varying, which happens only inside a `shard_map` that keeps its checks."""
    return any(map(_varies_over, jax.tree.leaves(tree)))


def _varies_over(leaf: Any) -> frozenset[Any]:
    return _compat.varying_axes(leaf) if isinstance(leaf, jax.Array) else frozenset()
