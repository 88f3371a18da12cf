"""Compiled programs that are never stale.

`jit` knows a function by its identity, so it goes on with the old values after a global, a closure or an
attribute has changed. Here users' code is traced on every call, and a program is known by what was traced.
"""

import dataclasses
import enum
import functools
import itertools
import os
from collections.abc import Callable, Hashable
from pathlib import PurePath
from typing import Any, Self, TypeVar, cast

import jax
import numpy as np
from jax.extend import core

from jaxenv._util import _compat, _signatures
from jaxenv._util._strictness import is_ours
from jaxenv._util._trees import is_concrete

_Function = TypeVar("_Function", bound=Callable[..., Any])
_OUR_FOLDER = os.path.join(os.path.dirname(os.path.dirname(__file__)), "")
_CACHE_KEY = jax.make_user_context()  # part of the key of each of JAX's caches
_fresh_traces = itertools.count(1)
_MOST_FRESH_TRACES = 1000  # each leaves some 300 kB in those caches
_PLAIN = (
    type(None),
    int,
    float,
    str,
    bytes,
    enum.Enum,
    PurePath,
    np.generic,
    np.dtype,
    jax.sharding.Sharding,
)


@dataclasses.dataclass(frozen=True)
class Keyed:
    """A static value that `jit` knows by `key` alone."""

    key: Hashable
    value: Any = dataclasses.field(compare=False)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class Traced:
    """A function as it is now, for arguments of given types. The arrays that it reads are its leaves."""

    consts: list[Any]
    program: Keyed = dataclasses.field(metadata={"static": True})

    @classmethod
    def of(cls, function: Callable[..., Any], *arguments: Any, may_differentiate: bool = False) -> Self:
        traced, shapes = trace(function, *arguments)
        signature, results = _signatures.Signature(traced.jaxpr), jax.tree.structure(shapes)
        may_differentiate |= not is_concrete(traced.consts)
        rules = _signatures.of_gradient(traced) if may_differentiate and signature.has_rules else None
        jaxpr = _compat.without_consts(traced)
        return cls(list(traced.consts), Keyed((signature, rules, results), (jaxpr, results)))

    def __call__(self, *arguments: Any) -> Any:
        jaxpr, results = self.program.value
        return results.unflatten(jax.core.eval_jaxpr(jaxpr, self.consts, *jax.tree.leaves(arguments)))


def trace(function: Callable[..., Any], *arguments: Any, again: bool = False) -> tuple[core.ClosedJaxpr, Any]:
    """The jaxpr of `function` and the types of its result. With `again`, later traces will match it too."""

    def traced() -> tuple[core.ClosedJaxpr, Any]:  # a new lambda keeps JAX from using an old trace
        return jax.make_jaxpr(lambda *arguments: function(*arguments), return_shape=True)(*arguments)

    usual = traced()
    if not _has_users_body(usual[0].jaxpr):
        return usual
    with _CACHE_KEY(number := next(_fresh_traces)):
        fresh = traced()
    if number % _MOST_FRESH_TRACES == 0 or (again and _contents(usual[0]) != _contents(fresh[0])):
        jax.clear_caches()  # the only way to make JAX forget a trace
    return fresh


def _has_users_body(jaxpr: core.Jaxpr) -> bool:
    """Whether a loop, branch or checkpoint runs a user's function, whose first trace JAX keeps."""
    for equation in jaxpr.eqns:
        if equation.primitive.name in ("scan", "while", "cond", "checkpoint", "remat2", "shard_map"):
            for part in jax.tree.leaves(equation.params):
                if not isinstance(body := getattr(part, "jaxpr", part), core.Jaxpr):
                    continue
                if not (body.debug_info.func_filename or "").startswith(_OUR_FOLDER) or _has_users_body(body):
                    return True
    return False


def _contents(traced: core.ClosedJaxpr) -> Hashable:
    return _signatures.Signature(traced.jaxpr), _signatures.of_value(list(filter(is_concrete, traced.consts)))


def is_staging() -> bool:
    """Whether this call is becoming part of a larger program, as inside `jit`, `scan` or `shard_map`."""
    return not is_concrete(jax.lax.iota(np.int32, 1))


def jit(function: _Function, static_argnums: tuple[int, ...] = ()) -> _Function:
    """`jax.jit` for a method, or a `function(env, ...)`, that is never stale after a user's code changes."""
    compiled = jax.jit(function, static_argnums=static_argnums)

    @functools.wraps(function)
    def call(env: Any, *arguments: Any, **named: Any) -> Any:
        if is_sealed(env):
            return compiled(env, *arguments, **named)
        if not is_concrete(env, arguments, named) or is_staging():
            return function(env, *arguments, **named)
        given = dict(enumerate((env, *arguments)))
        dynamic = {at: value for at, value in given.items() if at not in static_argnums}, named
        traced = Traced.of(lambda dynamic, named: function(*(given | dynamic).values(), **named), *dynamic)
        return _call(traced, jax.tree.leaves(dynamic))

    return cast(_Function, call)


@jax.jit
def _call(traced: Traced, leaves: list[Any]) -> Any:
    return traced(*leaves)


def is_sealed(tree: Any) -> bool:
    """Whether a tree is of the library's classes and plain data alone, so that it runs no user's code."""
    return _is_sealed(jax.tree.structure(tree))


def _is_sealed(structure: Any) -> bool:
    kind, data = structure.node_data() or (tuple, None)
    is_known = kind in (tuple, list, dict, type(None)) or is_ours(kind)
    return is_known and is_plain(data) and all(map(_is_sealed, structure.children()))


def is_plain(value: Any) -> bool:
    """Whether a static value holds no user's code. A class of ours that may do so says `runs_users_code`."""
    if type(value) in (tuple, list):
        return all(map(is_plain, value))
    if isinstance(value, type):
        return True
    is_built_in = is_ours(type(value)) and not getattr(value, "runs_users_code", False)
    return is_built_in or isinstance(value, _PLAIN)
