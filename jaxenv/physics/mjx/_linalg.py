"""MJX's linear algebra without LAPACK.

On a CPU, jaxlib splits a large batch of LAPACK calls among XLA's threads, and waits for them on one of those
threads. With as many such calls at once as there are cores, from devices or from tasks, all wait for ever.
MJX has no way to choose its routines, so they are replaced in the traced program.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.extend import core


def without_lapack(function: Callable[..., Any], *arguments: Any) -> Any:
    """`function(*arguments)`, whose Cholesky factorisations and triangular solves are loops on a CPU."""
    program, result = jax.make_jaxpr(function, return_shape=True)(*arguments)
    leaves = core.jaxpr_as_fun(_rewritten(program))(*jax.tree.leaves(arguments))
    return jax.tree.unflatten(jax.tree.structure(result), leaves)


def _rewritten(part: Any) -> Any:
    """A jaxpr, or any other parameter of an equation, with its calls replaced."""
    if isinstance(part, core.Jaxpr):
        equations = [_replaced(equation) for equation in part.eqns]
        is_same = all(new is old for new, old in zip(equations, part.eqns, strict=True))
        return part if is_same else part.replace(eqns=equations)
    if isinstance(part, core.ClosedJaxpr):
        inner = _rewritten(part.jaxpr)
        return part if inner is part.jaxpr else part.replace(jaxpr=inner)
    if type(part) is tuple:  # the branches of a `cond`
        parts = tuple(map(_rewritten, part))
        return part if all(new is old for new, old in zip(parts, part, strict=True)) else parts
    return part


def _replaced(equation: Any) -> Any:
    if loop := _LOOPS.get(equation.primitive):
        choice = functools.partial(
            jax.lax.platform_dependent,
            cpu=functools.partial(loop, **equation.params),
            default=functools.partial(equation.primitive.bind, **equation.params),
        )
        (call,) = jax.make_jaxpr(jax.jit(choice))(*(variable.aval for variable in equation.invars)).eqns
        return call.replace(invars=equation.invars, outvars=equation.outvars)
    params = {name: _rewritten(value) for name, value in equation.params.items()}
    is_same = all(params[name] is value for name, value in equation.params.items())
    return equation if is_same else equation.replace(params=params)


def _cholesky(matrix: Array) -> Array:
    """The lower factor. Its transpose is written over the matrix, since rows are quicker than columns."""
    indices = jnp.arange(len(matrix))

    def factorise_row(upper: Array, index: Array) -> tuple[Array, None]:
        rest = upper[index] - jnp.where(indices < index, upper[:, index], 0) @ upper
        row = jnp.where(indices >= index, rest / jnp.sqrt(rest[index]), 0)
        return jax.lax.dynamic_update_index_in_dim(upper, row, index, 0), None

    return jax.lax.scan(factorise_row, matrix.T, indices)[0].T


def _triangular_solve(matrix: Array, values: Array, *, lower: bool, transpose_a: bool, **form: bool) -> Array:
    """Substitution: each unknown, once found, is taken out of the other equations."""
    if not form["left_side"] or form["unit_diagonal"]:
        raise NotImplementedError(f"this version of MJX solves a triangular system of another form: {form}")
    matrix = jnp.tril(matrix) if lower else jnp.triu(matrix)
    columns, indices = matrix if transpose_a else matrix.T, jnp.arange(len(matrix))

    def substitute(rest: Array, index: Array) -> tuple[Array, None]:
        column = columns[index][:, None]
        found = (rest[index] / column[index])[None]
        return jnp.where(indices[:, None] == index, found, rest - column * found), None

    return jax.lax.scan(substitute, values, indices, reverse=lower == transpose_a)[0]


_LOOPS: dict[Any, Callable[..., Array]] = {
    jax.lax.linalg.cholesky_p: _cholesky,
    jax.lax.linalg.triangular_solve_p: _triangular_solve,
}
