import contextlib
import functools
import gc
import os
import sys
import time
from pathlib import Path

import jax
import pytest
from hypothesis import settings

from jaxenv._util import _compat
from tests.support import FAMILY_OF, ROOT, tasks_that_are

jax.enable_x64 = _compat.enable_x64  # for the tests on jax 0.7.2. Ruff keeps the package from leaning on it

# For the tests of sharding. Everything else runs on the first.
jax.config.update("jax_num_cpu_devices", 8)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=20, database=None)
settings.load_profile("seeded")

# Tracing makes many objects and few cycles.
gc.set_threshold(100_000)

MEMORY_MAPS = Path("/proc/self/maps")
MOST_MEMORY_MAPS = 15_000  # Linux allows a process 65,530

# Other processes keep the cores busy, so compiling a program in parts only adds work.
FLAGS = "--xla_cpu_parallel_codegen_split_count=1"
# Up to 0.10, jax has XLA's earlier code generator, which compiles most programs in half the time. The first
# flag makes XLA read the variable anew for each program, if it is there from the start.
GENERATOR_FLAGS = "--xla_flags_reset=true --xla_cpu_use_fusion_emitters="
HAS_TWO_GENERATORS = jax.__version_info__ < (0, 11)

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "jaxenv-tests"
CACHE_SECONDS = 7 * 24 * 3600

BY_TASK = ("test_conformance.py", "test_parity.py")

CORE = (
    "tests/test_",  # the files at the top
    "tests/agents/test_runs.py",
    "tests/envs/test_conformance.py",
    "tests/interop/test_host_side.py",  # these two lean on JAX's runtime
    "tests/interop/test_to_gymnasium.py",
)

# These test logic or whole numbers, on programs that run briefly. The tests of rounding are not here.
UNOPTIMISED = (
    *[f"tests/test_{name}.py" for name in ("bad_input", "checkpoint", "checks", "choosing", "env")],
    *[f"tests/test_{name}.py" for name in ("evaluation", "faults", "files", "given_states", "guards")],
    *[f"tests/test_{name}.py" for name in ("info", "masks", "processes", "progress", "random", "registry")],
    *[f"tests/test_{name}.py" for name in ("released", "rollout", "sharding", "sparse_reset")],
    *[f"tests/test_{name}.py" for name in ("strict_settings", "timestep", "tracing", "views")],
    *[f"tests/envs/{name}/" for name in ("bsuite", "combinatorial", "compiler", "games", "minatar")],
    *[f"tests/envs/{name}/" for name in ("arcade", "minigrid", "toy_text")],
    *[f"tests/envs/{name}/" for name in ("foraging", "hanabi", "overcooked", "rware")],
    *[f"tests/envs/{name}" for name in ("mpe/test_rules", "mujoco/test_features", "mujoco/test_own_models")],
    *[f"tests/{name}/" for name in ("agents", "cli", "interop", "render", "spaces", "wrappers")],
)
WHOLE_NUMBERS = set(tasks_that_are("without_floats"))


def pytest_itemcollected(item):
    if item.nodeid.startswith(UNOPTIMISED) and not item.get_closest_marker("earlier_generator"):
        item.add_marker("unoptimised")
    if item.path.name == "test_conformance.py" and task_of(item) in WHOLE_NUMBERS:
        item.add_marker("unoptimised")
    if item.get_closest_marker("deep"):
        return
    is_quick_core = item.nodeid.startswith(CORE) and not item.get_closest_marker("slow")
    if is_quick_core or item.get_closest_marker("newest_jax"):
        item.add_marker("core")


def compiler_of(item):
    """Whether it is compiled unoptimised, and whether by the earlier generator."""
    is_unoptimised = item.get_closest_marker("unoptimised") is not None
    is_earlier = is_unoptimised or item.get_closest_marker("earlier_generator") is not None
    return is_unoptimised, is_earlier and HAS_TWO_GENERATORS


def task_of(item):
    values = item.callspec.params.values() if hasattr(item, "callspec") else ()
    return next((value for value in values if isinstance(value, str) and value in FAMILY_OF), "")


def families_of(item):
    """That of its task, if it has one, and the folder that it is in."""
    folder = item.path.parent.name
    return FAMILY_OF.get(task_of(item)), "core" if folder == "tests" else folder


def pytest_addoption(parser):
    folders = {path.parent.name for path in (ROOT / "tests").glob("*/**/test_*.py")}
    choices = sorted({*FAMILY_OF.values(), *folders, "core"})
    parser.addoption("--family", choices=choices, help="only the tests of one family, or of one folder")


def pytest_collection_modifyitems(config, items):
    if family := config.getoption("family"):
        config.hook.pytest_deselected(items=[item for item in items if family not in families_of(item)])
        items[:] = [item for item in items if family in families_of(item)]

    # A worker takes a stretch of the list. So it seldom changes compiler, which clears JAX's caches, and
    # it has all the tests that share a task's programs.
    def place(item):
        return compiler_of(item), str(item.path), task_of(item) if item.path.name in BY_TASK else ""

    items.sort(key=place)


def pytest_configure(config):
    """Gives the workers and subprocesses of this run, and of later ones, one cache of compiled programs."""
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        os.environ["JAX_COMPILATION_CACHE_DIR"] = str(CACHE)
        for entry in CACHE.glob("*-cache"):
            with contextlib.suppress(FileNotFoundError):  # another run may be sweeping too
                if entry.stat().st_mtime < time.time() - CACHE_SECONDS:
                    entry.unlink()
    os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
    if FLAGS not in (given := os.environ.get("XLA_FLAGS", "")):
        os.environ["XLA_FLAGS"] = f"{FLAGS} {given}".strip()
    use_compiler(False, False)
    jax.config.update("jax_compilation_cache_dir", os.environ["JAX_COMPILATION_CACHE_DIR"])
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    # JAX writes an entry in place. One that is read half written fails to decompress, and is compiled anew.
    config.addinivalue_line("filterwarnings", "ignore:Error reading persistent compilation cache entry")


@functools.lru_cache(maxsize=1)  # so it acts only on a change
def use_compiler(is_unoptimised, is_earlier):
    """Chooses for this process and its subprocesses."""
    if HAS_TWO_GENERATORS:
        given = os.environ["XLA_FLAGS"].partition(GENERATOR_FLAGS)[0].strip()
        os.environ["XLA_FLAGS"] = f"{given} {GENERATOR_FLAGS}{str(not is_earlier).lower()}"
    os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = str(is_unoptimised)
    jax.config.update("jax_disable_most_optimizations", is_unoptimised)
    jax.clear_caches()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    use_compiler(*compiler_of(item))


@pytest.fixture(autouse=True)
def _no_log_file():
    """The cheetahs' models make MuJoCo warn, which it would do in a file in the working directory."""
    if mujoco := sys.modules.get("mujoco"):
        mujoco.set_mju_user_warning(print)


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
