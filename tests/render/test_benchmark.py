"""The benchmark of pictures runs. Nothing here is judged by its time."""

import subprocess
import sys

import pytest

from tests.support import ROOT


@pytest.mark.deep
def test_it_prints_a_row_for_the_task_and_one_for_the_peer():
    command = [sys.executable, "-m", "benchmarks.pictures", "--tasks", "Pendulum-v1", "--frames", "3"]
    lines = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    rows = [line.split("|")[1:-1] for line in lines if "-v1 |" in line]
    assert [len(row) for row in rows] == [6, 5]
    assert all(float(cell.replace(",", "")) >= 0 for row in rows for cell in row[1:])
