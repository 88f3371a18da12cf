"""The notebooks' first cell, among the versions that Colab has. These need Colab's Python."""

import json
import shutil

from tests.installs.test_extras import USES
from tests.support import ROOT

PINS = ROOT / "constraints/colab.txt"
WITHOUT_GPU = [line for line in PINS.read_text().splitlines() if "==" in line and "cuda" not in line]


def test_the_quick_start_installs_its_wheel_and_runs_with_no_version_changed(new, wheel):
    new.uv("install", *WITHOUT_GPU, "pip", "ipykernel", "nbclient")
    before = set(new.uv("freeze", "--quiet").splitlines())
    shutil.copy(wheel, new.folder)
    notebook = shutil.copy(ROOT / "notebooks/1_quick_start.ipynb", new.folder / "notebook.ipynb")
    new.run(new.python, "-m", "jupyter", "execute", "--inplace", notebook)

    after = set(new.uv("freeze", "--quiet").splitlines())
    assert before < after
    assert any(line.startswith("jaxenv") for line in after - before)
    outputs = [
        output for cell in json.loads(notebook.read_bytes())["cells"] for output in cell.get("outputs", [])
    ]
    assert any("image/svg+xml" in output.get("data", {}) for output in outputs)


def test_every_extra_fits_colabs_versions(new, wheel):
    for extra in [*USES, "cuda"]:  # `tpu` is jax's own extra, which test_extras.py follows
        options = "--dry-run", "--python-platform", "x86_64-manylinux_2_35", "--constraint", PINS
        assert "+ jax==0.7.2" in new.uv("install", *options, f"{wheel}[{extra}]")
