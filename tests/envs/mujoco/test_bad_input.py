"""What is refused, with which reason, and which untidy files are read like clean ones."""

import codecs
import sys
from pathlib import Path

import jax
import mujoco
import numpy as np
import pytest

import jaxenv
from jaxenv.envs.mujoco import MujocoEnv
from tests.support import key

SLIDER = Path(__file__).parent / "models" / "slider.xml"
TEXT = SLIDER.read_text()


class Task(MujocoEnv):
    xml_file = SLIDER

    def reward(self, before, action, after):
        return after.qvel[0]


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        (TEXT, "", "not a valid MJCF model"),
        ("</worldbody>", "", "not a valid MJCF model: XML parse error"),
        ("<body>", "<body><wheel/>", "not a valid MJCF model: .*wheel"),
        ('joint="x"', 'joint="y"', "not a valid MJCF model: .*'y'"),
        ("<option", '<include file="lost.xml"/><option', "not a valid MJCF model: .*lost.xml"),
        ('<motor joint="x" ctrlrange="-1 1"/>', "", "has no actuators"),
        ('timestep="0.01"', 'timestep="0"', "timestep of 0.0, which must be above 0"),
        ('timestep="0.01"', 'timestep="-1"', "timestep of -1.0, which must be above 0"),
        ("<option", '<option solver="PGS"', "not supported on MJX: .*PGS.*With backend='rigid'"),
        ("<option", '<option integrator="implicit"', "not supported on MJX: .*IMPLICIT"),
        ("<option", '<option noslip_iterations="3"', "not supported on MJX: noslip_iterations"),
        ("<geom", '<geom fluidshape="ellipsoid"', "not supported on MJX: fluidshape"),
        ("<body>", '<geom type="cylinder" size="1 1"/><body>', "not supported on MJX: .*CYLINDER.*BOX"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_model_is_refused_with_the_reason(old, new, reason, tmp_path):
    (file := tmp_path / "model.xml").write_text(TEXT.replace(old, new))
    with pytest.raises(ValueError, match=f"model.xml .*{reason}"):
        Task(xml_file=file)


@pytest.mark.parametrize(
    ("id", "params", "error", "reason"),
    [
        ("Hopper-v5", {"xml_file": "hoper.xml"}, FileNotFoundError, "'hoper.xml' is not a Gymnasium model"),
        ("Hopper-v5", {"xml_file": SLIDER.parent}, FileNotFoundError, "nor a file at"),
        ("Hopper-v5", {"xml_file": TEXT}, ValueError, "not its text"),
        ("Hopper-v5", {"xml_file": 3}, TypeError, "xml_file must be the path"),
        ("Hopper-v5", {"xml_file": SLIDER}, ValueError, "needs a model with nq >= 3"),
        ("Hopper-v5", {"frame_skip": 0}, ValueError, "frame_skip must be at least 1"),
        ("Hopper-v5", {"healthy_z_range": (2, 1)}, ValueError, "healthy_z_range must have its low end first"),
        ("Hopper-v5", {"healthy_z_range": 1}, ValueError, "healthy_z_range must be a pair"),
        ("Hopper-v5", {"mass_scale": [1, 2]}, ValueError, "mass_scale must be one number, or 5"),
        ("Hopper-v5", {"mass_scale": 0}, ValueError, "mass_scale must be above 0"),
        ("Hopper-v5", {"friction_scale": np.nan}, ValueError, "friction_scale"),
        ("Ant-v5", {"main_body": "head"}, ValueError, "has no body 'head'.*torso"),
        ("Reacher-v5", {"xml_file": "hopper.xml"}, ValueError, "has no body 'fingertip'"),
    ],
)
def test_a_bad_keyword_is_refused_with_the_reason(id, params, error, reason):
    with pytest.raises(error, match=reason):
        jaxenv.make(id, **params)


@pytest.mark.parametrize(
    ("members", "error", "reason"),
    [
        ({"reward": MujocoEnv.reward}, NotImplementedError, "must define reward"),
        ({"reward": lambda self, before, action, after: after.qvel}, TypeError, "must give single numbers"),
        ({"reward": lambda self, *step: {"diverged": 1.0}}, ValueError, "has a term 'diverged'"),
        ({"reward": lambda self, *step: step[2].derived["xpos"]}, KeyError, r"set derived = \('xpos',\)"),
        ({"terminated": lambda self, state: state.derived["xmat"]}, KeyError, r"set derived = \('xmat',\)"),
        ({"derived": ["xpos"]}, ValueError, "derived must be a tuple, such as"),
        ({"derived": ("sensordata",)}, ValueError, "derived must be a tuple from xpos"),
        (
            {"initial": lambda self, key: self.state_at([0, 0], [0])},
            ValueError,
            r"qpos must have shape \(1,\)",
        ),
    ],
)
def test_a_faulty_subclass_is_told_its_fault(members, error, reason):
    def step():
        env = type("Faulty", (Task,), members)()
        return env.step(key(), env.reset(key())[0], env.action_space.zeros())

    with pytest.raises(error, match=reason):
        jax.eval_shape(step)


def test_a_missing_library_is_reported_with_the_install_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "mujoco", None)
    with pytest.raises(ImportError, match=r"jaxenv\[mujoco\]"):
        jaxenv.make("Ant-v5")


def test_marks_line_ends_and_includes_make_no_difference(tmp_path, monkeypatch):
    def untidy(text):
        return codecs.BOM_UTF8 + text.replace("\n", "\r\n\r\n").encode()

    (folder := tmp_path / "my modèls").mkdir()
    (folder / "part.xml").write_bytes(untidy(TEXT))
    (folder / "main.xml").write_bytes(untidy('<mujoco>\n<include file="part.xml"/>\n</mujoco>\n'))
    monkeypatch.chdir(tmp_path)
    for file in ("my modèls/part.xml", Path("my modèls/main.xml")):
        env = Task(xml_file=file)
        assert (env.dt, env.model.body_mass[1], env.action_space) == (0.01, 1, Task().action_space)


def test_a_file_that_one_of_gymnasiums_hides_is_pointed_out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("hopper.xml").write_text(TEXT)
    with pytest.warns(UserWarning, match="write './hopper.xml'"):
        assert Task(xml_file="hopper.xml").model.nu == 3
    assert Task(xml_file="./hopper.xml").model.nu == 1


def test_mujocos_remarks_on_a_model_are_warnings_and_leave_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mujoco.set_mju_user_warning(None)
    Path("model.xml").write_text(TEXT.replace("<option", '<compiler settotalmass="2"/><option'))
    jaxenv.make("HalfCheetah-v5")  # which has the same attribute
    with pytest.warns(UserWarning, match="model.xml: .*settotalmass"):
        Task(xml_file="model.xml")
    assert [file.name for file in tmp_path.iterdir()] == ["model.xml"]
