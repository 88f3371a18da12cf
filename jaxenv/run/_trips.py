"""Counting the trips of a function's `while_loop`s, in each lane and in the slowest."""

from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.extend import core, source_info_util

from jaxenv._util import _compat, _trees

LANES = "profiled lanes"  # the name of the `vmap`'s axis

# These only call a jaxpr. A `custom_vmap` is not among them: a batch runs its rule, whose loops are unseen.
_CALLS = ("jit", "pjit", "closed_call", "custom_jvp_call", "custom_vjp_call", "checkpoint", "remat2")
_CONTROL = ("while", "scan", "cond")
_UNKNOWN = "an unknown line"

Values = list[Any]
# By a loop's place, float32 (3,): the times that it ran, this lane's trips, and the slowest lane's.
Tallies = dict[str, Array]


def places(function: Callable[..., Any], *arguments: Any) -> list[str]:
    """Where each `while_loop` of `function` is written, as "file:line:column (function)"."""
    return list(dict.fromkeys(_places(jax.make_jaxpr(function)(*arguments), _UNKNOWN)))


def counted(function: Callable[..., Any], limits: dict[str, Array], *arguments: Any) -> tuple[Any, Tallies]:
    """`function(*arguments)` in one of `LANES`, with each loop cut off at the limit of its place."""
    traced, shapes = jax.make_jaxpr(function, return_shape=True)(*arguments)
    tallies = {place: jnp.zeros(3, jnp.float32) for place in limits}
    results, tallies = _Counter(limits, _UNKNOWN).run(traced, jax.tree.leaves(arguments), tallies)
    return jax.tree.unflatten(jax.tree.structure(shapes), results), tallies


def _places(program: Any, caller: str) -> Iterator[str]:
    for equation in getattr(program, "jaxpr", program).eqns:
        yield from _places_in(equation, _place(equation, caller))


def _places_in(equation: core.JaxprEqn, place: str) -> Iterator[str]:
    if equation.primitive.name == "while":
        yield place
    if equation.primitive.name in _CALLS + _CONTROL:
        for program in _programs(equation):
            yield from _places(program, place)


def _place(equation: core.JaxprEqn, caller: str) -> str:
    """A loop inside one of JAX's own functions, such as `random.binomial`, has only its caller's place."""
    return source_info_util.summarize(equation.source_info) or caller


def _programs(equation: core.JaxprEqn) -> list[Any]:
    parts = [part for name, part in equation.params.items() if name != "branches"]
    parts += equation.params.get("branches", ())
    return [part for part in parts if isinstance(part, (core.Jaxpr, core.ClosedJaxpr))]


class _Counter:
    """Runs a jaxpr as it is, but for the equations that lead to a loop, which carry the tallies too."""

    def __init__(self, limits: dict[str, Array], place: str) -> None:
        self._limits, self._place = limits, place

    def run(
        self, program: Any, arguments: Values, tallies: Tallies, is_condition: bool = False
    ) -> tuple[Values, Tallies]:
        jaxpr = getattr(program, "jaxpr", program)
        given = [*getattr(program, "consts", ()), *arguments]
        known = dict(zip([*jaxpr.constvars, *jaxpr.invars], given, strict=True))

        def read(variables: Any) -> Values:
            return [each.val if isinstance(each, core.Literal) else known[each] for each in variables]

        for equation in jaxpr.eqns:
            name, values = equation.primitive.name, read(equation.invars)
            inner = _Counter(self._limits, _place(equation, self._place))
            has_loop = any(_places_in(equation, inner._place))
            # In a condition it is `in_any_lane`, which would hide how few trips this lane needs.
            if (has_loop and name in _CALLS) or (is_condition and name == "custom_vmap_call"):
                results, tallies = inner.run(_programs(equation)[0], values, tallies, is_condition)
            elif has_loop:
                rule = {"while": inner._while, "scan": inner._scan, "cond": inner._cond}[name]
                results, tallies = rule(equation, values, tallies)
            else:
                results = _compat.bind(equation, values)
            known.update(zip(equation.outvars, results, strict=True))
        return read(jaxpr.outvars), tallies

    def _while(self, equation: core.JaxprEqn, values: Values, tallies: Tallies) -> tuple[Values, Tallies]:
        params, place = equation.params, self._place
        first, second = params["cond_nconsts"], params["cond_nconsts"] + params["body_nconsts"]

        def goes_on(carry: Values) -> Array:  # an array, if the loop is under a `vmap` within the lane
            return jnp.asarray(self.run(params["cond_jaxpr"], values[:first] + carry, tallies, True)[0][0])

        def trip(now: tuple[Values, Tallies, Array]) -> tuple[Values, Tallies, Array]:
            carry, tallies = self.run(params["body_jaxpr"], values[first:second] + now[0], now[1])
            if params["cond_jaxpr"].out_avals[0].ndim:
                carry = _trees.select(goes_on(now[0]), carry, now[0])
            return carry, tallies, now[2] + 1

        results, after, trips = jax.lax.while_loop(
            lambda now: goes_on(now[0]).any() & (now[2] < self._limits[place]),
            trip,
            (values[second:], tallies, jnp.int32(0)),
        )
        tally = jnp.stack([jnp.int32(1), trips, jax.lax.pmax(trips, LANES)]).astype(jnp.float32)
        return results, after | {place: after[place] + tally}

    def _scan(self, equation: core.JaxprEqn, values: Values, tallies: Tallies) -> tuple[Values, Tallies]:
        params = equation.params

        def without_time(outside: Any, inside: Any) -> int:
            return sum(each.aval.ndim == aval.ndim for each, aval in zip(outside, inside, strict=True))

        # The arguments are constants, the carry and slices; the results are the carry and stacks.
        carried = without_time(equation.outvars, params["jaxpr"].out_avals)
        whole = without_time(equation.invars, params["jaxpr"].in_avals)

        def step(now: tuple[Values, Tallies], slices: Values) -> tuple[tuple[Values, Tallies], Values]:
            results, tallies = self.run(params["jaxpr"], values[: whole - carried] + now[0] + slices, now[1])
            return (results[:carried], tallies), results[carried:]

        start = values[whole - carried : whole], tallies
        options = {name: params[name] for name in ("length", "reverse", "unroll")}
        (carry, tallies), stacks = jax.lax.scan(step, start, values[whole:], **options)
        return carry + stacks, tallies

    def _cond(self, equation: core.JaxprEqn, values: Values, tallies: Tallies) -> tuple[Values, Tallies]:
        branches = [
            lambda branch=branch: self.run(branch, values[1:], tallies)
            for branch in equation.params["branches"]
        ]
        return jax.lax.switch(values[0], branches)
