import subprocess
import sys

import pytest

from tests.support import ROOT


@pytest.mark.parametrize(
    "options",
    [
        pytest.param(["--tasks", "CartPole-v1", "TicTacToe-v0"], marks=pytest.mark.slow, id="two"),
        pytest.param([], marks=pytest.mark.deep, id="all"),
    ],
)
def test_no_task_has_more_kernels_than_its_peer(options):
    command = [sys.executable, "-m", "benchmarks.kernels", *options]
    lines = subprocess.check_output(command, cwd=ROOT, text=True).replace(",", "").splitlines()
    rows = [line.split("|")[1:-1] for line in lines if "-v" in line and "| none |" not in line]
    assert len(rows) >= 2
    assert [row for row in rows if not 0 < int(row[1]) <= int(row[4])] == []
