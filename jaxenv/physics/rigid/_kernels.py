"""Computing `Scalar`s in all lanes, in a few large kernels. `ops/_loops.py` says how, and why."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from jaxenv._util import _axes
from jaxenv.ops import _loops, computed_once
from jaxenv.physics.rigid import _programs
from jaxenv.physics.rigid._programs import OPERATIONS, Kernel, Program
from jaxenv.physics.rigid._scalars import Scalar, given

_Tree = TypeVar("_Tree")

# A kernel's most operands, and steps. LLVM stops vectorising at about 110, and is slow to compile a very long
# loop. On a GPU each kernel is a launch, whose pointers to operands and results must fit in 4 KB.
_SIZES = {"cpu": (96, 2500), "cuda": (192, 6000)}


def evaluate(tree: Any, like: Array) -> Any:
    """`tree`, with an array shaped `like` for each number. A vector becomes one array, its own axes first."""

    def as_array(number: Any) -> Array:
        if isinstance(number, np.ndarray):
            rows = [as_array(row) for row in number]
            return jnp.stack(rows) if rows else jnp.zeros(number.shape + like.shape, like.dtype)
        if not isinstance(number, Scalar):
            return jnp.full(like.shape, number, like.dtype)
        return jnp.broadcast_to(number.operands[0], like.shape)

    return jax.tree.map(as_array, _computed(tree, _scalars_in(tree), like, signed_results=False))


def stored(tree: _Tree, like: Array, needed_by: Callable[[_Tree], Any] | None = None) -> _Tree:
    """`tree`, with its scalars computed here, and only read by the loop or the code that follows.

    Any that the result of `needed_by` does not depend on are left as they are.
    """
    scalars = _scalars_in(tree)
    if needed_by is not None:
        needed = {scalar.serial for scalar in _programs.ancestry(_scalars_in(needed_by(tree)), scalars)}
        scalars = [scalar for scalar in scalars if scalar.serial in needed]
    return _computed(tree, scalars, like, signed_results=True)


def _computed(tree: _Tree, scalars: list[Scalar], like: Array, signed_results: bool) -> _Tree:
    steps, arrays, results = _programs.listed(scalars, signed_results)
    if outputs := sorted({index for index, _ in results} - set(arrays)):
        inputs = _axes.vary([jnp.broadcast_to(array, like.shape) for array in arrays.values()])
        program = Program(steps, list(arrays), outputs)
        arrays |= zip(outputs, _run.bind(*inputs, program=program, dtype=like.dtype), strict=True)
    fresh = {
        scalar.serial: -given(arrays[index]) if minus else given(arrays[index])
        for scalar, (index, minus) in zip(scalars, results, strict=True)
    }

    return _map(lambda scalar: fresh.get(scalar.serial, scalar), tree)


def unstacked(array: Array) -> list[Array]:
    """`list(array)`, for a CPU. XLA compiles a kernel for each index that it knows, but one for the rest."""
    corner = array.ravel()[:1].sum()
    index, rows = jnp.int32(corner < corner), []  # a zero that it cannot foresee
    for _ in range(len(array)):
        rows.append(jax.lax.dynamic_index_in_dim(array, index, keepdims=False, allow_negative_indices=False))
        index = computed_once(index + 1)
    return rows


def without_derivatives(tree: _Tree) -> _Tree:
    """A `stored` tree, whose stored scalars count as constants."""

    @functools.cache
    def held(scalar: Scalar) -> Scalar:
        if scalar.operation == "negate":
            return -held(scalar.operands[0])
        return given(jax.lax.stop_gradient(scalar.operands[0])) if scalar.operation == "given" else scalar

    return _map(held, tree)


def _map(function: Callable[[Scalar], Scalar], tree: _Tree) -> _Tree:
    def mapped(leaf: Any) -> Any:
        if isinstance(leaf, np.ndarray) and leaf.dtype == object:
            return np.frompyfunc(mapped, 1, 1)(leaf)
        return function(leaf) if isinstance(leaf, Scalar) else leaf

    return jax.tree.map(mapped, tree)


def _scalars_in(tree: Any) -> list[Scalar]:
    parts = (leaf.flat if isinstance(leaf, np.ndarray) else [leaf] for leaf in jax.tree.leaves(tree))
    return [number for part in parts for number in part if isinstance(number, Scalar)]


def _dtype(kind: str, floats: Any) -> np.dtype[Any]:
    return np.dtype({"f": floats, "b": bool, "u": np.uint32}[kind])


def _compute(program: Program, kernel: Kernel, dtype: Any, inputs: Sequence[Array]) -> list[Array]:
    values = dict(zip(kernel.reads, inputs, strict=True))
    shape = inputs[0].shape if inputs else ()

    def value(index: int) -> Any:
        if index in values:
            return values[index]
        constant = _dtype(program.steps[index].kind, dtype).type(program.steps[index].value)
        return jnp.full(shape, constant) if shape else constant

    for index in kernel.computes:
        step = program.steps[index]
        values[index] = OPERATIONS[step.operation].compute(*map(value, step.operands))
    return [values[index] for index in kernel.writes]


def _elementwise(*inputs: Array, program: Program, dtype: Any) -> list[Array]:
    computes = [index for index, step in enumerate(program.steps) if step.operands]
    return _compute(program, Kernel(program.inputs, computes, program.outputs), dtype, inputs)


def _in_kernels(sizes: tuple[int, int], *inputs: Array, program: Program, dtype: Any) -> list[Array]:
    values = {index: array.ravel() for index, array in zip(program.inputs, inputs, strict=True)}
    for kernel in _programs.kernels(program, *sizes):
        compute = functools.partial(_compute, program, kernel, dtype)
        dtypes = [_dtype(program.steps[index].kind, dtype) for index in kernel.writes]
        results = _loops.over_lanes(compute, [values[i] for i in kernel.reads], dtypes, inputs[0].size)
        values |= zip(kernel.writes, results, strict=True)
    return [values[index].reshape(inputs[0].shape) for index in program.outputs]


def _types(*inputs: Any, program: Program, dtype: Any) -> list[Any]:
    kinds = (_dtype(program.steps[index].kind, dtype) for index in program.outputs)
    return [inputs[0].update(dtype=kind, weak_type=False) for kind in kinds]


def _as_numbers(tangents: Sequence[Any]) -> list[Any]:
    return [0.0 if isinstance(tangent, ad.Zero) else given(tangent) for tangent in tangents]


def _jvp(inputs: Sequence[Array], tangents: Sequence[Any], *, program: Program, dtype: Any) -> Any:
    results = _run.bind(*inputs, program=program, dtype=dtype)
    pushed = _programs.pushed_forward(program, list(map(given, inputs)), _as_numbers(tangents))
    like = jnp.zeros(inputs[0].shape, dtype)
    arrays = evaluate([number if isinstance(number, Scalar) else None for number in pushed], like)
    return results, [
        ad.Zero(jax.typeof(result).to_tangent_aval()) if array is None else array
        for result, array in zip(results, arrays, strict=True)
    ]


def _transpose(cotangents: Sequence[Any], *inputs: Any, program: Program, dtype: Any) -> Any:
    # The program is linear in the inputs that are unknown, so its derivative does not depend on them.
    is_linear = list(map(ad.is_undefined_primal, inputs))
    like = jnp.zeros(inputs[is_linear.index(True)].aval.shape, dtype)
    known = [given(like if linear else array) for array, linear in zip(inputs, is_linear, strict=True)]
    pulled = _programs.pulled_back(program, known, _as_numbers(cotangents))
    wanted = zip(pulled, is_linear, strict=True)
    return evaluate([x if linear and isinstance(x, Scalar) else None for x, linear in wanted], like)


# As a primitive, a program is traced at the cost of one operation, and its derivatives are kernels too.
_run = Primitive("scalar_program")
_run.multiple_results = True
_run.def_impl(_elementwise)
_run.def_abstract_eval(_types)
mlir.register_lowering(_run, mlir.lower_fun(_elementwise, multiple_results=True))
for _platform, _sizes in _SIZES.items():
    _lowering = mlir.lower_fun(functools.partial(_in_kernels, _sizes), multiple_results=True)
    mlir.register_lowering(_run, _lowering, platform=_platform)
batching.primitive_batchers[_run] = functools.partial(_loops.batched, _run)
ad.primitive_jvps[_run] = _jvp
ad.primitive_transposes[_run] = _transpose
