"""What a GPU needs to give the same bits in every process, so that training resumes exactly."""

import contextlib
import importlib.metadata
import os
import re
from collections.abc import Iterator

_TUNING = r"xla_gpu_\w*(autotune_level|autotune_results|autotune_cache_dir)"
# Each flag, and the names of those by which a user has settled the matter. XLA aborts on a flag that it does
# not know, so a test runs these on the oldest and the newest jax.
FLAGS = {
    # Atomic additions, as in a scatter, come in any order.
    "--xla_gpu_exclude_nondeterministic_ops=true": r"xla_gpu_\w*deterministic_ops",
    # Autotuning picks kernels by their measured times, and different kernels round differently.
    "--xla_gpu_autotune_level=0": _TUNING,
    # Untuned, Triton's matrix products can fail to compile, as for PPO on MiniGrid. cuBLAS takes their place.
    "--xla_gpu_enable_triton_gemm=false": f"{_TUNING}|xla_gpu_enable_triton_gemm",
}


@contextlib.contextmanager
def repeatable_on_a_gpu() -> Iterator[None]:
    """Adds to `XLA_FLAGS`, which XLA reads once, as JAX starts its first device."""
    given = os.environ.get("XLA_FLAGS")
    names_a_file = bool(given and given.strip() and not given.lstrip().startswith("--"))
    if names_a_file or not _has_gpu_plugin():
        yield
        return
    added = [flag for flag, settled in FLAGS.items() if not re.search(settled, given or "")]
    os.environ["XLA_FLAGS"] = " ".join([*added, given or ""]).strip()
    try:
        yield
    finally:
        del os.environ["XLA_FLAGS"]
        if given is not None:
            os.environ["XLA_FLAGS"] = given


def _has_gpu_plugin() -> bool:
    # Asking JAX for its devices would start them.
    plugins = importlib.metadata.entry_points(group="jax_plugins")
    return any(re.search("cuda|rocm", plugin.name) for plugin in plugins)
