"""Scalar code with many results, as one loop over the lanes.

XLA on a CPU makes a loop for each output of elementwise code, and repeats in it all that leads there. With
hundreds of outputs that share their work, that takes minutes to compile and is slow to run. But the function
of a `reduce_window` may have many results, and XLA compiles it as written. Over a window of one element it is
a loop over the lanes, which is vectorised, and keeps what it shares in registers.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.extend.core import Jaxpr, Literal, Primitive, jaxpr_as_fun
from jax.interpreters import batching, mlir

from jaxenv._util import _axes, _trees
from jaxenv._util._strictness import lenient

_Function = TypeVar("_Function", bound=Callable[..., Any])
_OfScalars = Callable[[Sequence[Array]], list[Array]]

_MOST_ON_A_GPU = 192  # a kernel's pointers to its operands and results must fit in 4 KB


def in_one_loop(function: _Function) -> _Function:
    """`function`, whose arguments and results are trees of scalars, as one loop over the lanes of a `vmap`.

    It is for rules with many branches and results, which XLA would otherwise work out again for each result.
    `function` may use only arithmetic, comparisons and `jnp.where`, and may close over no traced value. What
    it does not read, or hands back unchanged, costs nothing. Keep what it reads below a hundred numbers.
    """
    traced_once = jax.jit(function)

    @lenient
    @functools.wraps(function)
    def looped(*arguments: Any) -> Any:
        leaves, structure = jax.tree.flatten(_trees.strengthen(arguments, "arguments"))
        if shapes := [leaf.shape for leaf in leaves if leaf.shape]:
            raise ValueError(
                f"in_one_loop takes scalars, but {function.__name__} was given shape {shapes[0]}"
            )
        code = _Code(traced_once, structure, [leaf.dtype for leaf in leaves])
        computed = _differentiable(code, [leaves[place] for place in code.reads])
        results = dict(zip(code.writes, computed, strict=True))
        results |= {place: leaves[source] for place, source in code.unchanged.items()}
        return jax.tree.unflatten(code.result_structure, [results[place] for place in sorted(results)])

    return cast(_Function, looped)


class _Code:
    """A function, traced for arguments of one structure, and cut down to what it reads and writes."""

    def __init__(self, function: Any, structure: Any, kinds: list[Any]) -> None:
        self._function = lambda *leaves: function(*structure.unflatten(leaves))
        self._zeros = [kind.type(0) for kind in kinds]
        traced = function.trace(*structure.unflatten(self._zeros))
        self._traced, program = traced.jaxpr, traced.jaxpr.jaxpr
        is_closed = len(program.invars) == len(kinds) and not program.constvars
        if not is_closed or any(value.aval.shape for step in program.eqns for value in step.outvars):
            raise ValueError(
                f"in_one_loop takes scalar code, but {function.__name__} uses or closes over arrays"
            )
        self.result_structure = jax.tree.structure(traced.out_info)
        self.reads, self.unchanged = _traffic(program)
        self.writes = [place for place in range(len(program.outvars)) if place not in self.unchanged]
        self.dtypes = [program.outvars[place].aval.dtype for place in self.writes]

    def as_traced(self, inputs: Sequence[Array]) -> list[Array]:
        return self._through(jaxpr_as_fun(self._traced), inputs)

    def afresh(self, inputs: Sequence[Array]) -> list[Array]:
        """For inputs that differ in type from plain scalars, as those in a `shard_map` do."""
        return self._through(self._function, inputs)

    def _through(self, function: Callable[..., Any], inputs: Sequence[Array]) -> list[Array]:
        given = dict(zip(self.reads, inputs, strict=True))
        results = jax.tree.leaves(
            function(*(given.get(place, zero) for place, zero in enumerate(self._zeros)))
        )
        return list(map(jax.lax.convert_element_type, [results[place] for place in self.writes], self.dtypes))


def over_lanes(function: _OfScalars, inputs: list[Array], dtypes: Sequence[Any], size: int) -> list[Array]:
    """Results of these `dtypes`, from a `function` of one element of each of the `inputs`, which are 1-D."""
    # A reduction has a result of the same type for each operand. Spare ones of either fill the gaps.
    operands, free, places = list(inputs), list(range(len(inputs))), []
    for dtype in dtypes:
        place = next((place for place in free if operands[place].dtype == dtype), len(operands))
        if place in free:
            free.remove(place)
        else:
            operands.append(next((x for x in inputs if x.dtype == dtype), jnp.zeros(size, dtype)))
        places.append(place)
    # XLA takes a reduction of one operand for a sum or the like.
    operands += operands[:1] * (len(operands) == 1)

    def of_one_lane(starts: list[Array], elements: list[Array]) -> list[Array]:
        results = dict(zip(places, function(elements[: len(inputs)]), strict=True))
        return [results.get(place, start) for place, start in enumerate(starts)]

    starts = [operand.dtype.type(0) for operand in operands]
    results = jax.lax.reduce_window(operands, starts, of_one_lane, (1,), (1,), "VALID")
    return [results[place] for place in places]


def _traffic(program: Jaxpr) -> tuple[list[int], dict[int, int]]:
    """The inputs that are read, and for each output that is an input as it came, that input."""
    inputs = {value: place for place, value in enumerate(program.invars)}
    outputs = {at: value for at, value in enumerate(program.outvars) if not isinstance(value, Literal)}
    needed = {value for value in outputs.values() if value not in inputs}
    for step in reversed(program.eqns):
        if needed.intersection(step.outvars):
            needed.update(value for value in step.invars if not isinstance(value, Literal))
    reads = [place for value, place in inputs.items() if value in needed]
    return reads, {at: inputs[value] for at, value in outputs.items() if value in inputs}


def _differentiable(code: _Code, inputs: list[Array]) -> list[Array]:
    if not inputs or not code.writes:
        return code.afresh(inputs)
    run = jax.custom_jvp(lambda inputs: _run.bind(*_axes.vary(inputs), code=code))
    run.defjvp(lenient(lambda primals, tangents: jax.jvp(code.afresh, primals, tangents)))
    return run(inputs)


@lenient
def _elementwise(*inputs: Array, code: _Code) -> list[Array]:
    return _trees.over_axes(code.afresh, inputs[0].ndim)(inputs)


@lenient
def _in_a_kernel(most: float, *inputs: Array, code: _Code) -> list[Array]:
    if max(len(inputs), len(code.writes)) > most:
        return _elementwise(*inputs, code=code)
    results = over_lanes(code.as_traced, [each.ravel() for each in inputs], code.dtypes, inputs[0].size)
    return [result.reshape(inputs[0].shape) for result in results]


def _types(*inputs: Any, code: _Code) -> list[Any]:
    return [inputs[0].update(dtype=dtype, weak_type=False) for dtype in code.dtypes]


def batched(primitive: Primitive, inputs: Sequence[Array], axes: Sequence[Any], **params: Any) -> Any:
    """The rule of `vmap` for an elementwise `primitive` with many results."""
    size = next(array.shape[axis] for array, axis in zip(inputs, axes, strict=True) if axis is not None)
    spread = [
        jnp.broadcast_to(array, (size, *array.shape)) if axis is None else jnp.moveaxis(array, axis, 0)
        for array, axis in zip(inputs, axes, strict=True)
    ]
    results = primitive.bind(*spread, **params)
    return results, [0] * len(results)


_run = Primitive("in_one_loop")
_run.multiple_results = True
_run.def_impl(_elementwise)
_run.def_abstract_eval(_types)
mlir.register_lowering(_run, mlir.lower_fun(_elementwise, multiple_results=True))
for _platform, _most in (("cpu", np.inf), ("cuda", _MOST_ON_A_GPU)):
    _lowering = mlir.lower_fun(functools.partial(_in_a_kernel, _most), multiple_results=True)
    mlir.register_lowering(_run, _lowering, platform=_platform)
batching.primitive_batchers[_run] = functools.partial(batched, _run)
