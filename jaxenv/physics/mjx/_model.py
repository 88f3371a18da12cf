"""MJX, and a model in its form."""

import contextlib
import copy
import functools
import io
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxenv._util import _compat
from jaxenv._util._extras import require
from jaxenv.physics._mjcf import ModelFile
from jaxenv.physics.mjx._supported import has_contacts, unsupported


@functools.cache
def libraries() -> tuple[Any, Any]:
    """MuJoCo and MJX, imported on first use."""
    mujoco = require("mujoco", "mujoco")
    with contextlib.redirect_stdout(io.StringIO()):  # MJX prints that Warp, which is not used, is missing
        return mujoco, require("mujoco.mjx", "mujoco")


def for_mjx(file: ModelFile) -> tuple[Any, Any]:
    """The `mjx.Model`, and an `mjx.Data` at rest."""
    return jax.tree.map(jnp.asarray, _converted(file))


def lacking(file: ModelFile) -> str:
    """What a model uses that MJX would not simulate rightly, if anything."""
    if features := unsupported(libraries()[0], file.compiled, file.xml):
        return "; ".join(features)
    try:
        _converted(file)
    except NotImplementedError as error:
        return str(error)
    return ""


def colliding_types(model: Any) -> Any:
    """The geoms' types, with boxes for cylinders: MJX then makes room for all four contacts with a plane."""
    kinds = libraries()[1].GeomType
    return np.where(model.geom_type == kinds.CYLINDER, kinds.BOX, model.geom_type).astype(np.int32)


@functools.lru_cache(maxsize=32)
def _converted(model: ModelFile) -> tuple[Any, Any]:
    # As NumPy arrays, they belong to no trace and no device.
    with jax.ensure_compile_time_eval(), _compat.enable_x64(False):
        return jax.device_get(convert(model.compiled))


def convert(compiled: Any) -> tuple[Any, Any]:
    """The `mjx.Model` and a blank `mjx.Data`, for a model that has been vetted."""
    mujoco, mjx = libraries()
    # MJX refuses some things that change no motion: diagnostics, most sensors, geoms that never collide.
    compiled = copy.copy(compiled)
    compiled.opt.enableflags = 0
    sensors = mujoco.mjtSensor
    compiled.sensor_type[compiled.sensor_type != int(sensors.mjSENS_TOUCH)] = sensors.mjSENS_CLOCK
    if not has_contacts(mujoco, compiled):
        compiled.geom_contype[:] = compiled.geom_conaffinity[:] = 0
    model = mjx.put_model(compiled, impl="jax")
    compiled.geom_type[:] = colliding_types(compiled)
    return model, mjx.make_data(compiled, impl="jax")
