"""A model with other masses, friction, damping and gravity, and what MuJoCo derives from them."""

import functools
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.linalg import cho_factor, cho_solve

from jaxenv.physics._mjcf import ModelFile
from jaxenv.physics.mjx._model import libraries

_LEAST_FRICTION = 1e-5  # MuJoCo's mjMINMU, which MJX leaves out


class Scales(NamedTuple):
    """Factors on the model's values: one number, one for each item, or None to leave them alone."""

    mass: Any
    friction: Any
    damping: Any
    gravity: Any


class _FirstPose(NamedTuple):
    inertia: Any  # (nv, nv)
    inertia_by_body: Any  # (nbody, nv, nv): each body's share of it
    body_jacobians: Any  # (nbody, 2, 3, nv): of each body's centre of mass, and of its rotation
    tendon_jacobians: Any  # (ntendon, nv)
    alike: Any  # (nv, nv): whether two degrees of freedom are axes of one translation or rotation
    subtrees: Any  # (nbody, nbody): whether the second body hangs from the first, or is it


def scaled(file: ModelFile, model: Any, scales: Scales) -> Any:
    compiled = file.compiled
    if scales.mass is not None:
        model = _with_masses(model, _first_pose(file), _each(scales.mass, compiled.nbody))
    if scales.friction is not None:
        factors = _each(scales.friction, compiled.ngeom)[:, None]
        # A <pair> has a friction of its own. Like a mixed one, it follows the rougher geom.
        of_pairs = jnp.maximum(factors[compiled.pair_geom1], factors[compiled.pair_geom2])
        model = model.replace(
            geom_friction=model.geom_friction * factors, pair_friction=model.pair_friction * of_pairs
        )
    if scales.damping is not None:
        factors = _each(scales.damping, compiled.njnt)[compiled.dof_jntid]
        model = model.replace(dof_damping=model.dof_damping * factors)
    if scales.gravity is not None:
        model = model.tree_replace({"opt.gravity": model.opt.gravity * _each(scales.gravity, 3)})
    return model.replace(
        geom_friction=jnp.maximum(model.geom_friction, _LEAST_FRICTION),
        pair_friction=jnp.maximum(model.pair_friction, _LEAST_FRICTION),
    )


def _each(scale: Any, count: int) -> Array:
    return jnp.broadcast_to(jnp.asarray(scale, jnp.float32), (count,))


def _with_masses(model: Any, pose: _FirstPose, factors: Array) -> Any:
    """What `mj_setConst` does after a change of masses: constraints are as soft as their bodies are light."""
    inertia = pose.inertia + jnp.tensordot(factors - 1, pose.inertia_by_body, 1)
    inverse = cho_solve(cho_factor(inertia), jnp.eye(len(inertia)))  # `inv` would call LAPACK: see _linalg
    before, after = _mobilities(pose, np.linalg.inv(pose.inertia)), _mobilities(pose, inverse)
    # Scaling MuJoCo's own values, not replacing them, keeps its special cases.
    weights = {
        name: getattr(model, name) * jnp.where(old > 1e-12, after[name] / np.maximum(old, 1e-12), 1)
        for name, old in before.items()
    }
    masses = model.body_mass * factors
    return model.replace(
        body_mass=masses,
        body_inertia=model.body_inertia * factors[:, None],
        body_subtreemass=pose.subtrees @ masses,
        **weights,
    )


def _mobilities(pose: _FirstPose, inverse: Any) -> dict[str, Any]:
    """In proportion to the acceleration that a unit force gives each degree of freedom, body and tendon."""
    return {
        "dof_invweight0": pose.alike @ inverse.diagonal(),
        "body_invweight0": (pose.body_jacobians @ inverse * pose.body_jacobians).sum((2, 3)),
        "tendon_invweight0": (pose.tendon_jacobians @ inverse * pose.tendon_jacobians).sum(1),
    }


@functools.lru_cache(maxsize=32)
def _first_pose(file: ModelFile) -> _FirstPose:
    mujoco, _ = libraries()
    model, data = file.compiled, mujoco.MjData(file.compiled)
    mujoco.mj_fwdPosition(model, data)

    inertia, tendons = np.zeros((model.nv, model.nv)), np.zeros((model.ntendon, model.nv))
    for dof, unit in enumerate(np.eye(model.nv)):
        mujoco.mj_mulM(model, data, inertia[dof], unit)
        data.qvel = unit
        mujoco.mj_fwdVelocity(model, data)
        tendons[:, dof] = data.ten_velocity

    jacobians, subtrees = np.zeros((model.nbody, 2, 3, model.nv)), np.eye(model.nbody)
    for body in range(model.nbody - 1, 0, -1):
        mujoco.mj_jacBodyCom(model, data, *jacobians[body], body)
        subtrees[model.body_parentid[body]] += subtrees[body]
    shifts, turns = jacobians[:, 0], data.ximat.reshape(-1, 3, 3).swapaxes(1, 2) @ jacobians[:, 1]
    by_body = np.einsum("b,bki,bkj->bij", model.body_mass, shifts, shifts)
    by_body += np.einsum("bk,bki,bkj->bij", model.body_inertia, turns, turns)

    group = 2 * model.dof_jntid + (np.arange(model.nv) - model.jnt_dofadr[model.dof_jntid]) // 3
    parts = inertia, by_body, jacobians, tendons, group[:, None] == group, subtrees
    return _FirstPose(*(part.astype(np.float32) for part in parts))
