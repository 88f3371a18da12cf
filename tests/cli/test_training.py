"""`jaxenv train`, `eval` and `render`, and runs that are killed."""

import contextlib
import csv
import errno
import io
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import jax
import numpy as np
import pytest
from PIL import Image

import jaxenv
from jaxenv._util import _memory
from jaxenv.agents import PPO, _model_file, load_run
from jaxenv.cli import main
from tests.support import ROOT, assert_same, deep, key

pytestmark = pytest.mark.earlier_generator

TRAIN = ["train", "cartpole", "--total-steps", "1e4", "--num-envs", "16", "--set", "hidden_sizes=(16,)"]
UPDATES = 10_000 // (16 * 32)
FILES = ["checkpoint.npz", "curve.svg", "metrics.csv", "rollout.gif"]


def run(*arguments):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        assert main([*map(str, arguments), "--json"]) == 0
    return json.loads(output.getvalue(), parse_constant=pytest.fail)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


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


def test_an_interrupt_that_comes_during_a_finaliser_is_not_lost(monkeypatch):
    class Interrupted:
        def __del__(self):
            raise KeyboardInterrupt

    def work_on(_):
        Interrupted()
        for _ in range(1000):
            time.sleep(0.01)

    monkeypatch.setattr("jaxenv.cli._training._recipe", work_on)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background has none
    try:
        assert main(TRAIN) == 130
    finally:
        signal.signal(signal.SIGINT, handler)


@pytest.mark.slow
def test_an_interrupt_while_compiling_ends_cleanly_and_says_that_it_saved(tmp_path):
    script = """
import os, signal, threading, jax
from jaxenv.cli import main
def on_lowered(event, *_, **__):
    if event.endswith("to_mlir_module_duration") and os.path.exists("run/checkpoint.npz") and not sent:
        sent.append(threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start())
sent = []
signal.signal(signal.SIGINT, signal.default_int_handler)
jax.monitoring.register_event_duration_secs_listener(on_lowered)
main()
"""
    command = [sys.executable, "-c", script, "train", "CartPole-v1", "--total-steps", "1e9", "--out", "run"]
    variables = os.environ | {"JAX_ENABLE_COMPILATION_CACHE": "false"}
    ended = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True, timeout=300)
    assert (ended.returncode, "The same command resumes" in ended.stderr) == (130, True)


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
@pytest.mark.parametrize("devices", [1, deep(2)])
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
        assert any(name.endswith(".partial") for name in contents(killed))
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


def test_a_second_trainer_is_refused_while_the_first_is_in_the_folder(
    unbroken, tmp_path, monkeypatch, capsys
):
    statuses = []

    def start_others(bar, step, **_):
        if step + 1 == 512:
            statuses.extend(main([*TRAIN, "--quiet", *more]) for more in ([], ["--overwrite"]))

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(jaxenv.ProgressBar, "update", start_others)
    run(*TRAIN)
    assert statuses == [2, 2]
    assert capsys.readouterr().err.count("another `jaxenv train` is writing to runs") == 2
    assert contents(tmp_path / "runs" / "CartPole-v1-ppo-0") == contents(unbroken[0])


@pytest.mark.slow
def test_of_processes_started_together_one_trains_and_its_run_is_kept(tmp_path):
    command = [sys.executable, "-m", "jaxenv", *TRAIN, "--quiet", "--out", tmp_path, "--seed"]
    jobs = [subprocess.Popen([*command, str(seed)], cwd=ROOT) for seed in range(2)]
    statuses = [job.wait() for job in jobs]
    assert sorted(statuses) == [0, 2]
    assert jaxenv.load_metadata(tmp_path / "checkpoint.npz")["seed"] == statuses.index(0)


def full_disk(*_, **__):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize("failing", ["jaxenv.save", "jaxenv.render.gif", "shutil.copyfileobj"])
def test_an_overwrite_that_fails_leaves_the_old_files_whole(unbroken, copy, monkeypatch, failing):
    monkeypatch.setattr(failing, full_disk)
    assert main([*TRAIN, "--out", str(copy), "--seed", "1", "--overwrite"]) == 2
    assert contents(copy) == contents(unbroken[0])


def test_an_overwrite_that_diverges_leaves_the_folder_as_it_was(unbroken, copy):
    assert main([*TRAIN, "--out", str(copy), "--set", "learning_rate=1e38", "--overwrite"]) == 2
    assert contents(copy) == contents(unbroken[0])
    assert sorted(path.name for path in copy.iterdir()) == FILES


def test_an_interrupted_overwrite_resumes_and_only_then_replaces(unbroken, tmp_path, monkeypatch):
    def interrupt(bar, step, **_):
        if step + 1 == 7 * 512:
            raise KeyboardInterrupt

    run(*TRAIN, "--out", tmp_path, "--seed", 1)
    old = contents(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(jaxenv.ProgressBar, "update", interrupt)
        assert main([*TRAIN, "--out", str(tmp_path), "--overwrite"]) == 130
    assert main([*TRAIN, "--out", str(tmp_path), "--set", "learning_rate=1e38", "--overwrite"]) == 2
    assert contents(tmp_path) == old
    assert run(*TRAIN, "--out", tmp_path)["resumed_from"] == 7 * 512
    assert contents(tmp_path) == contents(unbroken[0]) != old
    assert sorted(path.name for path in tmp_path.iterdir()) == FILES


def test_a_run_whose_update_cannot_fit_is_refused_in_one_line(tmp_path, capsys):
    # Its state is 5 MiB. The observations of one update alone are 1e5 * 1e6 * 16 bytes.
    large = ["--num-envs", "1e5", "--set", "num_steps=1000000", "--total-steps", "1e12"]
    assert main([*TRAIN, *large, "--out", str(tmp_path / "run")]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "Training on 100,000 lanes" in line
    assert "TiB, but memory holds" in line
    assert not (tmp_path / "run").exists()


def test_arrays_that_never_exist_together_are_not_added_up(monkeypatch):
    def chain(values):
        for _ in range(20):
            values = jax.numpy.sin(values)
        return values

    mebibyte = jax.ShapeDtypeStruct((2**18,), np.float32)
    monkeypatch.setattr(_memory, "_capacity", lambda: 4 * 2**20)
    _memory.require_for_call(chain, mebibyte, 1, "It", "")
    monkeypatch.setattr(_memory, "_capacity", lambda: 1.5 * 2**20)
    with pytest.raises(MemoryError, match=r"It needs 2\.0 MiB"):
        _memory.require_for_call(chain, mebibyte, 1, "It", "")


def test_an_allocation_that_fails_all_the_same_is_explained():
    with pytest.raises(MemoryError, match="It ran out of memory"), _memory.explaining_exhaustion("It", ""):
        jax.numpy.zeros((2**30, 2**28), np.uint8).block_until_ready()


def test_weights_that_are_not_finite_stop_the_run(tmp_path, capsys):
    assert main([*TRAIN, "--out", str(tmp_path), "--set", "learning_rate=1e38"]) == 2
    assert "at step 31, the weights are no longer finite" in capsys.readouterr().err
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
    jaxenv.save(checkpoint, {}, metadata=metadata | {"version": metadata["version"] + 1})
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


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("parts/inner.xml", ".3", "3"),
        ("meshes/tip.obj", "v 0 0 1", "v 0 0 2"),
        ("parts/attached.xml", ".2", ".4"),
    ],
)
def test_a_change_in_any_file_of_a_model_is_noticed(file, old, new, tmp_path):
    texts = {
        "main.xml": """<mujoco><compiler meshdir="meshes"/><include file="parts/outer.xml"/>
            <actuator><motor joint="x"/></actuator></mujoco>""",
        "parts/outer.xml": """<mujoco><include file="inner.xml"/>
            <asset><mesh file="tip.obj"/><model name="other" file="attached.xml"/></asset></mujoco>""",
        "parts/inner.xml": """<mujoco><worldbody><body><joint name="x" type="slide"/><body><joint/>
            <geom type="mesh" mesh="tip" pos="0 0 .3"/><attach model="other" body="ball" prefix="a"/>
            </body><geom size="1"/></body></worldbody></mujoco>""",
        "parts/attached.xml": """<mujoco><worldbody><body name="ball"><geom size=".2"/></body>
            </worldbody></mujoco>""",
        "meshes/tip.obj": "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n",
    }
    for name, text in texts.items():
        (path := tmp_path / "first" / name).parent.mkdir(exist_ok=True)
        path.write_text(text)
    params = {"xml_file": str(tmp_path / "first" / "main.xml")}
    stored = _model_file.record(jaxenv.make("InvertedPendulum-v5", **params), params)
    moved = (tmp_path / "first").rename(tmp_path / "moved")
    (moved / file).write_bytes(texts[file].replace("\n", "\r\n").encode())
    assert _model_file.is_unchanged(stored, moved / "main.xml")

    (moved / file).write_text(texts[file].replace(old, new))
    assert not _model_file.is_unchanged(stored, moved / "main.xml")
    as_first_released = {name: stored[name] for name in ("given", "path", "digest")}
    assert _model_file.is_unchanged(as_first_released, moved / "main.xml")
    (moved / file).unlink()
    assert not _model_file.is_unchanged(stored, moved / "main.xml")
