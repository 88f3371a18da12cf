"""Work on all the lanes of a batch together, from code that is written for one."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxenv._util._strictness import lenient

# `filled_in` serves this share of a batch at a time, but no fewer lanes than are worth starting a loop for.
_SHARE, _FEWEST = 1 / 6, 48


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
            return lax.collapse(leaf, 0, 2)

        results = of_lanes(*jax.tree.map(merge, list(arguments), list(batched)))
        results = jax.tree.map(lambda leaf: leaf.reshape(size, -1, *leaf.shape[1:]), results)
        return results, jax.tree.map(lambda _: True, results)

    @functools.wraps(function)
    def of_one(*arguments: Any) -> Any:
        results = of_lanes(*jax.tree.map(lambda leaf: jnp.expand_dims(leaf, 0), arguments))
        return jax.tree.map(lambda leaf: leaf[0], results)

    return of_one


@functools.partial(jax.jit, static_argnums=1)
def filled_in(value: Array, function: Callable[[Any], Array], argument: Any) -> Array:
    """The int32 `value`, or where that is 0, `function(argument)`, which must not be 0.

    Under `vmap` a plain `cond` would call `function` for every lane. This gathers the lanes that need it.
    """

    @across_lanes
    def fill(values: Array, arguments: Any) -> Array:
        at_a_time = min(max(int(len(values) * _SHARE), _FEWEST), len(values))

        def serve(values: Array) -> Array:
            (chosen,) = jnp.nonzero(values == 0, size=at_a_time, fill_value=len(values))
            results = jax.vmap(function)(jax.tree.map(lambda leaf: leaf[chosen], arguments))
            return values.at[chosen].set(results, mode="drop")

        return lax.while_loop(lambda values: (values == 0).any(), serve, values)

    return fill(value, argument)
