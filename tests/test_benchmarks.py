"""The benchmarks run. Nothing here is judged by its time."""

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
