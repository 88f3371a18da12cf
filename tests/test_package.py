"""The package as it is imported and installed."""

import json
import operator
import os
import re
import subprocess
import sys
import zipfile

import pytest

import jaxenv
from tests.support import ROOT

LAZY = {
    *["flax", "tqdm", "PIL", "torch", "torchrl", "tensordict", "tensorflow", "stable_baselines3", "ray"],
    "matplotlib",
    *[
        "gymnasium",
        "gymnax",
        "pgx",
        "jumanji",
        "brax",
        "xminigrid",
        "navix",
        "mujoco_playground",
        "envpool",
        "dm_env",
        "jraph",
        "networkx",
        "pettingzoo",
        "mujoco",
        "minari",
        "pygame",
    ],
}


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def test_importing_loads_no_environment_or_framework_and_starts_no_backend():
    # With no such platform, starting a backend is an error.
    script = "import sys, jaxenv; jaxenv.list_envs(); print(*sys.modules)"
    modules = run(sys.executable, "-c", script, cwd=ROOT, env=os.environ | {"JAX_PLATFORMS": "none"}).split()
    assert "jaxenv.registry" in modules
    in_families = [name for name in modules if re.match(r"jaxenv\.(envs\.\w+\.|physics)", name)]
    assert in_families == ["jaxenv.envs.minigrid._ids", "jaxenv.envs.overcooked._layouts"]  # which list ids
    assert {name.partition(".")[0] for name in modules} & LAZY == set()


@pytest.mark.parametrize(
    "name",
    [
        "spaces",
        "wrappers",
        "agents",
        "agents.parts",
        "render",
        "interop",
        "ops",
        "validate",
        "random",
        "fastmath",
        "faults",
        "masks",
    ],
)
def test_a_public_module_lists_just_what_it_exports(name):
    module = operator.attrgetter(name)(jaxenv)
    assert name.partition(".")[0] in dir(jaxenv)
    assert {each for each in dir(module) if not each.startswith("_")} == set(module.__all__)


def test_the_package_lists_no_imports_of_its_own():
    assert set(dir(jaxenv)) - set(jaxenv.__all__) == {"__version__", "agents"}


def test_no_private_jax_api_is_used():
    sources = {path: path.read_text() for path in (ROOT / "jaxenv").rglob("*.py")}
    private = re.compile(r"\b(jax|jnp|jaxlib)(\.\w+)*(\._[a-z]| import _)|\bjax\.lib\b")
    assert sources
    assert [path.name for path, text in sources.items() if private.search(text)] == []
    # Only there can a primitive get its rules. JAX documents that use, but may change it.
    with_primitives = {path.name for path, text in sources.items() if "jax.interpreters" in text}
    assert with_primitives == {"_loops.py", "_kernels.py"}


@pytest.mark.slow
def test_a_wheel_and_a_git_install_work_outside_the_checkout(tmp_path):
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    pip = sys.executable, "-m", "pip", "--quiet", "--python", tmp_path / "venv/bin/python"
    command = tmp_path / "venv/bin/jaxenv"
    left_out = {"PYTHONPATH", "PYTHONDONTWRITEBYTECODE"}
    outside = {
        "cwd": tmp_path,
        "env": {name: os.environ[name] for name in os.environ.keys() - left_out},
    }
    run(*pip, "wheel", "--no-deps", ROOT, **outside)
    (wheel,) = tmp_path.glob("jaxenv-*.whl")
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    assert "jaxenv/py.typed" in names
    assert any(name.endswith("LICENSE") for name in names)
    assert all(name.startswith("jaxenv") for name in names)
    for source in (wheel, f"git+{ROOT.resolve().as_uri()}"):
        run(*pip, "install", "--no-compile", source, **outside)
        facts = json.loads(run(command, "run", "MountainCar-v0", "--num-envs", "4", "--json", **outside))
        assert facts["mean_return"] == -200
        run(*pip, "uninstall", "--yes", "jaxenv", **outside)
