"""Writes the accelerator benchmark as a notebook, since a wheel lacks it: `python -m benchmarks.notebook`."""

import json
from pathlib import Path

HERE = Path(__file__).parent
PATH = HERE.parent / "notebooks" / "8_accelerator_benchmark.ipynb"
MODULES = ("timing", "contestants", "agreement", "accelerator")

OPENING = """\
# The accelerator benchmark

Choose a GPU or TPU runtime, and run all cells. In under 8 minutes, this checks a task of each family \
against the CPU, times PPO over 1 and 256 seeds, and gives steps a second at 1,024 to 1,048,576 lanes. On a \
CPU it only tries itself out, on one task.

It races whichever of gymnax, pgx, jumanji, xminigrid and jaxmarl are installed, and takes in HalfCheetah if \
jaxenv's `mujoco` extra is, and DM Control's walker with `dm-control`.

The next cells write the benchmark's files, which are copies of those in `benchmarks/`."""

RUN = """\
import jax
from jaxenv_benchmarks import accelerator

accelerator.main(["--tasks", "CartPole-v1", "--seeds", "1"] if jax.devices()[0].platform == "cpu" else [])"""


def text() -> str:
    notebook = json.loads((PATH.parent / "1_quick_start.ipynb").read_text(encoding="utf-8"))
    install, prose, *_ = notebook["cells"]
    cells = [(prose, OPENING), (install, 'pathlib.Path("jaxenv_benchmarks").mkdir(exist_ok=True)')]
    for name in MODULES:
        source = (HERE / f"{name}.py").read_text(encoding="utf-8").rstrip()
        # Under another name, so that running it in a clone overwrites nothing.
        source = source.replace("from benchmarks", "from jaxenv_benchmarks")
        cells.append((install, f"%%writefile jaxenv_benchmarks/{name}.py\n{source}"))
    notebook["cells"] = [install] + [
        like | {"id": f"cell-{number}", "source": source.splitlines(keepends=True)}
        for number, (like, source) in enumerate([*cells, (install, RUN)], 1)
    ]
    return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"


if __name__ == "__main__":
    PATH.write_text(text(), encoding="utf-8")
