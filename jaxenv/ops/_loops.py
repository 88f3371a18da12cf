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
from jax.extend.core import Jaxpr, Literal, Primitive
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
        arguments = _trees.strengthen(arguments, "arguments")
        for name, leaf in _trees.leaves_with_names(arguments, "arguments"):
            if leaf.shape:
                raise ValueError(f"in_one_loop takes scalars, but {name} has shape {leaf.shape}")
        leaves, structure = jax.tree.flatten(arguments)
        kinds = [leaf.dtype for leaf in leaves]
        traced = traced_once.trace(*structure.unflatten([kind.type(0) for kind in kinds]))
        program = traced.jaxpr.jaxpr
        if any(each.aval.shape for each in _values_in(program)):
            raise ValueError(f"in_one_loop takes scalar code, but {function.__name__} computes on arrays")
        reads, unchanged = _traffic(program)
        writes = [place for place in range(len(program.outvars)) if place not in unchanged]

        def of_scalars(inputs: Sequence[Array]) -> list[Array]:
            given = dict(zip(reads, inputs, strict=True))
            every = [given.get(place, kind.type(0)) for place, kind in enumerate(kinds)]
            results = jax.tree.leaves(traced_once(*structure.unflatten(every)))
            return [results[place] for place in writes]

        dtypes = tuple(program.outvars[place].aval.dtype for place in writes)
        computed = _differentiable(of_scalars, dtypes, [leaves[place] for place in reads])
        results = dict(zip(writes, computed, strict=True)) | {at: leaves[of] for at, of in unchanged.items()}
        return jax.tree.structure(traced.out_info).unflatten(results[at] for at in sorted(results))

    return cast(_Function, looped)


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


def _values_in(program: Jaxpr) -> list[Any]:
    return [*program.constvars, *(value for step in program.eqns for value in step.outvars)]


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


def _differentiable(function: _OfScalars, dtypes: tuple[Any, ...], inputs: list[Array]) -> list[Array]:
    if not inputs or not dtypes:
        return function(inputs)
    run = jax.custom_jvp(lambda inputs: _run.bind(*_axes.vary(inputs), function=function, dtypes=dtypes))
    run.defjvp(lenient(lambda primals, tangents: jax.jvp(function, primals, tangents)))
    return run(inputs)


def _typed(function: _OfScalars, dtypes: Sequence[Any]) -> _OfScalars:
    # It is traced again when it is lowered, and by then x64 may be otherwise.
    return lambda inputs: list(map(jax.lax.convert_element_type, function(inputs), dtypes))


@lenient
def _elementwise(*inputs: Array, function: _OfScalars, dtypes: tuple[Any, ...]) -> list[Array]:
    return _trees.over_axes(_typed(function, dtypes), inputs[0].ndim)(inputs)


@lenient
def _in_a_kernel(most: float, *inputs: Array, function: _OfScalars, dtypes: tuple[Any, ...]) -> list[Array]:
    if max(len(inputs), len(dtypes)) > most:
        return _elementwise(*inputs, function=function, dtypes=dtypes)
    results = over_lanes(_typed(function, dtypes), [x.ravel() for x in inputs], dtypes, inputs[0].size)
    return [result.reshape(inputs[0].shape) for result in results]


def _types(*inputs: Any, dtypes: tuple[Any, ...], **_: Any) -> list[Any]:
    return [inputs[0].update(dtype=dtype, weak_type=False) for dtype in dtypes]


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
