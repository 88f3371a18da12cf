"""MJX's forward dynamics, with friction laid out as MuJoCo lays it out."""

from typing import Any

import jax.numpy as jnp

from jaxenv.envs.mujoco._model import libraries


def forward(model: Any, data: Any) -> Any:
    """`mjx.forward`, without cameras and sensors."""
    _, mjx = libraries()
    if model.ntendon or not data._impl.ncon:  # tendons have stages that MJX does not offer one by one
        return mjx.forward(model, data)
    for stage in (
        *(mjx.kinematics, mjx.com_pos, mjx.crb, mjx.factor_m),
        *(mjx.collision, _align_friction, mjx.make_constraint, mjx.transmission),
        *(mjx.fwd_velocity, mjx.fwd_actuation, mjx.fwd_acceleration, mjx.solve),
    ):
        data = stage(model, data)
    return data


def _align_friction(model: Any, data: Any) -> Any:
    """Turns the friction pyramid of a capsule on a plane to lie along the capsule.

    MuJoCo always does. MJX does not within 30 degrees of upright, where Ant's feet often are.
    """
    _, mjx = libraries()
    contact = data._impl.contact
    kinds = jnp.asarray(model.geom_type)[contact.geom]
    normal, axis = contact.frame[:, 0], data.geom_xmat[contact.geom[:, 1], :, 2]
    along = axis - normal * (normal * axis).sum(1, keepdims=True)
    squared = (along**2).sum(1)
    turns = (kinds[:, 0] == mjx.GeomType.PLANE) & (kinds[:, 1] == mjx.GeomType.CAPSULE) & (squared > 1e-8)
    along /= jnp.sqrt(jnp.where(turns, squared, 1))[:, None]
    frame = jnp.stack([normal, along, jnp.cross(normal, along)], 1)
    return data.tree_replace({"_impl.contact.frame": jnp.where(turns[:, None, None], frame, contact.frame)})
