import gc
import os
import shutil
import tempfile
from pathlib import Path

import jax
import pytest
from hypothesis import settings

from jaxenv._util import _compat

jax.enable_x64 = _compat.enable_x64  # for the tests on jax 0.7.2. Ruff keeps the package from leaning on it

# For the tests of sharding. Everything else runs on the first.
jax.config.update("jax_num_cpu_devices", 8)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=20, database=None)
settings.load_profile("seeded")

# Tracing makes many objects and few cycles.
gc.set_threshold(100_000)

MEMORY_MAPS = Path("/proc/self/maps")
MOST_MEMORY_MAPS = 15_000  # Linux allows a process 65,530

# Up to 0.10, jax has XLA's earlier code generator, which compiles most programs in half the time. The first
# flag makes XLA read the variable anew for each program, if it is there from the start.
GENERATOR_FLAGS = "--xla_flags_reset=true --xla_cpu_use_fusion_emitters="
HAS_TWO_GENERATORS = jax.__version_info__ < (0, 11)

CORE = (
    "tests/test_",
    "tests/agents/test_runs.py",
    "tests/envs/test_conformance.py",
    "tests/interop/test_host_side.py",  # these two lean on JAX's runtime
    "tests/interop/test_to_gymnasium.py",
)

# These test logic, on programs that run briefly. The tests of rounding, sharding and parity are not here.
UNOPTIMISED = (
    *[f"tests/test_{name}.py" for name in ("bad_input", "checkpoint", "checks", "env", "evaluation")],
    *[f"tests/test_{name}.py" for name in ("faults", "files", "given_states", "guards", "info")],
    *[f"tests/test_{name}.py" for name in ("released", "rollout", "strict_settings", "timestep", "tracing")],
    *[f"tests/interop/test_{name}.py" for name in ("faults", "to_dm_env", "to_envpool", "to_gymnasium")],
    "tests/wrappers/",
)


def pytest_itemcollected(item):
    if item.nodeid.startswith(UNOPTIMISED):
        item.add_marker("unoptimised")
    if item.get_closest_marker("deep"):
        return
    is_quick_core = item.nodeid.startswith(CORE) and not item.get_closest_marker("slow")
    if is_quick_core or item.get_closest_marker("newest_jax"):
        item.add_marker("core")


def pytest_configure(config):
    """Gives the run one cache of compiled programs, empty at first, for all its workers and subprocesses."""
    if not hasattr(config, "workerinput"):
        folder = os.environ["JAX_COMPILATION_CACHE_DIR"] = tempfile.mkdtemp(prefix="jaxenv-compiled-")
        os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
        config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))
    use_generator(default=True)
    jax.config.update("jax_compilation_cache_dir", os.environ["JAX_COMPILATION_CACHE_DIR"])
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    # JAX writes an entry in place. One that is read half written fails to decompress, and is compiled anew.
    config.addinivalue_line("filterwarnings", "ignore:Error reading persistent compilation cache entry")


def use_generator(default):
    given, _, before = os.environ.get("XLA_FLAGS", "").partition(GENERATOR_FLAGS)
    if HAS_TWO_GENERATORS and before != (wanted := str(default).lower()):
        os.environ["XLA_FLAGS"] = f"{given.strip()} {GENERATOR_FLAGS}{wanted}".strip()
        jax.clear_caches()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    is_unoptimised = item.get_closest_marker("unoptimised") is not None
    use_generator(default=not (is_unoptimised or item.get_closest_marker("earlier_generator")))
    if jax.config.read("jax_disable_most_optimizations") != is_unoptimised:
        jax.config.update("jax_disable_most_optimizations", is_unoptimised)
        jax.clear_caches()


def pytest_runtest_logreport(report):
    """Frees the compiled programs before their memory maps run out, and no sooner: later tests reuse them."""
    if report.when != "call" or report.duration < 0.5:
        return
    if MEMORY_MAPS.exists() and MEMORY_MAPS.read_bytes().count(b"\n") > MOST_MEMORY_MAPS:
        jax.clear_caches()
        gc.unfreeze()
    # JAX's search for leaked tracers collects garbage again and again. Frozen, the caches are passed over.
    gc.collect()
    gc.freeze()


@pytest.fixture
def own_registry(monkeypatch):
    """Undoes whatever the test registers."""
    from jaxenv import registry

    monkeypatch.setattr(registry, "_registry", dict(registry._registry))
