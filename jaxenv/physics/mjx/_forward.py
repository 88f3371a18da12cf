"""MJX's forward dynamics and integrators, corrected where they differ from MuJoCo's."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.linalg import cho_factor, cho_solve

from jaxenv.physics.mjx import _contacts
from jaxenv.physics.mjx._model import libraries
from jaxenv.physics.mjx._refining import refined


def forward(model: Any, data: Any) -> Any:
    """`mjx.forward`, without cameras and sensors."""
    _, mjx = libraries()
    for stage in (
        *(mjx.kinematics, mjx.com_pos, mjx.tendon, mjx.crb, mjx.factor_m, _contacts.collision),
        *(mjx.make_constraint, _contacts.soften_slippery, _equality_bias, mjx.transmission),
        *(mjx.fwd_velocity, mjx.fwd_actuation, mjx.fwd_acceleration),
    ):
        data = stage(model, data)
    if not data._impl.efc_J.size:
        return data.replace(qacc=data.qacc_smooth)
    return refined(model, mjx.solve(model, data))


def explicit_euler(model: Any, data: Any) -> Any:
    """A timestep with `data.qacc` as it is."""
    _, mjx = libraries()
    undamped = model.tree_replace({"opt.disableflags": model.opt.disableflags | mjx.DisableBit.EULERDAMP})
    return mjx.euler(undamped, data)


def implicit_fast(model: Any, data: Any) -> Any:
    """A timestep that is implicit in the forces that depend on velocity."""
    _, mjx = libraries()
    # A force at its limit does not change with velocity.
    force, (low, high) = data.actuator_force, model.actuator_forcerange.T
    is_saturated = (model.actuator_forcelimited.astype(bool) & ((force <= low) | (force >= high)))[:, None]
    unsaturated = model.replace(
        actuator_gainprm=jnp.where(is_saturated, 0, model.actuator_gainprm),
        actuator_biasprm=jnp.where(is_saturated, 0, model.actuator_biasprm),
    )
    # MuJoCo keeps only the derivatives that fit in its sparse inertia matrix.
    fits = np.zeros((model.nv, model.nv), bool)
    fits[np.repeat(np.arange(model.nv), model.M_rownnz), model.M_colind] = True
    derivative = jnp.where(fits | fits.T, mjx.deriv_smooth_vel(unsaturated, data), 0)
    factor = cho_factor(mjx.full_m(model, data) - model.opt.timestep * derivative)
    qacc = cho_solve(factor, data.qfrc_smooth + data.qfrc_constraint)
    return explicit_euler(model, data.replace(qacc=_with_gyroscopic_derivatives(model, data, factor, qacc)))


def _with_gyroscopic_derivatives(model: Any, data: Any, factor: Any, qacc: Array) -> Array:
    """For a free body with nothing jointed to it, MuJoCo's `implicitfast` is fully implicit."""
    _, mjx = libraries()
    trees = model.body_rootid[model.dof_bodyid]
    is_alone = (model.jnt_type[model.dof_jntid] == mjx.JointType.FREE) & (np.bincount(trees)[trees] == 6)
    if not is_alone.any():
        return qacc

    def bias(qvel: Array) -> Array:
        return mjx.rne(model, mjx.com_vel(model, data.replace(qvel=qvel))).qfrc_bias

    derivative = jnp.where(is_alone[:, None], jax.jacfwd(bias)(data.qvel), 0)
    # This is not symmetric, but so near the identity that its normal equations lose little.
    system = jnp.eye(model.nv) + model.opt.timestep * cho_solve(factor, derivative)
    return cho_solve(cho_factor(system.T @ system), system.T @ qacc)


def _equality_bias(model: Any, data: Any) -> Any:
    """Takes from connects and welds the acceleration due to their Jacobians' change, as MuJoCo does."""
    _, mjx = libraries()
    rows = 3 * np.sum(model.eq_type == mjx.EqType.CONNECT) + 6 * np.sum(model.eq_type == mjx.EqType.WELD)
    if not (rows and data._impl.ne):
        return data

    def velocity_after(seconds: Array) -> Array:
        coasting = data.replace(qacc=jnp.zeros_like(data.qacc))
        moved = data.replace(
            qpos=explicit_euler(model.tree_replace({"opt.timestep": seconds}), coasting).qpos
        )
        moved = mjx.make_constraint(model, mjx.com_pos(model, mjx.kinematics(model, moved)))
        return moved._impl.efc_J[:rows] @ data.qvel  # their rows come first

    _, bias = jax.jvp(velocity_after, (jnp.float32(0),), (jnp.float32(1),))
    return data.tree_replace({"_impl.efc_aref": data._impl.efc_aref.at[:rows].add(-bias)})
