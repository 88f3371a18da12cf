"""Knowing a traced program again: equal signatures compute the same thing.

Where a part cannot be compared, the signature equals no other, which costs a compilation and never a result.
"""

import hashlib
import weakref
from collections.abc import Hashable, Mapping
from typing import Any, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend import core

from jaxenv._util._trees import is_typed_key

# The other parameters of these are Python functions that say how to transform what `call_jaxpr` computes.
_WITH_RULES = {"custom_jvp_call": "call_jaxpr", "custom_vjp_call": "call_jaxpr", "custom_vmap_call": "call"}
_TreeDef: Any = type(jax.tree.structure(0))
# The jaxprs of jitted functions come up again and again, and JAX's arrays can be large. Neither changes.
_known: dict[int, Hashable] = {}


class Signature:
    """A jaxpr without the names of its variables, or the values of its outermost constants."""

    def __init__(self, jaxpr: core.Jaxpr) -> None:
        numbers: dict[Any, int] = {}

        def defined(variables: Any) -> Hashable:
            numbers.update({variable: len(numbers) + at for at, variable in enumerate(variables)})
            return tuple(variable.aval for variable in variables)

        def used(atoms: Any) -> Hashable:
            return tuple(
                (atom.aval, of_value(atom.val)) if isinstance(atom, core.Literal) else numbers[atom]
                for atom in atoms
            )

        parts: list[Hashable] = [defined(jaxpr.constvars), defined(jaxpr.invars)]
        self.has_rules = False
        for equation in jaxpr.eqns:
            params = _params(equation)
            self.has_rules |= equation.primitive.name in _WITH_RULES or _has_rules(params)
            parts.append((equation.primitive, used(equation.invars), params, defined(equation.outvars)))
        self._parts = (*parts, used(jaxpr.outvars))
        self._hash = hash(self._parts)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Signature) and self._hash == other._hash and self._parts == other._parts

    def __hash__(self) -> int:
        return self._hash


def of_value(value: Any) -> Hashable:
    """The signature of a constant, of an equation's parameter, or of a jaxpr with its constants."""
    if isinstance(value, core.ClosedJaxpr):  # in newer JAX, every jaxpr is, and is its own `jaxpr`
        return _remembered(value.jaxpr), *map(of_value, value.consts)
    if isinstance(value, jax.core.Tracer):
        return object()
    if isinstance(value, (core.Jaxpr, jax.Array)):
        return _remembered(value)
    if isinstance(value, (tuple, list)):
        return type(value), *map(of_value, value)
    if isinstance(value, Mapping):
        return type(value), *((name, of_value(part)) for name, part in value.items())
    if isinstance(value, (float, complex)) or (hasattr(value, "__array__") and not isinstance(value, type)):
        return _of_array(value)
    try:
        hash(value)
    except TypeError:
        return object()
    return cast(Hashable, (type(value), value))


def _remembered(value: Any) -> Hashable:
    if id(value) not in _known:
        _known[id(value)] = _of_jax(value)
        weakref.finalize(value, _known.pop, id(value), None)
    return _known[id(value)]


def _of_jax(value: Any) -> Hashable:
    if isinstance(value, core.Jaxpr):
        return Signature(value)
    if not value.is_fully_addressable:
        return object()
    with jax.ensure_compile_time_eval():
        return value.dtype, _of_array(jax.random.key_data(value) if is_typed_key(value) else value)


def _of_array(value: Any) -> Hashable:
    array = np.asarray(value)
    data = array.tobytes()
    return array.dtype, array.shape, data if len(data) <= 64 else hashlib.blake2b(data).digest()


def _params(equation: core.JaxprEqn) -> Hashable:
    name, params = equation.primitive.name, equation.params
    if name in _WITH_RULES:
        return of_value(params[_WITH_RULES[name]])
    if name == "check":  # its tree holds a traceback, which is new every time
        return params["debug"], *_messages(params["err_tree"])
    return tuple((key, of_value(value)) for key, value in params.items())


def _messages(tree: Any) -> list[str]:
    """The words of the errors in a tree of `checkify`'s."""
    data = (tree.node_data() or (None, None))[1]
    parts = jax.tree.leaves(data, is_leaf=lambda part: isinstance(part, _TreeDef))
    inner = [*tree.children(), *(part for part in parts if isinstance(part, _TreeDef))]
    return [part for part in parts if isinstance(part, str)] + [m for part in inner for m in _messages(part)]


def _has_rules(signature: Hashable) -> bool:
    if isinstance(signature, tuple):
        return any(map(_has_rules, signature))
    return isinstance(signature, Signature) and signature.has_rules


def of_gradient(traced: core.ClosedJaxpr) -> Hashable:
    """What custom rules for derivatives compute, which the signature of `traced` itself leaves out."""

    def pulled_back(consts: list[Any], inputs: list[Any]) -> Any:
        def floats(consts: list[Any], inputs: list[Any]) -> list[Any]:
            results = jax.core.eval_jaxpr(traced.jaxpr, consts, *inputs)
            return [result for result in results if jnp.issubdtype(jax.typeof(result).dtype, jnp.floating)]

        results, pull_back = jax.vjp(floats, consts, inputs)
        return pull_back(results)

    types = [jax.ShapeDtypeStruct(aval.shape, aval.dtype) for aval in traced.in_avals]
    try:
        return of_value(jax.make_jaxpr(pulled_back)(traced.consts, types))
    except (TypeError, ValueError, NotImplementedError):  # as for a `while_loop`
        return object()
