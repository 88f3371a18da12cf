"""New virtual environments, and a wheel to install in them. `make test-extras` and `test-colab` run these."""

import os
import shutil
import subprocess
import sys

import pytest
from uv import find_uv_bin

from tests.support import ROOT


class Environment:
    """An empty virtual environment, whose commands run outside the checkout."""

    def __init__(self, folder):
        self.folder, self.python = folder, folder / "venv/bin/python"
        self.run(sys.executable, "-m", "venv", "--without-pip", "venv")

    def run(self, *command):
        variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        variables["PATH"] = f"{self.python.parent}{os.pathsep}{variables['PATH']}"
        done = subprocess.run(command, cwd=self.folder, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    def pip(self, *arguments):
        return self.run(sys.executable, "-m", "pip", "--python", self.python, *arguments)

    def uv(self, *arguments):
        return self.run(find_uv_bin(), "pip", *arguments, "--python", self.python)


@pytest.fixture
def new(tmp_path):
    yield Environment(tmp_path)
    shutil.rmtree(tmp_path / "venv")  # up to a few gigabytes


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run(
        [find_uv_bin(), "build", "--wheel", "--python", sys.executable, "-o", folder, ROOT], check=True
    )
    return next(folder.glob("*.whl"))
