"""Operations on whole states."""

import math
import operator
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any, TypeGuard

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv._util import _axes
from jaxenv._util._messages import describe

_STRONG = {"b": jnp.bool_, "i": jnp.int32, "u": jnp.uint32, "f": jnp.float32, "c": jnp.complex64}


def leaves_with_names(tree: Any, name: str) -> Iterator[tuple[str, Any]]:
    for path, leaf in jax.tree.leaves_with_path(tree):
        yield name + jax.tree_util.keystr(path), leaf


def is_concrete(*trees: Any) -> bool:
    """Whether no leaf is traced, so that Python can read them all."""
    return not any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(trees))


def is_typed_key(value: Any) -> TypeGuard[Array]:
    return isinstance(value, jax.Array) and jnp.issubdtype(value.dtype, jax.dtypes.prng_key)


def numpy_for(*trees: Any) -> ModuleType:
    """NumPy unless a value is traced, so that what is known while tracing stays a constant."""
    return np if is_concrete(*trees) else jnp


def strengthen(tree: Any, name: str) -> Any:
    """`tree` with JAX arrays for leaves; Python numbers and weakly typed arrays become 32 bits wide."""

    def strong(path: Any, leaf: Any) -> Array:
        try:
            array = jnp.asarray(leaf)
        except TypeError:
            where = name + jax.tree_util.keystr(path)
            hint = ". spaces.Text(n).encode makes arrays of a string." if isinstance(leaf, str) else ""
            raise TypeError(f"{where} must be an array, got {describe(leaf)}{hint}") from None
        if jax.typeof(array).weak_type:
            return jax.lax.convert_element_type(array, _STRONG.get(array.dtype.kind, array.dtype))
        return array

    return jax.tree.map_with_path(strong, tree)


def same_structure(a: Any, b: Any) -> bool:
    return operator.eq(jax.tree.structure(a), jax.tree.structure(b))


def difference(actual: Any, expected: Any, name: str) -> str | None:
    """The first difference in structure, shape or dtype, as '<path> is <this>, not <that>'."""
    got, wanted = dict(leaves_with_names(actual, name)), dict(leaves_with_names(expected, name))
    for path in (*wanted, *got):
        if path not in got or path not in wanted:
            return f"{path} is {'unexpected' if path in got else 'missing'}"
        if (got[path].shape, got[path].dtype) != (wanted[path].shape, wanted[path].dtype):
            return f"{path} is {describe(got[path])}, not {describe(wanted[path])}"
    if not same_structure(actual, expected):
        if str(jax.tree.structure(actual)) == str(jax.tree.structure(expected)):
            return (
                f"{name} has look-alike classes (loaded without like=, or defined again), not the same ones"
            )
        return f"{name} is {jax.tree.structure(actual)}, not {jax.tree.structure(expected)}"
    return None


def select(mask: Array, chosen: Any, others: Any) -> Any:
    """`chosen` where `mask` is true, else `others`. The mask lines up with each leaf's leading axes."""

    def pick(a: Array, b: Array) -> Array:
        picked = jnp.where(jnp.expand_dims(mask, tuple(range(mask.ndim, a.ndim))), a, b)
        # For an empty result `where` gives a constant, which `shard_map` takes to be the same on all devices.
        return picked if picked.size else _axes.vary(picked, mask, a, b)

    return jax.tree.map(pick, chosen, others)


def over_axes(function: Callable[..., Any], count: int) -> Callable[..., Any]:
    """`function`, mapped over `count` leading axes."""
    for _ in range(count):
        function = jax.vmap(function)
    return function


def check_leading_axes(tree: Any, batch_shape: tuple[int, ...], name: str, advice: str) -> None:
    for path, leaf in leaves_with_names(tree, name):
        if getattr(leaf, "shape", ())[: len(batch_shape)] != batch_shape:
            raise ValueError(
                f"{path} must start with the batch shape {batch_shape}, got {describe(leaf)}. {advice}"
            )


def size_in_bytes(tree: Any) -> int:
    return sum(math.prod(leaf.shape) * leaf.dtype.itemsize for leaf in jax.tree.leaves(tree))


def zeros_on_host(template: Any) -> Any:
    return jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), template)
