"""The notebooks run from top to bottom, their own assertions included, and show their pictures."""

import importlib.util
import json
import subprocess
import sys

import jax
import numpy as np
import pytest

from benchmarks import notebook
from tests.support import ROOT

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
MOSTLY_TRAINING = ("3_ppo_over_many_seeds", "7_pass_ordering", "9_half_cheetah")
MOSTLY_TRAINING += ("10_rl2_on_bandits", "11_level_replay")
each_notebook = pytest.mark.parametrize(
    "path",
    [
        pytest.param(
            path, id=path.stem, marks=pytest.mark.earlier_generator if path.stem in MOSTLY_TRAINING else ()
        )
        for path in NOTEBOOKS
    ],
)


def cells(path):
    return json.loads(path.read_text(encoding="utf-8"))["cells"]


@each_notebook
def test_it_starts_with_the_install_cell_stores_no_output_and_is_in_the_readme(path):
    assert cells(path)[0]["source"] == cells(NOTEBOOKS[0])[0]["source"]
    assert not any(cell.get("outputs") for cell in cells(path))
    assert f"notebooks/{path.name}" in (ROOT / "README.md").read_text(encoding="utf-8")


def test_the_install_cell_takes_the_uploaded_wheel_and_keeps_jax_and_numpy(tmp_path, monkeypatch):
    *lines, last = cells(NOTEBOOKS[0])[0]["source"]
    source, commands = "".join(lines) + f"    run(f{last.strip()!r})", []  # as IPython fills in a magic
    monkeypatch.chdir(tmp_path)
    exec(source, {"run": commands.append})
    assert commands == []

    monkeypatch.setattr(importlib.util, "find_spec", lambda name: name in ("jax", "numpy") or None)
    with pytest.raises(FileNotFoundError, match="pip wheel --no-deps"):
        exec(source, {"run": commands.append})
    (tmp_path / "jaxenv-0.1.0-py3-none-any.whl").touch()
    exec(source, {"run": commands.append})
    pins = f"jax=={jax.__version__} numpy=={np.__version__}"
    assert commands == [f'%pip install --quiet "./jaxenv-0.1.0-py3-none-any.whl" {pins}']


@pytest.mark.slow
@each_notebook
def test_it_runs_and_shows_its_pictures(path, tmp_path):
    copy = tmp_path / path.name
    copy.write_bytes(path.read_bytes())
    subprocess.run([sys.executable, "-m", "jupyter", "execute", "--inplace", copy], check=True, cwd=tmp_path)
    source = "".join(line for cell in cells(path) for line in cell["source"])
    shown = [output.get("data", {}) for cell in cells(copy) for output in cell.get("outputs", [])]
    gifs = [data for data in shown if "data:image/gif" in "".join(data.get("text/html", ""))]
    assert len(gifs) == source.count("render.gif(")
    assert sum("image/svg+xml" in data for data in shown) == source.count("render.curve(")
    printed = "".join("".join(out.get("text", "")) for cell in cells(copy) for out in cell.get("outputs", []))
    assert gifs or "render.curve(" in source or "| CartPole-v1 | 1,024 |" in printed


def test_the_benchmarks_notebook_holds_todays_benchmark():
    assert notebook.PATH.read_text(encoding="utf-8") == notebook.text(), "run python -m benchmarks.notebook"
