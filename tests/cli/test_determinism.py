"""The flags that `train` gives XLA where there may be a GPU."""

import os
import subprocess
import sys

import pytest

from jaxenv.agents import _runs  # noqa: F401  (before the path is narrowed)
from jaxenv.cli import _determinism, _training, main
from tests.support import ROOT

ORDERED = "--xla_gpu_exclude_nondeterministic_ops=true"
UNTUNED = "--xla_gpu_autotune_level=0 --xla_gpu_enable_triton_gemm=false"


def install(plugin, folder, monkeypatch):
    """Only the record by which JAX finds a plugin."""
    (record := folder / "plugin-1.dist-info").mkdir()
    (record / "METADATA").write_text("Name: plugin\nVersion: 1\n")
    (record / "entry_points.txt").write_text(f"[jax_plugins]\n{plugin} = jax_plugins.{plugin}\n")
    monkeypatch.setattr(sys, "path", [str(folder)])


@pytest.mark.parametrize(
    ("plugin", "given", "expected"),
    [
        ("xla_cuda12", None, f"{ORDERED} {UNTUNED}"),
        ("xla_cuda13", "--xla_dump_to=here", f"{ORDERED} {UNTUNED} --xla_dump_to=here"),
        ("xla_cuda12", "--xla_gpu_autotune_level=4", f"{ORDERED} --xla_gpu_autotune_level=4"),
        ("xla_cuda12", "--xla_gpu_deterministic_ops=false", f"{UNTUNED} --xla_gpu_deterministic_ops=false"),
        ("xla_cuda12", "a/file/of/flags", "a/file/of/flags"),
        ("libtpu", None, None),
    ],
)
def test_train_adds_flags_only_for_a_gpu_where_the_user_has_none_and_takes_them_back(
    plugin, given, expected, tmp_path, monkeypatch
):
    def stop(_):
        seen.append(os.environ.get("XLA_FLAGS"))
        raise KeyboardInterrupt

    seen = []
    monkeypatch.setattr(_training, "_recipe", stop)
    with monkeypatch.context() as patch:
        install(plugin, tmp_path, patch)
        patch.delenv("XLA_FLAGS") if given is None else patch.setenv("XLA_FLAGS", given)
        main(["train", "CartPole-v1"])
        assert (seen, os.environ.get("XLA_FLAGS")) == ([expected], given)


@pytest.mark.newest_jax
def test_xla_knows_the_flags_and_a_cpus_program_is_the_same_with_them():
    script = """
import jax, jax.numpy as jnp
x = jnp.linspace(0, 1, 64)
program = jax.jit(lambda x: jnp.outer(x, x) @ x.at[jnp.int32(x * 3)].add(x)).lower(x).compile()
print(program.as_text(), program(x).tobytes())
"""

    def printed(flags):
        variables = os.environ | {"XLA_FLAGS": " ".join(flags), "JAX_ENABLE_COMPILATION_CACHE": "false"}
        return subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, env=variables)

    assert printed(_determinism.FLAGS) == printed([])
