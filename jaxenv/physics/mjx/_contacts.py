"""MJX's contacts, with the corrections that make them those of MuJoCo."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxenv.physics.mjx._model import colliding_types, libraries

_HALF_OF_THE_CORNERS = np.array([[1, 1, 1], [1, 1, -1], [1, -1, 1], [1, -1, -1]], np.float32)
# Along a cylinder's axis in half lengths, then down its slope and sideways in radii.
_RIM_POINTS = np.array([[1, 1, 0], [-1, 1, 0], [1, -0.5, 0.75**0.5], [1, -0.5, -(0.75**0.5)]], np.float32)
_MAGNIFICATION = 1024  # a power of two, so that it rounds nothing
_X_AXIS = np.array([1, 0, 0], np.float32)
# A friction pyramid's stiffness grows as 1 / friction², and at 0.001 the solver blows up in float32.
_STIFFEST_FRICTION = 0.01


def collision(model: Any, data: Any) -> Any:
    if not data._impl.ncon:
        return data
    kinds, contact = libraries()[1].GeomType, _mjx_contacts(model, data)
    first, second = jnp.asarray(model.geom_type)[contact.geom].T
    for kind, correct in ((kinds.CAPSULE, _capsule), (kinds.BOX, _box), (kinds.CYLINDER, _cylinder)):
        if kinds.PLANE in model.geom_type and kind in model.geom_type:
            contact = correct(model, data, contact, (first == kinds.PLANE) & (second == kind))
    return data.tree_replace({"_impl.contact": contact})


def soften_slippery(model: Any, data: Any) -> Any:
    """Caps the stiffness of nearly frictionless contacts, which is all but rigid. Their friction stays."""
    _, mjx = libraries()
    contact = data._impl.contact
    if model.opt.cone != mjx.ConeType.PYRAMIDAL or not (contact.dim > 1).any():
        return data
    edges = 2 * (contact.dim - 1)
    owners = np.repeat(np.arange(len(edges)), edges)  # their rows come last
    factors = jnp.minimum(contact.friction[owners, 0] / _STIFFEST_FRICTION, 1) ** 2
    others = jnp.ones(len(data._impl.efc_D) - len(owners))
    return data.tree_replace({"_impl.efc_D": data._impl.efc_D * jnp.concatenate([others, factors])})


def touch_sensors(model: Any) -> Any:
    return np.flatnonzero(model.sensor_type == libraries()[1].SensorType.TOUCH)


def touch(model: Any, data: Any) -> Array:
    """The reading of each touch sensor, once the solver has run."""
    mjx, sensors = libraries()[1], touch_sensors(model)
    if model.opt.integrator == mjx.IntegratorType.RK4:
        raise ValueError("touch is not computed with RK4, whose sensors MuJoCo reads at another stage")
    for site in model.sensor_objid[sensors]:
        if model.site_type[site] not in (mjx.GeomType.SPHERE, mjx.GeomType.ELLIPSOID):
            raise ValueError(f"touch is computed only in spheres and ellipsoids, which site {site} is not")
    if not (data._impl.ncon and len(sensors)):
        return jnp.zeros(len(sensors), data.qpos.dtype)
    return mjx.sensor_acc(model, data).sensordata[model.sensor_adr[sensors]]


def _mjx_contacts(model: Any, data: Any) -> Any:
    """Found in a magnified scene: MJX adds 1e-6 to squared lengths, which displaces small geoms' contacts."""
    _, mjx = libraries()
    types, sizes = colliding_types(model), _MAGNIFICATION * model.geom_size
    if (is_boxed := types != model.geom_type).any():
        sizes = jnp.where(is_boxed[:, None], sizes[:, [0, 0, 1]], sizes)
    contact = mjx.collision(
        model.replace(geom_type=types, geom_size=sizes),
        data.replace(geom_xpos=_MAGNIFICATION * data.geom_xpos),
    )._impl.contact
    return contact.replace(dist=contact.dist / _MAGNIFICATION, pos=contact.pos / _MAGNIFICATION)


def _capsule(model: Any, data: Any, contact: Any, applies: Array) -> Any:
    """Turns the friction pyramid to lie along the capsule.

    MuJoCo always does. MJX does not within 30 degrees of upright, where Ant's feet often are.
    """
    normal, axis = contact.frame[:, 0], data.geom_xmat[contact.geom[:, 1], :, 2]
    if_upright = _direction(_across(normal, _X_AXIS), contact.frame[:, 1])
    along = _direction(_across(normal, axis), if_upright)
    frame = jnp.stack([normal, along, jnp.cross(normal, along)], 1)
    return contact.replace(frame=jnp.where(applies[:, None, None], frame, contact.frame))


def _box(model: Any, data: Any, contact: Any, applies: Array) -> Any:
    """The lower of each two opposite corners. MJX keeps only those within 1 mm of the deepest."""
    box = contact.geom[:, 1]
    local = jnp.asarray(_HALF_OF_THE_CORNERS)[_rank(contact) % 4] * model.geom_size[box]
    corner = jnp.einsum("cij,cj->ci", data.geom_xmat[box], local)
    return _touching(data, contact, applies, data.geom_xpos[box] + _downwards(contact, corner))


def _cylinder(model: Any, data: Any, contact: Any, applies: Array) -> Any:
    """The lowest point of each rim, and two more on the lower rim. MJX has three of these four at most."""
    cylinder, normal = contact.geom[:, 1], contact.frame[:, 0]
    axes, (radius, half_length) = data.geom_xmat[cylinder], model.geom_size[cylinder, :2].T[..., None]
    axis = _downwards(contact, axes[..., 2])
    # Among the cylinder's own axes, so that rounding cannot tip this out of the rim's plane.
    slope = _direction(-jnp.einsum("cij,ci->cj", axes[..., :2], normal), _X_AXIS[:2])
    down = radius * jnp.einsum("cij,cj->ci", axes[..., :2], slope)
    directions = jnp.stack([half_length * axis, down, jnp.cross(down, axis)], 1)
    offset = jnp.einsum("ck,cki->ci", jnp.asarray(_RIM_POINTS)[_rank(contact) % 4], directions)
    return _touching(data, contact, applies, data.geom_xpos[cylinder] + offset)


def _across(normal: Array, vectors: ArrayLike) -> Array:
    return jnp.asarray(vectors) - normal * (normal * vectors).sum(1, keepdims=True)


def _direction(vectors: Array, otherwise: ArrayLike) -> Array:
    """Unit vectors, or `otherwise` for those too short to have a direction in float32."""
    squared = (vectors**2).sum(1, keepdims=True)
    is_long = squared > 1e-10
    return jnp.where(is_long, vectors / jnp.sqrt(jnp.where(is_long, squared, 1)), otherwise)


def _rank(contact: Any) -> Array:
    """Each contact's place among those of its pair of geoms."""
    indices = jnp.arange(len(contact.geom))
    is_first = (contact.geom != jnp.roll(contact.geom, 1, 0)).any(1)
    return indices - jax.lax.cummax(jnp.where(is_first, indices, 0))


def _downwards(contact: Any, vectors: Array) -> Array:
    return jnp.where((vectors * contact.frame[:, 0]).sum(1, keepdims=True) > 0, -vectors, vectors)


def _touching(data: Any, contact: Any, applies: Array, points: Array) -> Any:
    """The contacts of `points` with the plane, in place of those where `applies`."""
    normal = contact.frame[:, 0]
    height = ((points - data.geom_xpos[contact.geom[:, 0]]) * normal).sum(1)
    midway = points - normal * height[:, None] / 2
    return contact.replace(
        dist=jnp.where(applies, height, contact.dist), pos=jnp.where(applies[:, None], midway, contact.pos)
    )
