"""Lanes spread over the devices of a `NamedSharding`, seen from the code that handles them all."""

import math
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import jax
from jax import Array
from jax.sharding import NamedSharding, PartitionSpec

from jaxenv._util import _compat, _tracing
from jaxenv._util._messages import describe
from jaxenv._util._trees import is_concrete

Tree = TypeVar("Tree")


def check(sharding: Any, batch_shape: tuple[int, ...]) -> None:
    """Raises unless `sharding` deals out a batch of this shape evenly."""
    if not isinstance(sharding, NamedSharding):
        raise TypeError(
            "sharding must be a NamedSharding, such as jax.NamedSharding(jax.sharding.Mesh(jax.devices(), "
            f"'lanes'), jax.P('lanes')), got {describe(sharding)}"
        )
    if any(_names(entry) for entry in sharding.spec[len(batch_shape) :]):
        raise ValueError(f"sharding splits the axes {sharding.spec}, but the batch shape is {batch_shape}")
    for lanes, entry in zip(batch_shape, sharding.spec, strict=False):
        devices = math.prod(sharding.mesh.shape[name] for name in _names(entry))
        if lanes % devices:
            nearest = [count for count in (lanes // devices, lanes // devices + 1) if count]
            raise ValueError(
                f"{lanes:,} lanes do not divide among the {devices} devices of the mesh axis {entry!r}. "
                f"Use a multiple of {devices}, such as {' or '.join(f'{n * devices:,}' for n in nearest)}."
            )


def typed(tree: Any, batch_axes: int) -> NamedSharding | None:
    """How the lanes of `tree` are split, where an explicit mesh has made that part of its type."""
    for leaf in jax.tree.leaves(tree):
        sharding = jax.typeof(leaf).sharding
        if any(spec := sharding.spec[:batch_axes]):
            mesh = sharding.mesh if isinstance(leaf, jax.core.Tracer) else leaf.sharding.mesh
            return NamedSharding(mesh, PartitionSpec(*spec))
    return None


def place(tree: Tree, sharding: NamedSharding, batch_axes: int) -> Tree:
    """`tree`, whose arrays start with the batch axes, split as `sharding` says."""
    sharding = sharding.update(spec=PartitionSpec(*sharding.spec[:batch_axes]))
    move = _compat.reshard if sharding.mesh.explicit_axes else jax.lax.with_sharding_constraint
    return move(tree, sharding)


def like(tree: Tree, flags: Array) -> Tree:
    """`tree`, typed as split like `flags`, an array of the batch shape."""
    sharding = typed(flags, flags.ndim)
    return tree if sharding is None else place(tree, sharding, flags.ndim)


def on_each_device(
    function: Callable[..., Any], sharding: NamedSharding, batch_axes: int, shared: Any, by_lane: Any
) -> Any:
    """`function(shared, by_lane)` on each device's own lanes, so that nothing in it can communicate."""
    if inside := set(jax.sharding.get_abstract_mesh().manual_axes) & set(sharding.mesh.axis_names):
        raise ValueError(
            f"this batch has a sharding, but runs inside a shard_map over {inside.pop()!r}. There, make it "
            "with axis_name= and the number of one device's lanes."
        )
    is_traced = not is_concrete(shared, by_lane)
    # Outside `jit`, `shard_map` would compile each operation apart.
    return (_spread if is_traced else _compiled_spread)(shared, by_lane, function, sharding, batch_axes)


def _spread(
    shared: Any, by_lane: Any, function: Callable[..., Any], sharding: NamedSharding, batch_axes: int
) -> Any:
    spec = PartitionSpec(*sharding.spec[:batch_axes])
    leaves, structure = jax.tree.flatten(shared)

    # Constants stay constants, so that they are folded and rounded as on one device.
    def local(traced: dict[int, Any], by_lane: Any) -> Any:
        given = [traced.get(index, leaf) for index, leaf in enumerate(leaves)]
        return function(jax.tree.unflatten(structure, given), by_lane)

    # Unchecked, so that an author's loops need not know about mesh axes.
    mapped = jax.shard_map(
        local, mesh=sharding.mesh, in_specs=(PartitionSpec(), spec), out_specs=spec, check_vma=False
    )
    traced = {i: leaf for i, leaf in enumerate(leaves) if not is_concrete(leaf)}
    return mapped(traced, place(by_lane, sharding, batch_axes))


_compiled_spread = _tracing.jit(_spread, static_argnums=(2, 3, 4))


def _names(entry: Any) -> tuple[Hashable, ...]:
    return () if entry is None else entry if isinstance(entry, tuple) else (entry,)
