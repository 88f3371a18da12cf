"""`jaxenv train`, `eval` and `render`, and runs that are killed."""

import contextlib
import csv
import io
import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import jax
import numpy as np
import pytest
from PIL import Image

import jaxenv
from jaxenv.agents import PPO, load_run
from jaxenv.cli import main
from tests.support import ROOT, assert_same, key

pytestmark = pytest.mark.earlier_generator

TRAIN = ["train", "cartpole", "--total-steps", "1e4", "--num-envs", "16", "--set", "hidden_sizes=(16,)"]
UPDATES = 10_000 // (16 * 32)
FILES = ["checkpoint.npz", "curve.svg", "metrics.csv", "rollout.gif"]


def run(*arguments):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        assert main([*map(str, arguments), "--json"]) == 0
    return json.loads(output.getvalue(), parse_constant=pytest.fail)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run") / "new" / "folder"
    return folder, run(*TRAIN, "--out", folder)


@pytest.fixture
def copy(unbroken, tmp_path):
    return shutil.copytree(unbroken[0], tmp_path / "copy")


def test_train_writes_metrics_a_curve_a_checkpoint_and_a_gif(unbroken):
    folder, facts = unbroken
    assert sorted(contents(folder)) == FILES
    assert sorted(facts["files"].values()) == [str(folder / name) for name in FILES]
    assert (facts["id"], facts["steps"], facts["resumed_from"]) == ("CartPole-v1", UPDATES * 512, 0)
    assert facts["mean_return"] > 50  # random actions earn 22

    rows = list(csv.DictReader((folder / "metrics.csv").read_text().splitlines()))
    assert [row["steps"] for row in rows] == [str(512 * (index + 1)) for index in range(UPDATES)]
    for name, values in load_run(folder).metrics.items():
        np.testing.assert_array_equal(np.float32([row[name] or "nan" for row in rows]), values)
    assert "PPO on CartPole-v1" in "".join(ElementTree.parse(folder / "curve.svg").getroot().itertext())
    with Image.open(folder / "rollout.gif") as gif:
        assert gif.n_frames > 100


def test_the_checkpoint_is_what_the_same_seed_gives_in_python(unbroken):
    agent, state, _ = load_run(unbroken[0])
    assert agent == PPO.tuned("CartPole-v1", total_steps=10_000, num_envs=16, hidden_sizes=(16,))
    expected = agent.init(key(0))
    for _ in range(UPDATES):
        expected, _ = agent.update(expected)
    assert_same(state._replace(key=None), expected._replace(key=None))


def test_eval_and_render_read_the_checkpoint(unbroken, tmp_path):
    folder, facts = unbroken
    assert run("eval", folder)["mean_return"] == facts["mean_return"]
    assert run("eval", folder / "checkpoint.npz", "--stochastic")["mean_return"] != facts["mean_return"]
    cut_short = run("eval", folder, "--max-steps", 3)
    assert (cut_short["unfinished_episodes"], cut_short["mean_return"]) == (100, None)
    run("render", folder, "--out", tmp_path / "again.gif")
    assert (tmp_path / "again.gif").read_bytes() == (folder / "rollout.gif").read_bytes()


def test_an_interrupt_saves_and_the_same_command_resumes_bit_for_bit(unbroken, tmp_path, monkeypatch):
    def interrupt_once(bar, step, **_):
        if step + 1 == 7 * 512:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(jaxenv.ProgressBar, "update", interrupt_once)
        assert main([*TRAIN, "--out", str(tmp_path)]) == 130
    assert run(*TRAIN, "--out", tmp_path)["resumed_from"] == 7 * 512
    assert contents(tmp_path) == contents(unbroken[0])


# Dies as under `kill -9` when it is about to put the nth file in place, with the new file half written.
KILLED = """
import os, signal, sys
from jaxenv.cli import main
left = int(sys.argv[1])
def audit(event, arguments):
    global left
    if event == "os.rename" and sys.argv[-1] in str(arguments[1]) and (left := left - 1) == 0:
        os.truncate(arguments[0], os.path.getsize(arguments[0]) // 2)
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(audit)
main(sys.argv[2:])
"""


@pytest.mark.slow
@pytest.mark.parametrize("devices", [1, 2])
def test_a_run_killed_in_mid_write_ends_bit_for_bit_as_the_unbroken_one(devices, tmp_path, monkeypatch):
    monkeypatch.setenv("JAX_NUM_CPU_DEVICES", "8")
    command, killed = (
        [*TRAIN, "--devices", str(devices), "--checkpoint-every", "0", "--out"],
        tmp_path / "killed",
    )
    # After the first checkpoint, each update writes a checkpoint, the metrics and the curve.
    for nth, updates_kept in [(11, 3), (5, 5)][: 3 - devices]:
        # One process compiles for itself, so that the bits are not those of one cached program alone.
        monkeypatch.setenv("JAX_ENABLE_COMPILATION_CACHE", str((devices, nth) != (1, 5)))
        died = subprocess.run([sys.executable, "-c", KILLED, str(nth), *command, killed], cwd=ROOT)
        assert died.returncode == -signal.SIGKILL
        assert contents(killed).keys() - set(FILES)
        assert jaxenv.load_metadata(killed / "checkpoint.npz")["updates"] == updates_kept
    assert run(*command, killed)["resumed_from"] == updates_kept * 512
    run(*command, tmp_path / "unbroken")
    assert contents(killed) == contents(tmp_path / "unbroken")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--seed", "1"], "its seed is 0, not 1"),
        (["--agent", "PQN"], "its agent is 'ppo', not 'pqn'"),
        (["--set", "gamma=0.5"], "its gamma is 0.99, not 0.5"),
        (["--param", "gravity=1"], "its params is {}, not {'gravity': 1}"),
        (["--set", "gama=0.5", "--overwrite"], "Did you mean 'gamma'"),
        (["--set", "sharding=2"], "See --devices"),
        (["--devices", "9"], "JAX_NUM_CPU_DEVICES=9"),
        (["--devices", "3", "--overwrite"], "16 lanes do not divide among the 3 devices"),
    ],
)
def test_a_refused_command_leaves_the_folder_as_it_was(unbroken, copy, capsys, options, message):
    assert main([*TRAIN, "--out", str(copy), *options]) == 2
    assert message in capsys.readouterr().err
    assert contents(copy) == contents(unbroken[0])


def test_files_with_no_checkpoint_are_replaced_only_on_request(unbroken, tmp_path, capsys):
    (tmp_path / "metrics.csv").write_text("mine")
    assert main([*TRAIN, "--out", str(tmp_path)]) == 2
    assert "--overwrite" in capsys.readouterr().err
    assert contents(tmp_path) == {"metrics.csv": b"mine"}
    run(*TRAIN, "--out", tmp_path, "--overwrite")
    assert contents(tmp_path) == contents(unbroken[0])


def test_divergence_stops_the_run(tmp_path, capsys):
    assert main([*TRAIN, "--out", str(tmp_path), "--set", "learning_rate=1e38"]) == 2
    assert "diverged at step 512" in capsys.readouterr().err
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(load_run(tmp_path).state.params))


@pytest.mark.parametrize("command", ["eval", "render"])
def test_a_missing_truncated_or_foreign_checkpoint_is_named(command, copy, capsys):
    def complaint(path):
        assert main([command, str(path)]) == 2
        return capsys.readouterr().err

    checkpoint = copy / "checkpoint.npz"
    assert "there is no checkpoint at CartPole-v1" in complaint("CartPole-v1")
    assert "metrics.csv" in complaint(copy / "metrics.csv")
    metadata = jaxenv.load_metadata(checkpoint)
    checkpoint.write_bytes(checkpoint.read_bytes()[:-100])
    assert "truncated" in complaint(copy)
    jaxenv.save(checkpoint, {"weights": np.ones(2)})
    assert "no checkpoint of `jaxenv train`" in complaint(copy)
    jaxenv.save(checkpoint, {}, metadata=metadata | {"version": 2})
    assert "Upgrade jaxenv" in complaint(copy)


@pytest.mark.slow
def test_a_run_finds_its_model_from_elsewhere_and_notices_a_change(tmp_path, monkeypatch, capsys):
    import gymnasium

    text = (
        Path(gymnasium.__file__).with_name("envs").joinpath("mujoco/assets/inverted_pendulum.xml").read_text()
    )
    (first := tmp_path / "first").mkdir()
    (first / "my.xml").write_text(text)
    monkeypatch.chdir(first)
    train = ["train", "InvertedPendulum-v5", "--param", "xml_file=my.xml", "--out", "run", *TRAIN[2:]]
    run(*train)
    monkeypatch.chdir(tmp_path)
    assert load_run("first/run").agent.env.unwrapped.xml_file == str(first / "my.xml")

    monkeypatch.chdir(moved := first.rename(tmp_path / "moved"))
    (moved / "my.xml").write_bytes(text.replace("\n", "\r\n").encode())
    assert load_run("run").agent.env.unwrapped.xml_file == str(moved / "my.xml")

    (moved / "my.xml").write_text(text.replace("-9.81", "-50"))
    with pytest.warns(UserWarning, match="my.xml has changed since"):
        load_run("run")
    assert main(train) == 2
    assert "its model is not what" in capsys.readouterr().err
