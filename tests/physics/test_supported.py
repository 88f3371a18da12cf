"""What the engine refuses, and with which reason."""

import jax
import mujoco
import numpy as np
import pytest

from jaxenv.physics import rigid
from tests.physics.models import FOLDER, compiled, specialised

KNEE, BALL, MOTOR = '<joint name="knee"', '<geom pos="-0.3 0 0.08"', "<motor"
TENDON = '<tendon><fixed {}><joint joint="knee" coef="1"/></fixed></tendon><actuator>'
BODY = "<body pos='0 0 1'>{}</body></worldbody>"


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("<option", '<option integrator="implicitfast"', "IMPLICITFAST as integrator"),
        ("<option", '<option cone="elliptic"', "ELLIPTIC as cone"),
        ("<option", '<option noslip_iterations="2"', "noslip_iterations in <option>"),
        ('0.005"/>', '0.005"><flag override="enable"/></option>', "OVERRIDE as enableflags"),
        ('0.005"/>', '0.005"><flag damper="disable"/></option>', "DAMPER as disableflags"),
        (KNEE, f'{KNEE} frictionloss="1"', "frictionloss"),
        (KNEE, f'{KNEE} margin="1"', "a range narrower than twice its margin"),
        (KNEE, f'{KNEE} solreflimit="0.02 -1"', "a solref whose numbers differ in sign"),
        ('damping="0.1"', 'damping="0.1 2"', "polynomial damping in <joint>"),
        (BALL, f'{BALL} condim="4"', "torsional or rolling friction"),
        (BALL, f'{BALL} gap="0.1"', "gap in <geom>"),
        (BALL, f'{BALL} fluidshape="ellipsoid"', "fluidshape in <geom>"),
        ("<body>", '<body gravcomp="1">', "gravcomp in <body>"),
        (MOTOR, '<general dyntype="filter"', "FILTER as actuator_dyntype"),
        (MOTOR, '<motor armature="1"', "armature in <general>"),
        ("<actuator>", TENDON.format('armature="1"'), "armature in <fixed>"),
        ("<actuator>", TENDON.format('actuatorfrcrange="-1 1"'), "actuatorfrcrange in <fixed>"),
        ("<actuator>", '<equality><joint joint1="knee"/></equality><actuator>', "<equality>"),
        ("</worldbody>", BODY.format('<joint type="ball"/><geom size="1"/>'), "BALL as jnt_type"),
        (
            "</worldbody>",
            BODY.format('<joint/><geom type="box" size="1 1 1"/>'),
            "collisions of PLANE with BOX",
        ),
        (
            "</worldbody>",
            BODY.format('<joint type="free" stiffness="1"/><geom size="1"/>'),
            "on a free joint",
        ),
        ("</worldbody>", "<body mocap='true'/></worldbody>", "mocap in <body>"),
        (
            "</worldbody>",
            '<geom type="capsule" size="1 1"/>'
            + BODY.format('<joint type="slide"/><geom type="capsule" size="1 1"/>'),
            "two capsules that are always parallel",
        ),
        ("</worldbody>", '<body><freejoint/><geom size="1"/></body>' * 7 + "</worldbody>", "47 degrees"),
    ],
    ids=lambda text: text[:30],
)
def test_what_would_be_simulated_otherwise_is_refused(old, new, reason):
    assert old in FOLDER
    assert reason in "; ".join(rigid.unsupported(*compiled(FOLDER.replace(old, new))))


def test_what_a_later_mujoco_may_add_is_refused():
    model, _ = compiled(FOLDER)
    model.opt.enableflags, model.opt.disableflags = 1 << 29, 1 << 30
    xml = '<mujoco><worldbody><body><joint backlash="1"/><magnet/></body></worldbody></mujoco>'
    found = " ".join(rigid.unsupported(model, xml))
    for part in ("backlash in <joint>", "<magnet>", "enableflags", "disableflags"):
        assert part in found


@pytest.mark.parametrize(
    ("option", "reasons"),
    [
        ("", []),
        ('solver="PGS"', ["PGS as solver"]),
        ('iterations="1" ls_iterations="4"', ["iterations below 20", "ls_iterations below 20"]),
        ('tolerance="0.01"', ["a tolerance above 1e-6"]),
    ],
)
def test_options_that_make_mujocos_solver_stop_short_are_named(option, reasons):
    model = mujoco.MjModel.from_xml_string(FOLDER.replace("<option", f"<option {option}"))
    assert rigid.stops_short(model) == reasons


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda model, x: rigid.step(model, 1, x[:4], x, x[:1]), r"qpos must have shape \(5,\), got \(4,\)"),
        (lambda model, x: rigid.step(model, 1, x, x, x), r"ctrl must have shape \(1,\)"),
        (
            lambda model, x: rigid.step(model, 1, x, x, x[:1], rigid.Changes(x)),
            r"mass must have shape \(4,\)",
        ),
        (lambda model, x: rigid.derive(model, ("qM",), x), "'qM' is not among the fields"),
        (lambda model, x: rigid.derive(model, ("cvel",), x), "cvel needs qvel"),
        (lambda model, x: rigid.derive(model, ("cfrc_ext",), x, x), "cfrc_ext needs qacc and ctrl"),
    ],
)
def test_a_bad_argument_is_named(call, reason):
    with pytest.raises(ValueError, match=reason):
        jax.eval_shape(lambda x: call(specialised(FOLDER), x), np.zeros(5, np.float32))


@pytest.mark.parametrize(
    ("option", "site", "sensor", "reason"),
    [
        ('integrator="RK4"', "sphere", "", "with RK4"),
        ("", "box", "", "spherical sites"),
        ("", "sphere", 'nsample="2" delay="0.01"', "no delay"),
    ],
)
def test_a_touch_sensor_that_would_read_otherwise_is_refused(option, site, sensor, reason):
    text = FOLDER.replace("<option", f"<option {option}").replace(
        BALL, f'<site name="s" type="{site}"/>{BALL}'
    )
    model = specialised(text.replace("<actuator>", f'<sensor><touch site="s" {sensor}/></sensor><actuator>'))
    with pytest.raises(ValueError, match=reason):
        jax.eval_shape(lambda x: rigid.derive(model, ("touch",), x, x, x, x[:1]), np.zeros(5, np.float32))
