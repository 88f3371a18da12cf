"""The features of MuJoCo that are simulated as MuJoCo simulates them. Any other is refused, a future one too.

MJX loads many a model and then ignores or approximates a part of it. Before adding to a list here, add the
feature to the models that tests/envs/mujoco/test_features.py compares with C MuJoCo.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from jaxenv.physics._mujoco import major_version
from jaxenv.physics._vetting import any_stay_parallel, enum_name, unknown_choices, unknown_xml

_LIMITS = "limited range margin solreflimit solimplimit frictionloss solreffriction solimpfriction"
_FORCES = "stiffness damping actuatorfrclimited actuatorfrcrange"
_EQUALITY = "active solref solimp"
_ATTRIBUTES = {
    "mujoco": "model",
    **dict.fromkeys(["default", "asset", "custom", "worldbody", "contact", "actuator", "deformable"], ""),
    "option": "timestep gravity wind density viscosity magnetic impratio integrator cone jacobian solver "
    "iterations tolerance ls_iterations ls_tolerance "
    # These serve features that are refused.
    "noslip_tolerance sleep_tolerance ccd_iterations ccd_tolerance sdf_initpoints sdf_iterations "
    "o_margin o_solref o_solimp o_friction",
    "numeric": "size data",
    "mesh": "file content_type scale refpos refquat vertex normal face texcoord facetexcoord smoothnormal "
    "inertia maxhullvert builtin params",
    "hfield": "file content_type nrow ncol size elevation",
    "frame": "pos quat",
    "body": "pos quat mocap gravcomp simple fuse sleep",
    "inertial": "pos quat mass diaginertia",
    "freejoint": "align",
    "joint": f"type pos axis ref springref armature actuatorgravcomp {_LIMITS} {_FORCES}",
    "geom": "type size pos quat mesh hfield fitscale mass density shellinertia castshadow "
    "contype conaffinity condim priority friction solmix solref solimp margin gap",
    "site": "type size pos quat mesh",
    "pair": "geom1 geom2 condim friction solref solreffriction solimp margin gap",
    "exclude": "body1 body2",
    **dict.fromkeys(["tendon", "fixed", "spatial"], f"springlength width {_LIMITS} {_FORCES}"),
    "fixed/joint": "joint coef",
    "spatial/site": "site",
    "spatial/geom": "geom sidesite",
    "spatial/pulley": "divisor",
    "equality": _EQUALITY,
    "equality/connect": f"body1 body2 site1 site2 anchor {_EQUALITY}",
    "equality/weld": f"body1 body2 site1 site2 anchor relpose torquescale {_EQUALITY}",
    "equality/joint": f"joint1 joint2 polycoef {_EQUALITY}",
    "equality/tendon": f"tendon1 tendon2 polycoef {_EQUALITY}",
    "general": "joint jointinparent tendon site refsite gear input lengthrange ctrllimited ctrlrange "
    "forcelimited forcerange actlimited actrange actdim dyntype dynprm gaintype gainprm biastype biasprm",
}
_CHOICES = {
    "opt.integrator": ("mjtIntegrator", "EULER RK4 IMPLICITFAST"),
    "opt.solver": ("mjtSolver", "NEWTON CG"),
    "opt.cone": ("mjtCone", "PYRAMIDAL ELLIPTIC"),
    "opt.enableflags": ("mjtEnableBit", "ENERGY FWDINV INVDISCRETE"),  # diagnostics
    "opt.disableflags": (
        "mjtDisableBit",
        "CONSTRAINT EQUALITY FRICTIONLOSS LIMIT CONTACT GRAVITY CLAMPCTRL WARMSTART FILTERPARENT ACTUATION "
        "REFSAFE EULERDAMP SENSOR MIDPHASE AUTORESET NATIVECCD ISLAND MULTICCD",
    ),
    "jnt_type": ("mjtJoint", "FREE BALL SLIDE HINGE"),
    "actuator_trntype": ("mjtTrn", "JOINT JOINTINPARENT TENDON SITE"),
    "actuator_dyntype": ("mjtDyn", "NONE INTEGRATOR FILTER FILTEREXACT MUSCLE"),
    "actuator_gaintype": ("mjtGain", "FIXED AFFINE MUSCLE"),
    "actuator_biastype": ("mjtBias", "NONE AFFINE MUSCLE"),
}
# For other pairs, MJX finds other contact points than MuJoCo, or none.
_COLLIDING = {
    "PLANE": "SPHERE CAPSULE ELLIPSOID CYLINDER BOX",
    "SPHERE": "SPHERE CAPSULE BOX",
    "CAPSULE": "CAPSULE",
}
_RULE_OUT = "(contype, conaffinity or <exclude> can rule them out)"


def unsupported(mujoco: Any, model: Any, xml: str) -> list[str]:
    """What a compiled model, which MuJoCo writes as `xml`, uses that would not be simulated rightly."""
    found = [*unknown_xml(xml, _ATTRIBUTES), *unknown_choices(mujoco, model, _CHOICES)]
    if {"max_contact_points", "max_geom_pairs"} & {model.numeric(i).name for i in range(model.nnumeric)}:
        found.append("max_contact_points or max_geom_pairs, with which MJX drops contacts")
    return list(dict.fromkeys([*found, *_unknown_collisions(mujoco, model), *_unknown_values(mujoco, model)]))


def _unknown_collisions(mujoco: Any, model: Any) -> Iterator[str]:
    if not has_contacts(mujoco, model):
        return
    weld, geoms = model.body_weldid, np.flatnonzero(model.geom_contype | model.geom_conaffinity)
    first, second = (geoms[side] for side in np.triu_indices(len(geoms), 1))
    one, other = model.geom_bodyid[first], model.geom_bodyid[second]
    meets = (
        model.geom_contype[first] & model.geom_conaffinity[second]
        | model.geom_contype[second] & model.geom_conaffinity[first]
    ) != 0
    meets &= (weld[one] != weld[other]) & ~np.isin((one << 16) + other, model.exclude_signature)
    if not model.opt.disableflags & int(mujoco.mjtDisableBit.mjDSBL_FILTERPARENT):
        parent = weld[model.body_parentid[weld]]
        is_child = (parent[one] == weld[other]) | (parent[other] == weld[one])
        meets &= ~is_child | (weld[one] == 0) | (weld[other] == 0)
    pairs = np.r_[np.c_[first, second][meets], np.c_[model.pair_geom1, model.pair_geom2]]
    margins = np.r_[model.geom_margin[np.c_[first, second][meets]].sum(1), model.pair_margin]
    for *kinds, has_margin in np.unique(np.c_[np.sort(model.geom_type[pairs], 1), margins != 0], axis=0):
        a, b = (enum_name(mujoco.mjtGeom, kind) for kind in kinds)
        if b in ("PLANE", "HFIELD"):  # MuJoCo does not collide these either
            continue
        if b not in _COLLIDING.get(a, "").split():
            yield f"collisions of {a} with {b} {_RULE_OUT}"
        elif has_margin and (a, b) == ("SPHERE", "BOX"):
            yield "a margin between SPHERE and BOX"
    capsules = pairs[(model.geom_type[pairs] == int(mujoco.mjtGeom.mjGEOM_CAPSULE)).all(1)]
    if any_stay_parallel(mujoco, model, capsules):  # MuJoCo gives them two contacts, and MJX one
        yield f"collisions of two capsules that are always parallel {_RULE_OUT}"


def has_contacts(mujoco: Any, model: Any) -> bool:
    bits = mujoco.mjtDisableBit
    return not model.opt.disableflags & (int(bits.mjDSBL_CONTACT) | int(bits.mjDSBL_CONSTRAINT))


def _unknown_values(mujoco: Any, model: Any) -> Iterator[str]:
    """Known attributes, at values where MJX goes wrong."""
    if model.nu != len(model.actuator_trntype) or (model.actuator_actnum > 1).any():
        yield "an actuator with several inputs or activations"
    if model.opt.integrator == mujoco.mjtIntegrator.mjINT_IMPLICITFAST:
        if (model.actuator_gaintype == mujoco.mjtGain.mjGAIN_MUSCLE).any():
            yield "muscles with the implicitfast integrator"
        # From version 4, MuJoCo also leaves out the damping of actuators whose joint is at its force limit.
        is_damped = model.actuator_gainprm[:, 2].any() or model.actuator_biasprm[:, 2].any()
        is_limited = model.jnt_actfrclimited.any() or model.tendon_actfrclimited.any()
        if is_damped and is_limited and major_version(mujoco) >= 4:
            yield "actuatorfrcrange with damped actuators and implicitfast (an actuator's forcerange works)"
    fields = ("geom_solimp", "pair_solimp", "jnt_solimp", "dof_solimp", "eq_solimp")
    solimps = np.concatenate(
        [getattr(model, name) for name in (*fields, "tendon_solimp_lim", "tendon_solimp_fri")]
    )
    start, end, width = solimps.T[:3]
    if ((start > end) | (start != end) & (width <= 0)).any():
        yield "a solimp that falls, or that rises over no width"
    for kind in ("jnt", "tendon"):
        limited, span, margin = (getattr(model, f"{kind}_{name}") for name in ("limited", "range", "margin"))
        if (limited.astype(bool) & (np.ptp(span, axis=1) < 2 * margin)).any():
            yield "a range narrower than twice its margin"
    wraps = np.isin(model.wrap_type, [int(mujoco.mjtWrap.mjWRAP_SPHERE), int(mujoco.mjtWrap.mjWRAP_CYLINDER)])
    wraps &= model.wrap_prm >= 0
    for geom, site in zip(model.wrap_objid[wraps], model.wrap_prm[wraps].astype(int), strict=True):
        is_inside = np.linalg.norm(model.site_pos[site] - model.geom_pos[geom]) < model.geom_size[geom, 0]
        if is_inside or model.site_bodyid[site] != model.geom_bodyid[geom]:
            yield "a sidesite inside its geom, or on another body"
