"""A last Newton step on MJX's solution, for elliptic friction cones.

MJX moves only where it can see the cost fall, which in float32 stops it some 1e-3 short of the optimum. With
pyramids the cost is quadratic there, so its last step has landed exactly. With cones it is not.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.linalg import cho_factor, cho_solve

from jaxenv.ops import select
from jaxenv.physics.mjx._model import libraries


def refined(model: Any, data: Any) -> Any:
    _, mjx = libraries()
    if model.opt.cone != mjx.ConeType.ELLIPTIC or not (data._impl.contact.dim > 1).any():
        return data
    inertia, jacobian = mjx.full_m(model, data), data._impl.efc_J

    def imbalance(qacc: Array) -> tuple[Array, Array]:
        forces = _forces(model, data, jacobian @ qacc - data._impl.efc_aref)
        return inertia @ qacc - data.qfrc_smooth - forces @ jacobian, forces

    before, slope, _ = jax.linearize(imbalance, data.qacc, has_aux=True)
    qacc = data.qacc - cho_solve(cho_factor(jax.vmap(slope)(jnp.eye(model.nv, dtype=before.dtype))), before)
    after, forces = imbalance(qacc)
    # Without a line search, a step across the edge of a cone can make things worse.
    qacc, forces = select(after @ after < before @ before, (qacc, forces), (data.qacc, data._impl.efc_force))
    return data.tree_replace({"qacc": qacc, "qfrc_constraint": forces @ jacobian, "_impl.efc_force": forces})


def _forces(model: Any, data: Any, residuals: Array) -> Array:
    """Each row's. They are the equalities, the friction losses, the limits, and the contacts by dimension."""
    rows, contact = data._impl, data._impl.contact
    pulls, index = -rows.efc_D * residuals, np.arange(len(residuals))
    bounded = jnp.clip(pulls, -rows.efc_frictionloss, rows.efc_frictionloss)
    forces = jnp.where(index < rows.ne + rows.nf, bounded, jnp.maximum(pulls, 0))
    forces = jnp.where(index < rows.ne, pulls, forces)
    for dim in np.unique(contact.dim[contact.dim > 1]):
        own = contact.efc_address[contact.dim == dim, None] + np.arange(dim)
        friction = contact.friction[contact.dim == dim, : dim - 1]
        mu = friction[:, :1] / jnp.sqrt(model.opt.impratio)
        normal, sliding = residuals[own[:, :1]] * mu, residuals[own[:, 1:]] * friction
        slide = jnp.sqrt(jnp.maximum((sliding**2).sum(1, keepdims=True), 1e-30))
        push = rows.efc_D[own[:, :1]] / (mu * (1 + mu**2)) * jnp.maximum(mu * slide - normal, 0)
        on_the_cone = jnp.concatenate([push, -push * friction * sliding / slide], 1)
        sticks = mu * normal + slide <= 0
        forces = forces.at[own].set(jnp.where(sticks, pulls[own], on_the_cone), unique_indices=True)
    return forces
