"""Telling when a policy has made a choice from NaN, of which the action itself shows nothing.

`argmax` of NaN is a valid index, and a comparison with NaN is false. So beside each such result goes a
rival, which differs from it where NaN came in. An action that differs from its rival hung on NaN.
"""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.extend import core

from jaxenv._util import _compat

# These are how code asks whether a value is NaN, so their answers are sound.
_TESTS = ("eq", "ne", "is_finite", "bitcast_convert_type")
# No rival passes these, so that a network runs once.
_COSTLY = ("dot_general", "conv_general_dilated")
_Pair = tuple[Any, Any]  # a value and its rival, which is None where they cannot differ


def with_doubts(policy: Callable[..., tuple[Any, Any]], *inputs: Any) -> tuple[Any, Any, Any]:
    """The action and the rest that `policy(*inputs)` gives, and flags on the entries that hung on NaN."""
    traced, shapes = jax.make_jaxpr(lambda *inputs: policy(*inputs), return_shape=True)(*inputs)
    evaluation = _Evaluation()
    pairs = evaluation.run(traced, [(leaf, None) for leaf in jax.tree.leaves(inputs)])
    action, rest = jax.tree.unflatten(jax.tree.structure(shapes), [value for value, _ in pairs])
    doubts = [evaluation.doubt(*pair) for pair in pairs[: len(jax.tree.leaves(action))]]
    return action, rest, jax.tree.unflatten(jax.tree.structure(action), doubts)


class _Evaluation:
    def __init__(self) -> None:
        # Whether a weight is not finite. Without that, a comparison with NaN may be meant: "no value yet".
        self._has_bad_weight: Array | None = None
        self._nan_scores: list[Array] = []  # for each `argmax` or `argmin`, where it met NaN

    def run(self, traced: core.ClosedJaxpr, inputs: Sequence[_Pair]) -> list[_Pair]:
        jaxpr, weights = traced.jaxpr, [(const, None) for const in traced.consts]
        for weight in filter(_is_float, traced.consts):
            found = ~jnp.isfinite(weight).all()
            self._has_bad_weight = found if self._has_bad_weight is None else self._has_bad_weight | found
        known = dict(zip((*jaxpr.constvars, *jaxpr.invars), (*weights, *inputs), strict=True))

        def read(atom: Any) -> _Pair:
            return (atom.val, None) if isinstance(atom, core.Literal) else known[atom]

        for equation in jaxpr.eqns:
            results = self._apply(equation, list(map(read, equation.invars)))
            known.update(zip(equation.outvars, results, strict=True))
        return list(map(read, jaxpr.outvars))

    def doubt(self, value: Array, rival: Array | None) -> Array | None:
        if rival is None:
            return None
        # Two computations of the same floats may round differently, so a difference alone proves nothing.
        met_nan = jnp.bool_(False) if self._has_bad_weight is None else self._has_bad_weight
        for flags in self._nan_scores:
            lanes = int(flags.ndim > 0 and flags.shape[:1] == jnp.shape(value)[:1])  # so none communicate
            in_lane = flags.any(tuple(range(lanes, flags.ndim)))
            met_nan = met_nan | jnp.expand_dims(in_lane, tuple(range(lanes, jnp.ndim(value))))
        return met_nan & (rival != value)

    def _apply(self, equation: core.JaxprEqn, inputs: list[_Pair]) -> list[_Pair]:
        name, values = equation.primitive.name, [value for value, _ in inputs]
        floats = list(filter(_is_float, values))
        chooses = bool(floats) and name not in _TESTS and any(_is_discrete(v.aval) for v in equation.outvars)
        has_rival = any(rival is not None for _, rival in inputs)
        if name == "jit" and (chooses or has_rival):
            return self.run(equation.params["jaxpr"], inputs)
        results = _compat.bind(equation, values)
        rivals: Sequence[Any] = [None] * len(results)
        is_simple = not any(map(_is_program, jax.tree.leaves(equation.params))) and not equation.effects
        if has_rival and is_simple and name not in _COSTLY:
            rivals = _compat.bind(equation, [value if rival is None else rival for value, rival in inputs])
        if chooses:
            rivals = [
                _changed(result if rival is None else rival, flags)
                if _is_discrete(result) and (flags := self._met_nan(equation, floats, result)) is not None
                else rival
                for result, rival in zip(results, rivals, strict=True)
            ]
        return list(zip(results, rivals, strict=True))

    def _met_nan(self, equation: core.JaxprEqn, floats: list[Array], result: Array) -> Array | None:
        if equation.primitive.name in ("argmax", "argmin"):
            self._nan_scores.append(jnp.isnan(floats[0]).any(equation.params["axes"]))
            return self._nan_scores[-1]
        if self._has_bad_weight is None:
            return None
        found = jnp.bool_(False)
        for flags in map(jnp.isnan, floats):
            found = found | (flags if flags.shape == result.shape else flags.any())
        return found & self._has_bad_weight


def _changed(value: Array, flags: Array) -> Array:
    return jnp.where(flags, value ^ value.dtype.type(1), value)


def _is_program(param: Any) -> bool:
    return isinstance(param, (core.Jaxpr, core.ClosedJaxpr))


def _is_float(value: Any) -> bool:
    return hasattr(value, "dtype") and jnp.issubdtype(value.dtype, jnp.floating)


def _is_discrete(value: Any) -> bool:
    dtype = getattr(value, "dtype", float)
    return jnp.issubdtype(dtype, jnp.integer) or jnp.issubdtype(dtype, jnp.bool_)
