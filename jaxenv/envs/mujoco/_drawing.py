"""Any model's geoms, projected on the canvas."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv.physics._mjcf import ModelFile
from jaxenv.physics.mjx._model import libraries
from jaxenv.render import Canvas

_WIDTH, _HEIGHT = 320, 200
_GRID_LINES = 6  # across the picture
# The world's directions that point right and up in the picture.
_SIDE = np.array([[1, 0, 0], [0, 0, 1]], np.float32)
_ABOVE = np.array([[1, 0, 0], [0, 1, 0]], np.float32)
_OBLIQUE = np.array([[1, 0, 0], [0, 0.6, 0.8]], np.float32)


class _Camera(NamedTuple):
    axes: Any  # (2, 3)
    center: Any  # (2,), in the first pose
    width: float
    follows: Any  # (2,): 1 along the picture's axes where it keeps up with the first moving body
    anchor: Any  # (3,): where that body's geoms are in the first pose, on average
    floor: float | None  # the height of the ground, if there is one in sight


@jax.default_matmul_precision("highest")  # a GPU's default would make a body far from the origin jitter
def picture(file: ModelFile, marks: Sequence[Any], geom_xpos: Array, geom_xmat: Array) -> Array:
    model, camera = file.compiled, _camera(file)
    center = camera.center
    if camera.follows.any():
        # Jumps and falls do not move the camera.
        shift = (geom_xpos[_followed(model)].mean(0) - camera.anchor) * np.array([1, 1, 0], np.float32)
        center = center + camera.follows * (camera.axes @ shift)
    canvas = _ground(camera, center)
    for *ends, radius in marks:
        start, end = (camera.axes @ jnp.asarray(point, jnp.float32) for point in ends)
        canvas = canvas.line(start, end, 2 * radius, "green")
    for geom in _solids(model):
        place, frame = camera.axes @ geom_xpos[geom], camera.axes @ geom_xmat[geom]
        canvas = _solid(canvas, model, geom, place, frame)
    return canvas.image()


def _ground(camera: _Camera, center: Any) -> Canvas:
    """The backdrop, with marks that are fixed in the world and so show the camera's motion."""
    width, from_side = camera.width, camera.axes is _SIDE
    canvas = Canvas(_WIDTH, _HEIGHT, "sky" if from_side else "sand").view(camera.center, width)
    if from_side and camera.floor is not None:
        canvas = canvas.area(camera.floor, "sand")
    canvas = canvas.view(center, width)
    if not camera.follows.any():
        return canvas
    gaps = width / _GRID_LINES * np.linalg.norm(camera.axes[:, :2], axis=1).clip(0.5)
    x, y = jnp.round(center / gaps) * gaps
    top = y + width if not from_side else -width if camera.floor is None else camera.floor
    for line in range(-_GRID_LINES // 2, _GRID_LINES // 2 + 1):
        across, up = x + line * gaps[0], y + line * gaps[1]
        canvas = canvas.line((across, y - width), (across, top), width / 250, "gray", alpha=0.5)
        if not from_side:
            canvas = canvas.line((x - width, up), (x + width, up), width / 250, "gray", alpha=0.5)
    return canvas


def _solid(canvas: Canvas, model: Any, geom: int, place: Array, frame: Array) -> Canvas:
    """One geom. `frame` holds its three axes in the picture. What is not round is drawn as a box."""
    kinds, color = libraries()[1].GeomType, _color(model, geom)
    kind, size = model.geom_type[geom], model.geom_size[geom].astype(np.float32)
    if kind == kinds.SPHERE:
        return canvas.circle(place, size[0], color)
    if kind == kinds.CAPSULE:
        return canvas.line(place - size[1] * frame[:, 2], place + size[1] * frame[:, 2], 2 * size[0], color)
    halves = model.geom_aabb[geom, 3:].astype(np.float32)
    if kind in (kinds.CYLINDER, kinds.ELLIPSOID):
        longest, radius = halves.argmax(), np.median(halves)
        reach = (halves[longest] - radius) * frame[:, longest]
        return canvas.line(place - reach, place + reach, 2 * radius, color)
    # Three faces that meet at a corner, and the three opposite.
    middle, edges = place + frame @ np.float32(model.geom_aabb[geom, :3]), (frame * halves).T
    for axis, side in itertools.product(range(3), (-1, 1)):
        face, u, v = middle + side * edges[axis], edges[axis - 1], edges[axis - 2]
        canvas = canvas.polygon([face + u + v, face + u - v, face - u - v, face - u + v], color)
    return canvas


def _color(model: Any, geom: int) -> str:
    body = model.geom_bodyid[geom]
    if model.body_weldid[body] == 0:
        return "gray"
    if geom not in _followed(model):
        return "yellow"
    if body == model.geom_bodyid[_followed(model)[0]]:
        return "red"
    return "blue" if body % 2 else "teal"


def _solids(model: Any) -> list[int]:
    """The geoms to draw, from back to front: scenery, then limbs from their ends inwards."""
    kinds = libraries()[1].GeomType
    shown = ~np.isin(model.geom_type, (kinds.PLANE, kinds.HFIELD)) & (model.geom_rgba[:, 3] > 0)
    moves = model.body_weldid[model.geom_bodyid] > 0
    return [*np.flatnonzero(shown & ~moves), *np.flatnonzero(shown & moves)[::-1]]


def _followed(model: Any) -> Any:
    """The geoms of the first tree of bodies that moves."""
    roots, moves = model.body_rootid[model.geom_bodyid], model.body_weldid[model.geom_bodyid] > 0
    return np.flatnonzero(moves & (roots == roots[moves].min(initial=model.nbody)))


@functools.lru_cache(maxsize=32)
def _camera(file: ModelFile) -> _Camera:
    mujoco, mjx = libraries()
    model, data = file.compiled, mujoco.MjData(file.compiled)
    mujoco.mj_kinematics(model, data)
    hinges, slides = (model.jnt_type == kind for kind in (mjx.JointType.HINGE, mjx.JointType.SLIDE))

    def moves_in_plane(normal: int) -> bool:
        along = np.abs(data.xaxis[:, normal])
        return bool(np.all(hinges & (along > 0.999) | slides & (along < 1e-3)))

    axes = _SIDE if moves_in_plane(1) else _ABOVE if moves_in_plane(2) else _OBLIQUE
    followed, solids = _followed(model), _solids(model)
    is_free = (model.jnt_type == mjx.JointType.FREE) | slides & (model.jnt_limited == 0)
    roams = len(followed) > 0 and np.any(
        is_free & (model.body_rootid[model.jnt_bodyid] == model.body_rootid[model.geom_bodyid[followed[0]]])
    )
    framed = followed if roams else np.array(solids, int)
    shown = [model.qpos0] if roams else _swings(model)
    corners = np.concatenate([_corners(model, qpos, framed, axes) for qpos in shown])
    low, high = corners.min(0), corners.max(0)
    planes = data.geom_xpos[model.geom_type == mjx.GeomType.PLANE, 2]
    floor = float(planes[0]) if len(planes) else None
    if roams and axes is _SIDE and floor is not None:
        low[1] = min(low[1], floor)
    margin = 1.1 if not roams else 2.1 if axes is _OBLIQUE else 1.5  # a free body turns, jumps and falls
    width = margin * max(high[0] - low[0], (high[1] - low[1]) * _WIDTH / _HEIGHT)
    follows = np.array([roams, roams and axes is not _SIDE], np.float32)
    anchor = np.float32(data.geom_xpos[followed].mean(0) if roams else np.zeros(3))
    return _Camera(axes, np.float32((low + high) / 2), float(width), follows, anchor, floor)


def _swings(model: Any) -> Iterator[Any]:
    """The first pose, then each hinge and each limited slide moved through its range."""
    kinds = libraries()[1].JointType
    yield model.qpos0
    for joint, (kind, is_limited) in enumerate(zip(model.jnt_type, model.jnt_limited, strict=True)):
        if kind == kinds.HINGE or (kind == kinds.SLIDE and is_limited):
            low, high = model.jnt_range[joint] if is_limited else (-np.pi, np.pi)
            for value in np.linspace(low, high, 5):
                yield np.where(np.arange(model.nq) == model.jnt_qposadr[joint], value, model.qpos0)


def _corners(model: Any, qpos: Any, geoms: Any, axes: Any) -> Any:
    """Opposite corners, in the picture, of each geom's bounding box."""
    if not len(geoms):
        return np.array([[-1, -1], [1, 1]])
    mujoco, _ = libraries()
    data = mujoco.MjData(model)
    data.qpos = qpos
    mujoco.mj_kinematics(model, data)
    places, frames = data.geom_xpos[geoms] @ axes.T, axes @ data.geom_xmat[geoms].reshape(-1, 3, 3)
    reach = np.einsum("gij,gj->gi", np.abs(frames), model.geom_aabb[geoms, 3:])
    return np.concatenate([places - reach, places + reach])
