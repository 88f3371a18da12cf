"""`profile` and `train` with the CUDA plugin, and no GPU."""

import json
import os
import subprocess
import sys

import jaxenv
from benchmarks import slow_environments as slow
from jaxenv.cli import _determinism
from tests.support import ROOT


def test_a_loop_of_unknown_length_is_a_wait_and_gets_advice():
    found = jaxenv.profile(slow.UnevenLoop(work=2), 64, gpu="t4")
    assert (found.gpu, found.launches.waits, found.launches.sparse_waits) == ("T4", 1, 0)
    assert "1 wait for the host" in found.advice["waits"]


def test_the_command_reports_a_sparse_resets_wait_apart_and_prints_nothing_of_the_cache(tmp_path):
    variables = {name: x for name, x in os.environ.items() if name != "JAX_COMPILATION_CACHE_DIR"}
    command = "-m jaxenv profile benchmarks.slow_environments:SparseReset --param work=1 --num-envs 1024"
    for _ in range(2):  # a program for a GPU that is absent can be written to the cache, and not loaded
        done = subprocess.run(
            [sys.executable, *command.split(), "--json"],
            cwd=ROOT,
            env=variables | {"XDG_CACHE_HOME": str(tmp_path)},
            capture_output=True,
            text=True,
        )
        facts = json.loads(done.stdout)
        assert (facts["gpu"], facts["launches"]["waits"], facts["launches"]["sparse_waits"]) == ("H100", 0, 1)
        assert "waits" not in facts["advice"]
        assert "cache" not in done.stderr


def test_trains_flags_reach_the_gpu_compiler_which_then_orders_a_scatters_additions():
    script = """
import contextlib, sys, jax
from jaxenv.cli._determinism import repeatable_on_a_gpu
from jaxenv.run import _gpu
with repeatable_on_a_gpu() if sys.argv[1] == "set" else contextlib.nullcontext():
    floats, places = (jax.ShapeDtypeStruct((64,), kind) for kind in ("float32", "int32"))
    print(_gpu.compiled(lambda x, at: x.at[at].add(x), floats, places).in_all().kernels)
"""
    assert _determinism._has_gpu_plugin()
    ordered, atomic = (
        int(subprocess.check_output([sys.executable, "-c", script, flags], cwd=ROOT)) for flags in ("set", "")
    )
    assert ordered > atomic
