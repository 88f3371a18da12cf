"""The fields of `mujoco.MjData`, and touch sensors, that follow from one evaluation of the dynamics."""

import functools
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxenv._util._extras import require
from jaxenv.physics.rigid import _algebra, _inertia, _kinematics, _pairs
from jaxenv.physics.rigid._algebra import TINY, at_point, exact, wrench, zeros
from jaxenv.physics.rigid._constraints import Pyramid
from jaxenv.physics.rigid._forward import Block, stages
from jaxenv.physics.rigid._kernels import evaluate, stored, unstacked
from jaxenv.physics.rigid._kinematics import Pose
from jaxenv.physics.rigid._model import SPHERE, WORLD, Model
from jaxenv.physics.rigid._scalars import (
    Number,
    Vector,
    at_least,
    at_most,
    given,
    given_vector,
    vector,
    where,
)

OF_POSITIONS = (
    *("xpos", "xquat", "xmat", "xipos", "ximat", "geom_xpos", "geom_xmat", "site_xpos", "site_xmat"),
    *("subtree_com", "cinert", "ten_length", "ncon"),
)
OF_VELOCITIES = ("cvel", "subtree_linvel", "ten_velocity")
OF_FORCES = ("actuator_force", "qfrc_actuator", "qfrc_constraint", "cfrc_ext", "touch")


def force_shapes(model: Model) -> dict[str, tuple[int, ...]]:
    """The shape of each field that needs the solver."""
    mj = model.mj
    shapes = (mj.nu,), (mj.nv,), (mj.nv,), (mj.nbody, 6), _touch_sensors(mj).shape
    return dict(zip(OF_FORCES, shapes, strict=True))


def _touch_sensors(mj: Any) -> Any:
    return np.flatnonzero(mj.sensor_type == int(require("mujoco", "mujoco").mjtSensor.mjSENS_TOUCH))


class Derived:
    """A method for each field, with MuJoCo's name and shape. `touch` has a number for each touch sensor."""

    def __init__(self, block: Block, qpos: Vector, qvel: Vector, qacc: Vector) -> None:
        self._block, self._model, self._mj, self._rest = block, block.model, block.model.mj, block.model.rest
        self._qpos, self._stages = qpos, stages(block, qpos, qvel)
        self._qacc = _kinematics.to_world_axes(block.model, self._stages.kinematics.poses, qacc)
        self._bodies = range(self._mj.nbody)

    # Positions.

    def xpos(self) -> Vector:
        return self._points(self._bodies, self._rest.xpos)

    def xipos(self) -> Vector:
        return self._points(self._bodies, self._rest.xipos)

    def geom_xpos(self) -> Vector:
        return self._points(self._mj.geom_bodyid, self._rest.geom_xpos)

    def site_xpos(self) -> Vector:
        return self._points(self._mj.site_bodyid, self._rest.site_xpos)

    def xmat(self) -> Vector:
        return self._axes(self._bodies, self._rest.xmat)

    def ximat(self) -> Vector:
        return self._axes(self._bodies, self._rest.ximat)

    def geom_xmat(self) -> Vector:
        return self._axes(self._mj.geom_bodyid, self._rest.geom_xmat)

    def site_xmat(self) -> Vector:
        return self._axes(self._mj.site_bodyid, self._rest.site_xmat)

    def xquat(self) -> Vector:
        turns = (self._pose(body).quaternion for body in self._bodies)
        return vector(map(_algebra.quaternion_product, turns, exact(self._rest.xquat)))

    def subtree_com(self) -> Vector:
        return self._subtree_means(self.xipos())

    def cinert(self) -> Vector:
        found = zeros(self._mj.nbody, 10)
        for body in self._bodies[1:]:
            pose = self._pose(body)
            inertia = _inertia.inertia_of(self._model, [body], self._block.parameters.mass_scale, pose)
            inertia = _algebra.inertia_from(inertia, pose.position - self._centre(body))
            found[body] = inertia[[0, 1, 2, 0, 0, 1, 2, 0, 1, 3], [0, 1, 2, 1, 2, 2, 4, 5, 3, 3]]
        return found

    def ten_length(self) -> Vector:
        return self._model.tendons @ _kinematics.coordinates(self._model, self._qpos)

    def ncon(self) -> Number:
        """As a float."""
        count = sum(where(each.weight > 0, 1.0, 0.0) for own in self._stages.on_planes for each in own)
        if self._model.between_geoms:
            is_touching = where(self._between[0].weight > 0, 1.0, 0.0)
            count = (
                count + self._over_pairs(np.ones((1, len(self._model.between_geoms))), [is_touching])[0, 0]
            )
        return count

    # Velocities.

    def cvel(self) -> Vector:
        ways = (self._centre(body) - self._pose(body).position for body in self._bodies)
        return vector(map(_algebra.motion_at, map(self._velocity, self._bodies), ways))

    def subtree_linvel(self) -> Vector:
        centres = (self._pose(body).arm(self._rest.xipos[body]) for body in self._bodies)
        return self._subtree_means(vector(map(at_point, map(self._velocity, self._bodies), centres)))

    def ten_velocity(self) -> Vector:
        return self._model.tendons @ self._stages.qvel

    # Forces.

    def actuator_force(self) -> Vector:
        return self._stages.actuator_force

    def qfrc_actuator(self) -> Vector:
        return self._stages.qfrc_actuator

    def qfrc_constraint(self) -> Vector:
        model, (poses, joints) = self._model, self._stages.kinematics
        on_links = [zeros(6)] * (len(model.links) + 1)
        for link, force in zip(model.link_of, self._on_bodies, strict=True):
            on_links[link] = on_links[link] + _about(force, poses[link].position)
        total = _kinematics.joint_forces(model, joints, on_links[:-1])
        for limit in self._stages.problem.limits:
            total = total + limit.shares * (limit.sign * _push(limit.weight, *limit.residuals(self._qacc)))
        return _kinematics.to_own_axes(model, poses, total)

    def cfrc_ext(self) -> Vector:
        found = zeros(self._mj.nbody, 6)
        for body in self._bodies[1:]:
            found[body] = _about(self._on_bodies[body], self._centre(body))
        return found

    def touch(self) -> Vector:
        """The normal forces of the site's body's contacts that are in the site, or whose push is from it."""
        mj, found = self._mj, []
        if self._model.is_runge_kutta:
            raise ValueError("touch is not computed with RK4, whose sensors MuJoCo reads at another stage")
        for sensor in _touch_sensors(mj):
            site, cutoff = mj.sensor_objid[sensor], float(mj.sensor_cutoff[sensor])
            if mj.site_type[site] != SPHERE:
                raise ValueError(f"touch is computed only in spherical sites, which site {site} is not")
            if mj.sensor_history[sensor, 0]:
                raise ValueError(
                    f"touch is computed with no delay or interval, but sensor {sensor} has a history"
                )
            total = self._touch_at(site) if self._model.enables("SENSOR") else 0.0
            found.append(at_most(total, cutoff) if cutoff > 0 else total)
        return vector(found)

    def _touch_at(self, site: int) -> Number:
        model, mj, total = self._model, self._mj, 0.0
        body, radius = mj.site_bodyid[site], float(mj.site_size[site, 0])
        centre = self._pose(body).point(self._rest.site_xpos[site])
        for ground, touched, pyramid, force in self._on_planes():
            if body in (ground, touched):
                way = centre + (self._origin(body) - self._origin(touched)) - pyramid.point
                outwards = pyramid.axes[0] * (1.0 if body == ground else -1.0)
                total = total + where(_meets(way, outwards, radius), force[0], 0.0)
        if model.between_geoms and self._sides[body].any():
            pyramid, force = self._between
            way = (
                centre
                + (self._origin(body) - _pairs.origin_of(model, self._stages.kinematics))
                - pyramid.point
            )
            side = given(jnp.asarray(self._sides[body, :, None], self._block.like.dtype))
            felt = where(_meets(way, pyramid.axes[0] * -side, radius), force[0], 0.0)
            total = total + self._over_pairs(abs(self._sides[body : body + 1]), [felt])[0, 0]
        return total

    # What those share.

    def _pose(self, body: int) -> Pose:
        return self._stages.kinematics.poses[self._model.link_of[body]]

    def _velocity(self, body: int) -> Vector:
        return self._stages.velocities[self._model.link_of[body]]

    def _points(self, bodies: Any, at_rest: Any) -> Vector:
        poses = map(self._pose, bodies)
        return vector(pose.origin + pose.point(x) for pose, x in zip(poses, at_rest, strict=True)).reshape(
            -1, 3
        )

    def _axes(self, bodies: Any, at_rest: Any) -> Vector:
        pairs = zip(map(self._pose, bodies), exact(at_rest), strict=True)
        return vector(pose.rotation @ axes.reshape(3, 3) for pose, axes in pairs).reshape(-1, 9)

    def _subtree_means(self, values: Vector) -> Vector:
        """Weighted by mass. A subtree without any has its own body's value."""
        masses = self._block.parameters.mass_scale * exact(self._mj.body_mass)
        sums = values * masses[:, None]
        for body in reversed(self._bodies[1:]):
            sums[self._mj.body_parentid[body]] += sums[body]
            masses[self._mj.body_parentid[body]] += masses[body]
        parts = zip(values, sums, masses, strict=True)
        return vector(
            where(mass < TINY, own, total * (1 / at_least(mass, TINY))) for own, total, mass in parts
        )

    @functools.cached_property
    def _centres(self) -> dict[int, Vector]:
        """For each of MuJoCo's trees, its centre of mass, from the origin of each body's link."""
        found: dict[int, Vector] = {}
        mj = self._mj
        masses = self._block.parameters.mass_scale * exact(mj.body_mass)
        for root in np.unique(mj.body_rootid[1:]):
            bodies = np.flatnonzero(mj.body_rootid == root).tolist()
            origins = [self._origin(body) for body in bodies]
            places = [self._pose(body).point(self._rest.xipos[body]) for body in bodies]
            places = [place + (origin - origins[-1]) for place, origin in zip(places, origins, strict=True)]
            centre = masses[bodies] @ vector(places) * (1 / at_least(masses[bodies].sum(), TINY))
            found |= {
                body: centre + (origins[-1] - origin) for body, origin in zip(bodies, origins, strict=True)
            }
        return found

    def _centre(self, body: int) -> Vector:
        return self._centres.get(body, zeros(3))

    def _origin(self, body: int) -> Vector:
        link = self._model.link_of[body]
        return self._stages.kinematics.poses[link if link == WORLD else self._model.links[link].root].origin

    def _on_planes(self) -> Iterator[tuple[int, int, Pyramid, Vector]]:
        """Each contact, after the plane's body and the one that it pushes, and its force along each axis."""
        model = self._model
        accelerations = _kinematics.link_motions(model, self._stages.kinematics.joints, self._qacc)
        for pair, own in zip(model.on_planes, self._stages.on_planes, strict=True):
            ground, body = self._mj.geom_bodyid[list(pair.geoms)]
            for pyramid in own:
                residuals = pyramid.residuals(accelerations[model.link_of[body]])
                pyramid = pyramid._replace(point=self._pose(body).position + pyramid.point)
                yield ground, body, pyramid, _along_axes(pyramid, residuals)

    @functools.cached_property
    def _between(self) -> tuple[Pyramid, Vector]:
        """The contacts of all pairs of spheres and capsules, and their forces along each axis."""
        model, like = self._model, self._block.like
        scene = _pairs.scene(model, self._block.parameters, self._stages.kinematics, self._stages.qvel)
        scene, qacc = stored((scene._replace(near=[]), self._qacc[_pairs.dofs_of(model)]), like)
        pyramid, jacobians = _pairs.contacts(model, scene, like)(_pairs.all_numbers(model, like)[0])
        return pyramid, _along_axes(pyramid, pyramid.rows(jacobians @ qacc - pyramid.references))

    @functools.cached_property
    def _sides(self) -> Any:
        """(nbody, pairs): 1 where a body has the second geom, and -1 the first."""
        first, second = self._mj.geom_bodyid[[pair.geoms for pair in self._model.between_geoms]].T
        return np.eye(self._mj.nbody)[:, second] - np.eye(self._mj.nbody)[:, first]

    def _over_pairs(self, weights: Any, values: Any) -> Vector:
        """`weights @ values`, over the pairs."""
        places = _pairs.all_numbers(self._model, self._block.like)[1]
        arrays, highest = evaluate(vector(values), places), jax.lax.Precision.HIGHEST
        sums = jnp.einsum("bp,kpl->bkl", weights.astype(places.dtype), arrays, precision=highest)
        rows = sums.reshape(-1, sums.shape[-1])
        return given_vector(unstacked(rows) if self._block.is_on_cpu else rows).reshape(sums.shape[:2])

    @functools.cached_property
    def _on_bodies(self) -> Vector:
        """(nbody, 6): the contacts' spatial forces."""
        model, found = self._model, zeros(self._mj.nbody, 6)
        for ground, body, pyramid, force in self._on_planes():
            pushed = wrench(force @ pyramid.axes, pyramid.point)
            found[body] += pushed
            found[ground] -= _about(pushed, -self._origin(body))
        if model.between_geoms:
            pyramid, force = self._between
            origin = _pairs.origin_of(model, self._stages.kinematics)
            totals = self._over_pairs(self._sides, wrench(force @ pyramid.axes, pyramid.point))
            for body in np.flatnonzero(self._sides.any(1)).tolist():
                found[body] += _about(totals[body], self._origin(body) - origin)
        return found


def _push(weight: Number, residual: Number) -> Number:
    return weight * at_least(-residual, 0.0)


def _along_axes(pyramid: Pyramid, residuals: list[Number]) -> Vector:
    force = zeros(len(pyramid.axes))
    for (tangent, sign), residual in zip(pyramid.signs(), residuals, strict=True):
        push = _push(pyramid.weight, residual)
        force[0] += push if sign else 2 * push
        force[tangent] += push * sign
    return force


def _about(force: Vector, point: Vector) -> Vector:
    """A spatial force, with its torque taken about `point`."""
    return _algebra.force_from(force, -point)


def _meets(way: Vector, direction: Vector, radius: float) -> Number:
    """Whether a ray meets a sphere whose centre lies `way` from its start."""
    ahead = at_least(way @ direction, 0.0)
    return way @ way - ahead * ahead < radius**2
