"""A user's own environment, over several seeds, from `train` to `compare`."""

import csv
import shutil
import sys

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

import jaxenv
from jaxenv.agents import load_run
from jaxenv.cli import main
from tests.agents.tasks import Quiz
from tests.cli.test_training import contents, run
from tests.support import key

pytestmark = pytest.mark.slow

QUIZ = "tests.agents.tasks:Quiz"
SETTINGS = "hidden_sizes=(8,)", "num_steps=4", "learning_starts=64", "gradient_steps=4", "buffer_size=256"
TRAIN = ["train", QUIZ, "--agent", "dqn", "--total-steps", "1280", *(f"--set={each}" for each in SETTINGS)]
FAST, SEEDS = ["--set", "learning_rate=0.03"], ["--seed", "5", "--seeds", "4"]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    facts = run(*TRAIN, *FAST, *SEEDS, "--out", folder / "fast")
    run(*TRAIN, *SEEDS, "--set", "learning_rate=0.0", "--out", folder / "rate=0")
    return folder, facts


def complaint(capsys, *arguments):
    assert main(list(map(str, arguments))) == 2
    return capsys.readouterr().err


def test_each_of_several_seeds_is_that_seeds_own_run(runs):
    agent, _, metrics = load_run(runs[0] / "fast", env=Quiz())
    assert runs[1]["seed_returns"] == [1] * 4
    assert metrics["q"].shape == (4, 20)
    assert_allclose(metrics["q"][2], agent.train(key(7))[1]["q"], atol=1e-4)
    rows = list(csv.DictReader((runs[0] / "fast/metrics.csv").read_text().splitlines()))
    assert [(row["seed"], row["steps"]) for row in rows[19:21]] == [("5", "1280"), ("6", "64")]
    assert_allclose(np.float32([row["q"] or "nan" for row in rows]), metrics["q"].ravel())


def test_several_seeds_with_their_replay_resume_bit_for_bit(runs, tmp_path, monkeypatch, capsys):
    def interrupt(bar, step, **_):
        if step + 1 == 7 * 64:
            raise KeyboardInterrupt

    monkeypatch.chdir(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(jaxenv.ProgressBar, "update", interrupt)
        assert main([*TRAIN, *FAST, *SEEDS]) == 130
    assert "jaxenv: DQN has no tuned settings for Quiz" in capsys.readouterr().err
    folder = tmp_path / "runs/tests.agents.tasks-Quiz-dqn-5-to-8"
    assert "is unfinished" in complaint(capsys, "compare", folder)
    assert "its seeds is 4, not 3" in complaint(capsys, *TRAIN, *FAST, *SEEDS, "--seeds", 3, "--out", folder)
    assert run(*TRAIN, *FAST, *SEEDS)["resumed_from"] == 7 * 64
    assert contents(folder) == contents(runs[0] / "fast")


def test_a_run_imports_nothing_unless_it_is_named_again(runs, tmp_path, monkeypatch, capsys):
    (tmp_path / "planted.py").write_text("from tests.agents.tasks import Quiz")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    stored = runs[0] / "fast/checkpoint.npz"
    for is_users in (False, True):  # whatever the file claims
        metadata = jaxenv.load_metadata(stored) | {"id": "planted:Quiz", "is_users": is_users}
        jaxenv.save("run.npz", jaxenv.load(stored), metadata=metadata)
        for command in ("eval", "render"):
            assert ("Add --env" if is_users else "unknown environment") in complaint(
                capsys, command, "run.npz"
            )
        with pytest.raises(ValueError, match="planted:Quiz"):
            load_run("run.npz")
        assert run("compare", "run.npz")["tasks"] == ["planted:Quiz"]
    assert "planted" not in sys.modules
    assert run("eval", "run.npz", "--env", "planted:Quiz")["mean_return"] == 1
    del sys.modules["planted"]


def test_a_changed_environment_is_not_taken_for_the_one_that_was_trained_in(tmp_path, monkeypatch, capsys):
    def write(more):
        sys.modules.pop("mine", None)
        code = "from tests.agents import tasks\nclass Quiz(tasks.Quiz):\n    def info(self, state):\n"
        (tmp_path / "mine.py").write_text(f"{code}        return {{'is_success': True}}\n{more}")

    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    train = "train", "mine:Quiz", *TRAIN[2:], "--out", "run"
    write("")
    assert "as mine:YourClass" in complaint(capsys, "train", "mine")
    assert run(*train)["mean_info"] == {"is_success": 1}
    write("# only a comment")
    run(*train)
    assert "run is complete, so nothing is trained" in capsys.readouterr().err
    write("    max_episode_steps = 9")
    assert "the code of mine:Quiz has changed" in complaint(capsys, *train)
    run("eval", "run", "--env", "mine:Quiz")
    assert "is not what this run was trained in" in capsys.readouterr().err
    assert run(*train, "--same-task")["resumed_from"] == 1280
    del sys.modules["mine"]


def test_compare_names_methods_by_what_tells_them_apart(runs, tmp_path, capsys):
    fast, frozen, figure = runs[0] / "fast", runs[0] / "rate=0", tmp_path / "figure.svg"
    methods = run("compare", fast, frozen, "--out", figure)["methods"]
    assert list(methods) == ["DQN learning_rate=0.03", "DQN learning_rate=0.0"]
    better, worse = methods.values()
    assert better["low"] > worse["high"]
    returns = load_run(fast, env=Quiz()).metrics["episode_return"]
    assert_allclose(np.ravel(better["scores"]), returns[:, -2:].mean(1))
    assert "DQN learning_rate=0.03" in figure.read_text()

    options = "--range", f"{QUIZ}=0,2", "--out", figure
    labelled = run("compare", f"lr=3e-2={fast}", f"none={frozen}", *options)["methods"]
    assert (list(labelled), labelled["none"]["iqm"]) == (["lr=3e-2", "none"], pytest.approx(worse["iqm"] / 2))
    twin = shutil.copytree(fast, tmp_path / "twin")
    assert "both hold seed 5" in complaint(capsys, "compare", fast, twin, "--out", figure)
    assert "but a folder of runs" in complaint(capsys, "compare", runs[0], "--out", figure)
    assert "should end in .pdf" in complaint(capsys, "compare", fast, "--out", tmp_path / "figure.jpg")


def test_a_fault_in_one_of_several_seeds_stops_the_run(tmp_path, capsys):
    message = complaint(capsys, *TRAIN, *SEEDS, "--set", "learning_rate=1e38", "--out", tmp_path)
    assert "seed 5 had the fault WEIGHTS" in message
    assert all(np.isfinite(x).all() for x in jax.tree.leaves(load_run(tmp_path, env=Quiz()).state.params))


@pytest.mark.deep
def test_seeds_spread_over_devices_are_the_same_runs(runs, tmp_path):
    run(*TRAIN, *FAST, *SEEDS, "--devices", 2, "--out", tmp_path)
    spread, alone = (load_run(each, env=Quiz()).metrics["q"] for each in (tmp_path, runs[0] / "fast"))
    assert_allclose(spread, alone, atol=1e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--devices", 2], "DQN keeps a seed on one device"),
        (["--devices", 2, "--seeds", 3], "3 --seeds do not divide among the 2 --devices"),
        (["--seed", 2**31 - 1, "--seeds", 2], "the last of --seeds"),
        (["--set", "network=mlp"], "--set cannot give network="),
    ],
)
def test_options_that_do_not_go_together_are_named(options, message, tmp_path, capsys):
    assert message in complaint(capsys, *TRAIN, *options, "--out", tmp_path)
