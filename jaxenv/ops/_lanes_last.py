"""Array code for a batch whose lanes lie on the last axis, where a CPU vectorises over them."""

import functools
import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

import jax
import jax.numpy as jnp
from jax import Array

from jaxenv._util import _axes, _trees
from jaxenv._util._strictness import lenient
from jaxenv.ops._fusion import compiled_apart
from jaxenv.ops._sparse import across_lanes

_Function = TypeVar("_Function", bound=Callable[..., Any])


def lanes_last(function: _Function) -> _Function:
    """A function of one lane, from a `function` whose arguments and results all end in an axis of lanes.

    `vmap` puts the lanes first, so the innermost loop runs over a handful of agents and is not vectorised.
    Here it runs over the lanes. `function` must keep the lanes apart, and may close over no traced value. It
    can be a method, whose traced parameters then have that axis too. A result's last axis may be of length 1.
    """

    @lenient
    def of_lanes(*arguments: Any) -> Any:
        lanes = len(jax.tree.leaves(arguments)[0])

        def last(leaf: Array) -> Array:  # as a matrix, or XLA copies it twice
            return leaf.reshape(lanes, math.prod(leaf.shape[1:])).T.reshape(*leaf.shape[1:], lanes)

        def first(leaf: Array) -> Array:
            shape = leaf.shape[:-1]
            return (
                jnp.broadcast_to(leaf, (*shape, lanes))
                .reshape(math.prod(shape), lanes)
                .T.reshape(lanes, *shape)
            )

        def typed_alike(*arguments: Any) -> Any:
            return _axes.vary(jax.tree.map(jnp.asarray, function(*arguments)), arguments)

        arguments = _axes.vary(jax.tree.map(last, arguments))
        return jax.tree.map(first, compiled_apart(typed_alike)(*arguments))

    def of_one(*arguments: Any) -> Any:
        results = of_lanes(*jax.tree.map(lambda leaf: leaf[None], arguments))
        return jax.tree.map(lambda leaf: leaf[0], results)

    # Derivatives cannot be run backwards through `across_lanes`.
    differentiable = jax.custom_jvp(across_lanes(of_lanes))
    differentiable.defjvp(lenient(lambda primals, tangents: jax.jvp(of_one, primals, tangents)))

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        return differentiable(*_trees.strengthen(arguments, "arguments"))

    return cast(_Function, call)
