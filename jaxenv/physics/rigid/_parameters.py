"""Masses, friction, damping and gravity, which may be traced, and what MuJoCo derives from them."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv._util._extras import require
from jaxenv.physics.rigid._algebra import exact
from jaxenv.physics.rigid._model import Model
from jaxenv.physics.rigid._scalars import Vector, given_vector


class Changes(NamedTuple):
    """How a lane differs from the model. None leaves a value as it is, and costs nothing."""

    mass: Any = None  # a factor on mass and inertia: one number, or one for each body
    friction: Any = None  # a factor: one number, or one for each geom
    damping: Any = None  # a factor: one number, or one for each joint
    gravity: Any = None  # (3,): in place of the model's


class Parameters(NamedTuple):
    mass_scale: Vector  # (nbody,)
    friction: Vector  # (ngeom,): against sliding
    damping: Vector  # (nv,)
    gravity: Vector  # (3,)
    # The acceleration that a unit force gives at qpos0. A constraint is as soft as what it holds is light.
    dof_invweight: Vector  # (nv,)
    body_invweight: Vector  # (nbody,)
    tendon_invweight: Vector  # (ntendon,)


def changed(model: Model, changes: Changes, dtype: Any) -> dict[str, Array]:
    """Those of a lane's parameters that are not the model's."""
    mj, own = model.mj, _own(model)

    def each(name: str, count: int) -> Array:
        value = jnp.asarray(getattr(changes, name), dtype)
        if value.shape != (count,) and (value.shape or name == "gravity"):
            raise ValueError(f"{name} must have shape ({count},), got {value.shape}")
        return jnp.broadcast_to(value, (count,))

    found = {}
    if changes.mass is not None:
        found["mass_scale"] = each("mass", mj.nbody)
        for name, factors in _mobility_factors(model, found["mass_scale"]).items():
            found[name] = factors * getattr(own, name).astype(dtype)
    if changes.friction is not None:
        found["friction"] = each("friction", mj.ngeom) * own.friction.astype(dtype)
    if changes.damping is not None:
        found["damping"] = each("damping", mj.njnt)[mj.dof_jntid] * own.damping.astype(dtype)
    if changes.gravity is not None:
        found["gravity"] = each("gravity", 3)
    return found


def parameters(model: Model, changed: dict[str, Array]) -> Parameters:
    """From the result of `changed`, with the lanes last."""
    own = _own(model)
    found = {name: given_vector(values) for name, values in changed.items()}
    for name in found.keys() - {"gravity"}:  # no factor changes a zero
        found[name] = np.where(getattr(own, name) == 0, 0.0, found[name])
    return Parameters(*map(exact, own))._replace(**found)


def _own(model: Model) -> Parameters:
    mj = model.mj
    weights = mj.dof_invweight0, mj.body_invweight0[:, 0], mj.tendon_invweight0
    return Parameters(np.ones(mj.nbody), mj.geom_friction[:, 0], mj.dof_damping, mj.opt.gravity, *weights)


def _mobility_factors(model: Model, scales: Array) -> dict[str, Array]:
    """What `mj_setConst` does after a change of masses. As factors, they keep MuJoCo's special cases."""
    inertia, by_body, probes = _first_pose(model)
    dtype, highest = scales.dtype, jax.lax.Precision.HIGHEST
    inverse = _inverse(
        inertia.astype(dtype) + jnp.tensordot(scales - 1, by_body.astype(dtype), 1, precision=highest)
    )
    factors = {}
    for name, probe in probes.items():
        before = np.tensordot(probe, np.linalg.inv(inertia), 2)
        relative = (probe / np.maximum(before, 1e-12)[:, None, None]).astype(dtype)
        factors[name] = jnp.where(before > 1e-12, jnp.tensordot(relative, inverse, 2, precision=highest), 1)
    return factors


def _inverse(matrix: Array) -> Array:
    """Of a positive definite matrix, by Gauss and Jordan. Large batches can deadlock in LAPACK."""

    def sweep(matrix: Array, is_pivot: Array) -> tuple[Array, None]:
        row = jnp.where(is_pivot[:, None], matrix, 0).sum(0)
        scaled = jnp.where(is_pivot, -1, row) / jnp.where(is_pivot, row, 0).sum()
        others = jnp.where(is_pivot[:, None] | is_pivot, 0, matrix)
        return others - jnp.where(is_pivot, -1, row)[:, None] * scaled, None

    return -jax.lax.scan(sweep, matrix, jnp.eye(len(matrix), dtype=bool))[0]


@functools.lru_cache(maxsize=32)
def _first_pose(model: Model) -> tuple[Any, Any, dict[str, Any]]:
    """The inertia matrix, each body's share of it, and how much of its inverse is in each inverse weight."""
    mujoco, mj = require("mujoco", "mujoco"), model.mj
    data = mujoco.MjData(mj)
    mujoco.mj_kinematics(mj, data)
    mujoco.mj_comPos(mj, data)
    jacobians = np.zeros((mj.nbody, 2, 3, mj.nv))
    for body in range(mj.nbody):
        mujoco.mj_jacBodyCom(mj, data, *jacobians[body], body)
    shifts, turns = jacobians[:, 0], data.ximat.reshape(-1, 3, 3).swapaxes(1, 2) @ jacobians[:, 1]
    moved = np.einsum("bki,bkj->bij", shifts, shifts)
    by_body = mj.body_mass[:, None, None] * moved + np.einsum(
        "bk,bki,bkj->bij", mj.body_inertia, turns, turns
    )
    tendons = model.tendons.astype(float)
    probes = {
        "dof_invweight": np.eye(mj.nv)[:, None] * np.eye(mj.nv)[:, :, None],
        "body_invweight": moved,
        "tendon_invweight": tendons[:, None] * tendons[:, :, None],
    }
    return by_body.sum(0) + np.diag(mj.dof_armature), by_body, probes
