"""The benchmarks run. Nothing here is judged by its time."""

import json
import subprocess
import sys

import pytest

from tests.support import ROOT

pytestmark = pytest.mark.slow


def test_the_classic_control_benchmark_prints_a_row_for_each_peer_and_size():
    options = ["--tasks", "CartPole-v1", "FrozenLake-v1", "--lanes", "8", "--total-steps", "256"]
    command = [sys.executable, "-m", "benchmarks.classic_control", *options]
    lines = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    rows = [line.split("|")[1:-1] for line in lines if "-v1 |" in line]
    assert [len(row) for row in rows] == [7, 7, 5, 7, 7]
    assert all(float(cell) >= 0 for row in rows for cell in row[1:])


def test_the_ppo_benchmark_trains_both_libraries_to_a_like_return():
    def run(name):
        command = [sys.executable, "-m", "benchmarks.ppo", "--only", name, "--total-steps", "20000"]
        return json.loads(subprocess.check_output(command, cwd=ROOT))["return"]

    assert min(run("jaxenv"), run("rejax")) > 100  # random actions earn 22


def test_the_learning_benchmark_prints_a_row_for_each_learner():
    options = ["--tasks", "FrozenLake-v1", "--seeds", "1", "--episodes", "100"]
    lines = subprocess.check_output(
        [sys.executable, "-m", "benchmarks.learning", *options], cwd=ROOT, text=True
    )
    rows = [line.split("|")[2:5] for line in lines.splitlines() if "-v1 |" in line]
    assert [(name.strip(), float(median) > 0.5) for name, _, median in rows] == [("PPO", True), ("PQN", True)]
