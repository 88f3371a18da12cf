"""Work that a batch does only in the lanes that need it."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.extend.core import ClosedJaxpr, jaxpr_as_fun

from jaxenv._util import _axes, _compat, _trees
from jaxenv._util._strictness import lenient

_ROUNDS_FOR_ALL = 64

Leaves = list[Array]


@jax.custom_batching.custom_vmap
def in_any_lane(flag: Array) -> Array:
    """`flag`; under `vmap`, whether any lane's is true. For a loop that leaves a finished lane as it is.

    A loop whose condition differs by lane selects its whole carry in each round, and `checkify` refuses it.
    """
    return flag


in_any_lane.def_vmap(lambda _size, _in_batched, flags: (in_any_lane(flags.any()), False))


def select_computed(mask: Array, compute: Callable[[], Any], others: Any, fewest: int = 8) -> Any:
    """`select(mask, compute(), others)`. Under `vmap` on CPU, `compute` runs only where `mask` is true.

    It serves those lanes in rounds of at least `fewest`, which by default fill a vector register.
    """
    # Traced here, since `custom_vmap` must be handed all that differs by lane, closed over or not.
    traced = jax.make_jaxpr(lambda: jax.tree.map(_widened, compute(), others))()
    program = _compat.without_consts(traced)  # tracers among them would leak

    def computed(inputs: Leaves) -> Leaves:
        return list(map(jnp.asarray, jaxpr_as_fun(ClosedJaxpr(program, inputs))()))

    def everywhere(mask: Array, inputs: Leaves, others: Leaves) -> Leaves:
        return _trees.select(mask, computed(inputs), others)

    @lenient
    def in_lanes(count: int, by_lane: list[Any], mask: Array, inputs: Leaves, others: Leaves) -> Any:
        axes = jax.tree.map(lambda differs: 0 if differs else None, tuple(by_lane))
        size = max(fewest, count // _ROUNDS_FOR_ALL)
        if by_lane[0] and count > size and _is_on_one_cpu(mask):
            spread = jax.vmap(lambda leaves: leaves, (axes[2],), axis_size=count)(others)
            leaves = _in_rounds(
                jax.vmap(computed, axes[1:2], axis_size=size), size, mask, inputs, by_lane[1], spread
            )
        else:
            leaves = jax.vmap(everywhere, axes)(mask, inputs, others)
        return leaves, [True] * len(leaves)

    where_needed = jax.custom_batching.custom_vmap(everywhere)
    where_needed.def_vmap(in_lanes)
    # A loop of unknown length cannot be run backwards, so derivatives come from the plain form.
    differentiable = jax.custom_jvp(lambda *arguments: where_needed(*arguments))
    differentiable.defjvp(lambda primals, tangents: jax.jvp(everywhere, primals, tangents))
    leaves, structure = jax.tree.flatten(others)
    leaves = list(map(_widened, leaves, traced.out_avals))
    results = differentiable(jnp.asarray(mask, bool), list(map(jnp.asarray, traced.consts)), leaves)
    return jax.tree.unflatten(structure, results)


def _widened(value: Any, other: Any) -> Array:
    """`value` in the dtype and shape that `where` would give it. A scatter would keep those of its target."""
    value, kind = jnp.asarray(value), jnp.result_type(value, other)
    value = value if (value.dtype, value.weak_type) == (kind, False) else value.astype(kind)
    shape = jnp.broadcast_shapes(value.shape, getattr(other, "shape", ()))
    return value if value.shape == shape else jnp.broadcast_to(value, shape)


def _in_rounds(
    compute: Callable[[Leaves], Leaves],
    size: int,
    mask: Array,
    inputs: Leaves,
    by_lane: list[bool],
    others: Leaves,
) -> Leaves:
    def serve(carry: tuple[Array, Leaves]) -> tuple[Array, Leaves]:
        waiting, leaves = carry
        is_waiting, lanes = jax.lax.top_k(waiting, size)
        fresh = compute([x[lanes] if differs else x for x, differs in zip(inputs, by_lane, strict=True)])
        # The lanes that only fill up the round are sent past the end, where they are dropped.
        places = jnp.where(is_waiting > 0, lanes, len(mask))
        leaves = [leaf.at[places].set(new, mode="drop") for leaf, new in zip(leaves, fresh, strict=True)]
        return waiting.at[lanes].set(0), leaves

    start = _axes.vary((mask.astype(jnp.float32), others), inputs)  # top_k is fastest on floats
    return jax.lax.while_loop(lambda carry: in_any_lane(carry[0].max() > 0), serve, start)[1]


def _is_on_one_cpu(mask: Array) -> bool:
    # An accelerator has room for all lanes at once, and waits for the host on each round of a loop.
    return jax.default_backend() == "cpu" and not any(jax.typeof(mask).sharding.spec)


def across_lanes(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function of one lane, from a `function` of arrays with one leading axis of lanes.

    However many `vmap`s there are around it, `function` sees all their lanes along that axis.
    """
    of_lanes = jax.custom_batching.custom_vmap(function)

    @of_lanes.def_vmap
    @lenient
    def merged(size: int, batched: Any, *arguments: Any) -> Any:
        def merge(leaf: Array, is_batched: bool) -> Array:
            leaf = leaf if is_batched else jnp.broadcast_to(leaf, (size, *leaf.shape))
            return jax.lax.collapse(leaf, 0, 2)

        results = of_lanes(*jax.tree.map(merge, list(arguments), list(batched)))
        results = jax.tree.map(lambda leaf: leaf.reshape(size, -1, *leaf.shape[1:]), results)
        return results, jax.tree.map(lambda _: True, results)

    @functools.wraps(function)
    def of_one(*arguments: Any) -> Any:
        results = of_lanes(*jax.tree.map(lambda leaf: jnp.expand_dims(leaf, 0), arguments))
        return jax.tree.map(lambda leaf: leaf[0], results)

    return of_one
