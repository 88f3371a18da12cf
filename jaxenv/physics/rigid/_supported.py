"""The features of MuJoCo that the engine simulates. Any other is refused, a future one too.

Before adding to a list here, add the feature to the random models in tests/physics/models.py.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from jaxenv._util._extras import require
from jaxenv.physics._vetting import any_stay_parallel, enum_name, unknown_choices, unknown_xml
from jaxenv.physics.rigid._model import CAPSULE, FREE, PLANE, SPHERE, colliding_geoms

_LIMITS = "limited range margin solreflimit solimplimit"
# Without friction loss, which `_unknown_values` refuses, these do nothing.
_FRICTION_LOSS = "frictionloss solreffriction solimpfriction"
_ATTRIBUTES = {
    "mujoco": "model",
    **dict.fromkeys(["default", "asset", "custom", "worldbody", "contact", "actuator"], ""),
    "option": "timestep gravity wind density viscosity magnetic impratio integrator cone jacobian solver "
    "iterations tolerance ls_iterations ls_tolerance "
    # These serve features that are refused.
    "noslip_tolerance sleep_tolerance ccd_iterations ccd_tolerance sdf_initpoints sdf_iterations "
    "o_margin o_solref o_solimp o_friction",
    "numeric": "size data",
    "mesh": "file content_type scale refpos refquat vertex normal face texcoord facetexcoord smoothnormal "
    "inertia maxhullvert builtin params",
    "frame": "pos quat",
    "body": "pos quat simple fuse sleep",
    "inertial": "pos quat mass diaginertia",
    "freejoint": "align",
    "joint": "type pos axis ref springref armature stiffness damping actuatorfrclimited actuatorfrcrange "
    f"{_LIMITS} {_FRICTION_LOSS}",
    "geom": "type size pos quat mesh fitscale mass density shellinertia castshadow "
    "contype conaffinity condim priority friction solmix solref solimp margin",
    "site": "type size pos quat mesh",
    "exclude": "body1 body2",
    **dict.fromkeys(["tendon", "fixed"], f"springlength width stiffness damping {_LIMITS} {_FRICTION_LOSS}"),
    "fixed/joint": "joint coef",
    "general": "joint tendon gear input lengthrange ctrllimited ctrlrange forcelimited forcerange "
    "actlimited actrange actdim dyntype dynprm gaintype gainprm biastype biasprm",
}
_CHOICES = {
    "opt.integrator": ("mjtIntegrator", "EULER RK4"),
    "opt.enableflags": ("mjtEnableBit", "ENERGY FWDINV INVDISCRETE"),  # diagnostics
    "opt.disableflags": (
        "mjtDisableBit",
        "CONSTRAINT EQUALITY FRICTIONLOSS LIMIT CONTACT GRAVITY CLAMPCTRL WARMSTART FILTERPARENT ACTUATION "
        "REFSAFE EULERDAMP SENSOR MIDPHASE AUTORESET NATIVECCD ISLAND MULTICCD",
    ),
    "jnt_type": ("mjtJoint", "FREE SLIDE HINGE"),
    "actuator_trntype": ("mjtTrn", "JOINT TENDON"),
    "actuator_dyntype": ("mjtDyn", "NONE"),
    "actuator_gaintype": ("mjtGain", "FIXED AFFINE"),
    "actuator_biastype": ("mjtBias", "NONE AFFINE"),
}
_MIXING = {"opt.solmix": ("mjtSolMix", "AVERAGE"), "opt.fricmix": ("mjtFricMix", "MAX")}  # from MuJoCo 4
# The program grows with the model, and beyond these takes minutes to compile.
_MOST_DOFS, _MOST_PAIRS = 40, 400


def unsupported(model: Any, xml: str) -> list[str]:
    """What a compiled model, which MuJoCo writes as `xml`, uses that the engine would get wrong."""
    mujoco = require("mujoco", "mujoco")
    choices = _CHOICES | (_MIXING if hasattr(model.opt, "solmix") else {})
    found = [*unknown_xml(xml, _ATTRIBUTES), *unknown_choices(mujoco, model, choices)]
    return list(dict.fromkeys([*found, *_unknown_collisions(mujoco, model), *_unknown_values(mujoco, model)]))


def stops_short(model: Any) -> list[str]:
    """The options with which MuJoCo's solver may stop short of the optimum, which the engine always finds."""
    mujoco, options, found = require("mujoco", "mujoco"), model.opt, []
    if options.solver != mujoco.mjtSolver.mjSOL_NEWTON:
        found.append(f"{enum_name(mujoco.mjtSolver, options.solver)} as solver")
    found += [f"{name} below 20" for name in ("iterations", "ls_iterations") if getattr(options, name) < 20]
    return found + ["a tolerance above 1e-6"] * (options.tolerance > 1e-6)


def _unknown_collisions(mujoco: Any, model: Any) -> Iterator[str]:
    pairs = np.array(colliding_geoms(model), int).reshape(-1, 2)
    if len(pairs) > _MOST_PAIRS:
        yield f"over {_MOST_PAIRS} pairs of geoms that can collide"
    for first, second in np.unique(model.geom_type[pairs], axis=0):
        if first not in (PLANE, SPHERE, CAPSULE) or second not in (SPHERE, CAPSULE):
            yield f"collisions of {enum_name(mujoco.mjtGeom, first)} with {enum_name(mujoco.mjtGeom, second)}"
    geoms = np.unique(pairs)
    if model.body_weldid[model.geom_bodyid[geoms[model.geom_type[geoms] == PLANE]]].any():
        yield "a plane that moves"
    if (model.geom_condim[geoms] > 3).any():
        yield "torsional or rolling friction"
    if (model.geom_condim[geoms] > 1).any() and model.opt.cone != mujoco.mjtCone.mjCONE_PYRAMIDAL:
        yield f"{enum_name(mujoco.mjtCone, model.opt.cone)} as cone"
    # MuJoCo gives those two contacts.
    if any_stay_parallel(mujoco, model, pairs[(model.geom_type[pairs] == CAPSULE).all(1)]):
        yield "collisions of two capsules that are always parallel"


def _unknown_values(mujoco: Any, model: Any) -> Iterator[str]:
    if not 0 < model.nv <= _MOST_DOFS:
        yield f"{model.nv} degrees of freedom, where 1 to {_MOST_DOFS} are supported"
    if model.dof_frictionloss.any() or model.tendon_frictionloss.any():
        yield "frictionloss"
    if model.nu != len(model.actuator_trntype) or model.na:
        yield "an actuator with activations or several inputs"
    is_free = model.jnt_type == FREE
    driven = model.actuator_trnid[model.actuator_trntype == int(mujoco.mjtTrn.mjTRN_JOINT), 0]
    if is_free[driven].any() or model.jnt_stiffness[is_free].any():
        yield "an actuator or a spring on a free joint"
    for kind in ("jnt", "tendon"):
        limited, span, margin = (getattr(model, f"{kind}_{name}") for name in ("limited", "range", "margin"))
        if (limited.astype(bool) & (np.ptp(span, axis=1) < 2 * margin)).any():
            yield "a range narrower than twice its margin"
    solrefs = np.concatenate([model.geom_solref, model.jnt_solref, model.tendon_solref_lim])
    if ((solrefs[:, 0] > 0) != (solrefs[:, 1] > 0)).any():
        yield "a solref whose numbers differ in sign"
