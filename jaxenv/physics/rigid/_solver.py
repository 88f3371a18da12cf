"""The constraint solver: the accelerations that minimise MuJoCo's convex, piecewise quadratic cost.

For a given set of active rows the cost is quadratic, so one Newton step finds its minimum. If just those rows
are active there, that is the optimum, exactly. Otherwise the wrong rows change sides, and the step is taken
again. This is block principal pivoting. It nearly always ends in a few passes, but can cycle. So after
`BOLD_PASSES` only the first wrong row changes sides, which for a positive definite problem must end (Murty,
"Note on a Bard-type scheme for solving the complementarity problem", 1974).

A large model's matrix is ill-conditioned, so one solution with it can be off by 1e-3 in float32. There, each
pass solves only for what the last one left, and a lane takes one more after its rows are right.
"""

import functools
import itertools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv._util import _axes
from jaxenv.ops import computed_once, in_any_lane
from jaxenv.physics.rigid import _inertia, _pairs
from jaxenv.physics.rigid._algebra import at_point, exact, point_inertia, symmetric, wrench, zeros
from jaxenv.physics.rigid._constraints import Limit, Pyramid
from jaxenv.physics.rigid._kernels import evaluate, without_derivatives
from jaxenv.physics.rigid._kinematics import Joints, joint_forces, link_motions
from jaxenv.physics.rigid._model import Model
from jaxenv.physics.rigid._pairs import Rows
from jaxenv.physics.rigid._scalars import (
    ALL_FLAGS,
    Number,
    Scalar,
    Vector,
    any_flag,
    at_least,
    first_flag,
    flag_of,
    given,
    given_vector,
    packed,
    vector,
    where,
    where_word,
    with_flag,
)

# Pairs of geoms fill the matrix in. Beyond this size it is faster to factorise as an array than by scalars.
MOST_UNROLLED_DOFS = 10
BOLD_PASSES = 10
# Rounding can make a row wrong on both sides. So each later pass forgives this many more roundings of the
# largest acceleration. A lane that is still unsettled after the last is reported, and never used.
_ROUNDINGS, _MOST_PASSES = 4, 500


class Problem(NamedTuple):
    joints: Joints
    inertias: list[Vector]  # of each link
    force: Vector  # (nv,): all but the constraints'
    limits: list[Limit]
    pyramids: list[list[Pyramid]]  # each link's contacts with planes
    has_weight: list[Scalar]  # words with a flag for each of their rows that can push


class _Search(NamedTuple):
    passes: Array  # so far, as a float in each lane
    active: list[Array]  # words with a flag for each row of the limits, and then of the pyramids
    active_pairs: Array | None  # (pairs, rows of each, lanes)
    qacc: list[Array]
    unsettled: Array  # 1 where a row is wrong, a half where only the last refinement is left, and else 0


def rows_with_weight(limits: list[Limit], pyramids: list[list[Pyramid]]) -> list[Scalar]:
    weights = [limit.weight for limit in limits]
    weights += [each.weight for each in itertools.chain(*pyramids) for _ in each.signs()]
    return packed([weight > 0 for weight in weights])


def newton_step(model: Model, problem: Problem, active: Any, of_pairs: Array | None = None) -> Vector:
    """The minimum if the rows that the words `active` flag are the active ones, besides those `of_pairs`."""
    loads, matrix, force = _with_active_rows(model, problem, active)
    if of_pairs is not None:
        dofs = _pairs.dofs_of(model)
        if _is_large(model):
            list(_inertia.add_links(model, problem.joints, loads, matrix, force))
            return _dense_step(matrix, force, dofs, of_pairs)
        added = vector(map(given_vector, of_pairs))
        matrix[np.ix_(dofs, dofs)] += added[:, :-1]
        force[dofs] += added[:, -1]
    return _inertia.accelerations(model, problem.joints, loads, matrix, force)


def _is_large(model: Model) -> bool:
    return len(_pairs.dofs_of(model)) > MOST_UNROLLED_DOFS


def _remainder(model: Model, problem: Problem, qacc: Vector) -> Problem:
    """The problem whose solution is what `qacc` lacks. Taken link by link, it loses few digits."""
    accelerations = link_motions(model, problem.joints, qacc)
    needed = [inertia @ each for inertia, each in zip(problem.inertias, accelerations, strict=False)]
    force = problem.force - joint_forces(model, problem.joints, needed) - exact(model.mj.dof_armature) * qacc
    limits = [limit._replace(reference=-limit.residuals(qacc)[0]) for limit in problem.limits]
    pyramids = [
        [each._replace(references=each.references - each.axes @ at_point(motion, each.point)) for each in own]
        for own, motion in zip(problem.pyramids, accelerations, strict=False)
    ]
    return problem._replace(force=force, limits=limits, pyramids=pyramids)


def _dense_step(matrix: Vector, force: Vector, dofs: list[int], of_pairs: Array) -> Vector:
    # With the pairs' degrees of freedom last, what they add is the end of the last columns.
    order = [dof for dof in range(len(force)) if dof not in dofs] + dofs
    system = np.column_stack([symmetric(matrix)[np.ix_(order, order)], force[order]])
    entries = evaluate([list(row[index:]) for index, row in enumerate(system)], of_pairs[0, 0])
    columns = jax.lax.platform_dependent(
        entries, cpu=lambda entries: list(map(jnp.stack, entries)), default=_stacked_at_once
    )
    for index, row in enumerate(of_pairs):
        columns[index - len(dofs)] += row[index:]
    return given_vector(_inertia.solve_dense(columns))[np.argsort(order)]


def _stacked_at_once(columns: list[list[Array]]) -> list[Array]:
    """As parts of one array, since an accelerator would launch a kernel to stack each."""
    joined = jax.lax.optimization_barrier(jnp.stack(list(itertools.chain(*columns))))
    spans = itertools.pairwise(itertools.accumulate(map(len, columns), initial=0))
    return [joined[slice(*span)] for span in spans]


def _with_active_rows(model: Model, problem: Problem, active: Any) -> tuple[_inertia.Loads, Vector, Vector]:
    """The parts of `(M + JᵀDJ) qacc = force + JᵀD aref`, over the active rows of limits and planes."""
    matrix, force = exact(np.diag(model.mj.dof_armature)), problem.force.copy()
    for row, limit in enumerate(problem.limits):
        weight = where(flag_of(active, row), limit.weight, 0.0)
        matrix = matrix + np.outer(limit.shares, limit.shares) * weight
        force = force + limit.shares * (weight * limit.sign * limit.reference)
    counts = [sum(len(pyramid.signs()) for pyramid in own) for own in problem.pyramids]
    firsts = list(itertools.accumulate(counts, initial=len(problem.limits)))

    def loads(link: int) -> tuple[Vector, Vector]:
        """A contact with the world acts as more inertia of its link, so the matrix stays that of a tree."""
        inertia, push, rows = problem.inertias[link], zeros(6), itertools.count(firsts[link])
        for pyramid in problem.pyramids[link]:
            weights = zeros(len(pyramid.axes), len(pyramid.axes))
            for tangent, sign in pyramid.signs():
                edge = exact(np.eye(len(weights))[0] + sign * np.eye(len(weights))[tangent])
                weight = where(flag_of(active, next(rows)), pyramid.weight, 0.0)
                weights = weights + np.outer(edge, edge) * (weight if sign else 2 * weight)
            along = pyramid.axes.T @ weights
            inertia = inertia + point_inertia(symmetric(along @ pyramid.axes), pyramid.point)
            push = push + wrench(along @ pyramid.references, pyramid.point)
        return inertia, push

    return loads, matrix, force


def wanted(model: Model, problem: Problem, qacc: Vector, active: Any, slack: Number) -> list[Any]:
    """Words with a flag for each row that is active at `qacc`. Within `slack` of 0, a row stays as it is."""
    words: list[Any] = [0] * len(active)
    accelerations, rows = link_motions(model, problem.joints, qacc), itertools.count()
    residuals = itertools.chain(
        (limit.residuals(qacc) for limit in problem.limits),
        (each.residuals(accelerations[link]) for link, own in enumerate(problem.pyramids) for each in own),
    )
    for residual, row in zip(itertools.chain.from_iterable(residuals), rows, strict=False):
        is_active = residual < where(flag_of(active, row), slack, -slack)
        words[row // 32] = with_flag(words[row // 32], row % 32, is_active)
    return words


def solve(
    model: Model,
    problem: Problem,
    rows: Rows | None,
    guess: list[Array],
    like: Array,
    is_differentiated: bool,
) -> tuple[Vector, list[Scalar], Number]:
    """The accelerations, the next `guess` at the active rows, and 1 if the lane was left unsettled."""
    if rows is None and not guess:
        return newton_step(model, problem, []), [], 0.0
    if is_differentiated:
        # Small changes leave the active set as it is, so the solution's derivative is its Newton step's.
        found = _search(model, without_derivatives(problem), jax.lax.stop_gradient(rows), guess, like)
        qacc = newton_step(model, problem, given_vector(found.active), _of_pairs(rows, found.active_pairs))
    else:
        found = _search(model, problem, rows, guess, like)
        qacc = given_vector(found.qacc)
    # A row that has just begun to touch is more often active than not.
    words = zip(given_vector(found.active), problem.has_weight, strict=True)
    return qacc, [active | has_weight ^ ALL_FLAGS for active, has_weight in words], given(found.unsettled)


def needs(model: Model, problem: Problem, like: Array) -> Any:
    """A dry run of one pass. It is never computed, and only shows what `solve` reads of `problem`."""
    active = [given(like)] * len(problem.has_weight)
    qacc = newton_step(model, problem, active)
    return qacc, wanted(model, problem, qacc, active, 0.0), problem.has_weight


def _search(model: Model, problem: Problem, rows: Rows | None, guess: list[Array], like: Array) -> _Search:
    nv, dofs, refines = model.mj.nv, _pairs.dofs_of(model), _is_large(model)

    def minimum(search: _Search) -> Vector:
        active = given_vector(search.active)
        if not refines:
            return newton_step(model, problem, active, _of_pairs(rows, search.active_pairs))
        # In one kernel of its own. If later ones read the carry, the loop would copy each of its arrays.
        arrays = evaluate(list(where(given(search.passes) > 0, given_vector(search.qacc), zeros(nv))), like)
        before, of_pairs = (
            given_vector(arrays),
            _of_pairs(rows, search.active_pairs, [arrays[i] for i in dofs]),
        )
        better = before + newton_step(model, _remainder(model, problem, before), active, of_pairs)
        # A lane that is done stays as it is, so that its rounding depends on no other lane.
        return where(given(search.unsettled) > 0, better, before)

    def one_pass(search: _Search) -> _Search:
        active, passes, qacc = given_vector(search.active), given(search.passes), minimum(search)
        # While a lane is bold, all its wrong rows change sides at once, and none is forgiven.
        roundings = _ROUNDINGS * float(jnp.finfo(like.dtype).eps) * at_least(passes - BOLD_PASSES, 0.0)
        slack, is_bold = functools.reduce(at_least, abs(qacc), 1.0) * roundings, passes < BOLD_PASSES
        pivoted, unsettled = _pivot(problem, active, wanted(model, problem, qacc, active, slack), is_bold)
        after = _Search(passes + 1, pivoted, None, list(qacc), unsettled)
        if rows is None:
            return _axes.vary(evaluate(after, like), like)
        after, slack, is_bold = evaluate((after, slack, is_bold), like)
        moved = [after.qacc[dof] for dof in dofs]
        start = search.active_pairs, after.unsettled
        active_pairs, unsettled = _pivot_pairs(rows, moved, slack, is_bold, start)
        if refines:
            unsettled = jnp.maximum(unsettled, jnp.floor(search.unsettled) / 2)
        return _axes.vary(after._replace(active_pairs=active_pairs, unsettled=unsettled), like)

    def goes_on(search: _Search) -> Array:
        return in_any_lane(((search.unsettled > 0) & (search.passes < _MOST_PASSES)).any())

    all_pairs = None if rows is None else jnp.ones(rows.table.shape[:2] + like.shape, bool)
    zero = jnp.zeros(like.shape, like.dtype)
    # Any accelerations do, since the first pass reads none. A constant would be copied for each.
    start = _Search(zero, guess, all_pairs, evaluate(list(problem.force + 1), like), zero + 1)
    return jax.lax.while_loop(goes_on, one_pass, _axes.vary(start, like))


def _pivot(problem: Problem, active: Any, wanted: list[Any], is_bold: Any) -> tuple[list[Any], Number]:
    """The next active rows, and 1 if any is wrong."""
    pivoted: list[Any] = []
    unsettled = 0.0
    for now, better, has_weight in zip(active, wanted, problem.has_weight, strict=True):
        wrong = (now ^ better) & has_weight
        first = where_word(unsettled > 0, 0, first_flag(wrong)) if pivoted else first_flag(wrong)
        pivoted.append(now ^ where_word(is_bold, wrong, first))
        unsettled = where(any_flag(wrong), 1.0, unsettled)
    return pivoted, unsettled


def _of_pairs(rows: Rows | None, active: Any, qacc: list[Array] | None = None) -> Array | None:
    """(dofs, dofs + 1, lanes): what the pairs' active rows add to the matrix, and last to the force.

    With `qacc`, that is the force which it leaves.
    """
    if rows is None:
        return None
    *_, columns, lanes = rows.table.shape

    def add(total: Array, cut: Any, _: Any) -> Array:
        table = cut(rows.table).reshape(-1, columns, lanes)
        weighted = jnp.where(cut(active).reshape(-1, 1, lanes), table[:, -1:], 0) * table[:, :-2]
        sides = table[:, :-1]
        if qacc is not None:
            left = table[:, -2] - sum(table[:, dof] * rate for dof, rate in enumerate(qacc))
            sides = jnp.concatenate([table[:, :-2], computed_once(left)[:, None]], 1)
        return total + _sum(weighted[:, :, None] * sides[:, None])

    return _pairs.fold(rows, add, jnp.zeros((columns - 2, columns - 1, lanes), rows.table.dtype))


def _pivot_pairs(
    rows: Rows, qacc: list[Array], slack: Array, is_bold: Array, start: Any
) -> tuple[Array, Array]:
    """From the pairs' active rows and `unsettled` for the earlier rows, the same after these rows."""

    def pivot(carry: tuple[Array, Array], cut: Any, first: Any) -> tuple[Array, Array]:
        table, active, is_wrong = cut(rows.table), cut(carry[0]), carry[1] > 0
        residuals = sum(table[:, :, dof] * rate for dof, rate in enumerate(qacc)) - table[:, :, -2]
        wrong = ((residuals < jnp.where(active, slack, -slack)) != active) & (table[:, :, -1] > 0)
        count = len(wrong) * wrong.shape[1]
        order = np.arange(count, dtype=np.int32).reshape(*wrong.shape[:2], 1)
        earliest = jnp.where(wrong, order, count).min((0, 1))
        active ^= wrong & (is_bold | (order == earliest) & ~is_wrong)
        return jax.lax.dynamic_update_slice_in_dim(carry[0], active, first, 0), jnp.where(
            earliest < count, 1, carry[1]
        )

    return _pairs.fold(rows, pivot, start)


def _sum(terms: Array) -> Array:
    """Over the first axis. A CPU does a few additions faster than a reduction."""
    return functools.reduce(jnp.add, terms) if len(terms) <= 4 else terms.sum(0)
