"""Contacts between spheres and capsules, as rows in joint space.

A model has many such pairs, of which few touch at once. On a CPU each lane lists those that do, and loops go
as far as the longest list. There is room for every pair, so none is ever dropped. An accelerator would wait
for the host in such loops, and derivatives cannot pass them, so these work on all pairs at once.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv._util import _axes
from jaxenv.physics.rigid import _collision, _constraints
from jaxenv.physics.rigid._algebra import at_point, motion_at, zeros
from jaxenv.physics.rigid._collision import Capsule
from jaxenv.physics.rigid._constraints import Pyramid, Surface
from jaxenv.physics.rigid._kernels import evaluate
from jaxenv.physics.rigid._kinematics import Kinematics
from jaxenv.physics.rigid._model import Model
from jaxenv.physics.rigid._parameters import Parameters
from jaxenv.physics.rigid._scalars import Number, Scalar, Vector, given, packed, vector, where

_Carry = TypeVar("_Carry")


class Scene(NamedTuple):
    """All that the pairs' contacts depend on, measured from the origin of the first tree."""

    shapes: list[Capsule]  # of `geoms_of`
    surfaces: list[Surface]  # of each pair
    motions: Vector  # of `dofs_of`
    qvel: Vector  # of `dofs_of`
    near: list[Scalar]  # words, with a flag for each pair that is within its margin


class Rows(NamedTuple):
    table: Array  # (pairs, rows of each, dofs + 2, lanes): the Jacobian, the reference and the weight
    filled: Array | None  # how many of the pairs are filled in; None for all


def geoms_of(model: Model) -> list[int]:
    return sorted({geom for pair in model.between_geoms for geom in pair.geoms})


def dofs_of(model: Model) -> list[int]:
    """Those that move one geom of some pair and not the other."""
    return np.flatnonzero(_sides(model).any(0)).tolist()


def _sides(model: Model) -> Any:
    """(pairs, nv): 1 where a degree of freedom moves only the second geom, and -1 only the first."""
    sides = np.zeros((len(model.between_geoms), model.mj.nv))
    for row, pair in zip(sides, model.between_geoms, strict=True):
        for sign, geom in zip((-1, 1), pair.geoms, strict=True):
            row[
                [dof for link in model.chain(model.link_of_geom(geom)) for dof in model.links[link].dofs]
            ] += sign
    return sides


def _tangents(model: Model) -> int:
    return 2 if any(pair.rough for pair in model.between_geoms) else 1


def origin_of(model: Model, kinematics: Kinematics) -> Vector:
    return kinematics.poses[model.links[0].root].origin


def scene(model: Model, parameters: Parameters, kinematics: Kinematics, qvel: Vector) -> Scene:
    poses, dofs, origin = kinematics.poses, dofs_of(model), origin_of(model, kinematics)

    def offset(link: int) -> Vector:
        return poses[link if link < 0 else model.links[link].root].origin - origin

    shapes = {}
    for geom in geoms_of(model):
        shape = _collision.capsule(model, geom, poses)
        shapes[geom] = shape._replace(centre=shape.centre + offset(model.link_of_geom(geom)))
    motions = vector(
        motion_at(kinematics.joints.motions[dof], -(offset(link) + poses[link].position))
        for dof, link in zip(dofs, model.mj.dof_jntid[dofs], strict=True)
    )
    pairs = model.between_geoms
    surfaces = [_constraints.surface(model, parameters, pair, _tangents(model)) for pair in pairs]
    near = [_collision.are_near(shapes[pair.geoms[0]], shapes[pair.geoms[1]], pair.margin) for pair in pairs]
    return Scene(list(shapes.values()), surfaces, motions, qvel[dofs], packed(near))


def contacts(model: Model, scene: Scene, like: Array) -> Callable[[Array], tuple[Pyramid, Vector]]:
    """A function from pairs' numbers, (n, lanes or 1), to their contacts and each axis's Jacobian."""
    shape_of, surface_of = _look_up(scene.shapes, like), _look_up(scene.surfaces, like)
    sides_of = _look_up([list(row) for row in _sides(model)[:, dofs_of(model)].tolist()], like)
    geoms = np.searchsorted(geoms_of(model), [pair.geoms for pair in model.between_geoms]).astype(np.int32)

    def of_pairs(numbers: Array) -> tuple[Pyramid, Vector]:
        one, other = (shape_of(jnp.asarray(side).at[numbers].get(mode="clip")) for side in geoms.T)
        contact = _collision.between(one, other, max(8 * float(jnp.finfo(like.dtype).eps), 1e-15))
        sides = vector(sides_of(numbers))
        moves = vector(at_point(motion, contact.point) for motion in scene.motions).T

        def jacobian(axes: Vector) -> Vector:
            return axes @ moves * sides

        tangents = contact.frame[1:] if _tangents(model) == 2 else zeros(1, 3)
        found = _constraints.pyramid(
            contact, surface_of(numbers), tangents, lambda a: jacobian(a) @ scene.qvel
        )
        return found, jacobian(found.axes)

    return of_pairs


def _look_up(items: list[Any], like: Array) -> Callable[[Array], Any]:
    """A function that gives each lane one of `items`, which are trees of numbers and vectors."""

    def table(*column: Any) -> Any:
        if isinstance(column[0], np.ndarray):
            parts = [table(*part) for part in zip(*column, strict=True)]
            return lambda numbers: vector(part(numbers) for part in parts)
        if any(isinstance(number, Scalar) for number in column):
            values = evaluate(vector(column), like)
            return lambda numbers: given(jnp.take_along_axis(values, numbers, 0, mode="clip"))
        if len(set(column)) == 1:
            return lambda numbers: column[0]
        return lambda numbers: given(jnp.asarray(column, like.dtype).at[numbers].get(mode="clip"))

    tables = jax.tree.map(table, *items)
    return lambda numbers: jax.tree.map(lambda table: table(numbers), tables)


def _table(found: Pyramid, jacobians: Vector, weight: Number, like: Array) -> Array:
    rows = found.rows(np.column_stack([jacobians, found.references]))
    table = vector(
        [*row, weight * (1 if sign else 2)] for row, (_, sign) in zip(rows, found.signs(), strict=True)
    )
    return jnp.moveaxis(evaluate(table, like), 2, 0)


def all_numbers(model: Model, like: Array) -> tuple[Array, Array]:
    """Every pair's number, and an array with a place for each pair in each lane."""
    count = len(model.between_geoms)
    return jnp.arange(count, dtype=jnp.int32)[:, None], jnp.broadcast_to(like, (count, *like.shape))


def of_all(model: Model, scene: Scene, like: Array) -> Rows:
    numbers, places = all_numbers(model, like)
    found, jacobians = contacts(model, scene, like)(numbers)
    return Rows(_table(found, jacobians, found.weight, places), None)


def of_touching(model: Model, scene: Scene, like: Array) -> Rows:
    of_pairs = contacts(model, scene, like)

    def next_rows(waiting: Array) -> tuple[Array, Array]:
        flags = _first_flag(waiting)
        places = jax.lax.population_count(flags - 1) + 32 * np.arange(len(flags), dtype=np.uint32)[:, None]
        number = jnp.where(flags != 0, places, 0).sum(0, np.int32, keepdims=True)
        found, jacobians = of_pairs(number)
        weight = where(given(flags.any(0)), found.weight, 0.0)
        return waiting ^ flags, _table(found, jacobians, weight, like[None])

    def fill(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        waiting, table, count = carry
        waiting, rows = next_rows(waiting)
        return waiting, jax.lax.dynamic_update_slice_in_dim(table, rows, count, 0), count + 1

    shape = len(model.between_geoms), 4 if _tangents(model) == 2 else 1, len(scene.qvel) + 2, *like.shape
    start = jnp.stack(evaluate(scene.near, like)), jnp.zeros(shape, like.dtype), jnp.int32(0)
    return Rows(*jax.lax.while_loop(lambda carry: carry[0].any(), fill, _axes.vary(start, like))[1:])


def _first_flag(words: Array) -> Array:
    """(words, lanes), with only each lane's first flag left."""
    found, is_first = [], jnp.ones(words.shape[1:], bool)
    for word in words:
        found.append(jnp.where(is_first, word & -word, 0))
        is_first &= word == 0
    return jnp.stack(found)


def fold(
    rows: Rows, body: Callable[[_Carry, Callable[[Array], Array], Any], _Carry], start: _Carry
) -> _Carry:
    """`body(carry, cut, first)` on the filled pairs. `cut` takes a round's pairs from an array."""
    if rows.filled is None:
        return body(start, lambda array: array, 0)

    def on_one(index: Array, carry: _Carry) -> _Carry:
        return body(carry, lambda array: jax.lax.dynamic_slice_in_dim(array, index, 1), index)

    return jax.lax.fori_loop(*_axes.vary((jnp.int32(0), rows.filled)), on_one, _axes.vary(start, rows.table))
