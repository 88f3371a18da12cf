import jax
import pytest
from hypothesis import settings

# For the tests of sharding. Everything else runs on the first.
jax.config.update("jax_num_cpu_devices", 8)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=20, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _share_compiled_programs(tmp_path_factory):
    # Most of the suite's time is compiling, much of it the same small programs in every module.
    jax.config.update("jax_compilation_cache_dir", str(tmp_path_factory.mktemp("compiled")))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


@pytest.fixture(scope="module", autouse=True)
def _free_compiled_programs():
    # Each program holds memory maps, of which a process has only so many.
    yield
    jax.clear_caches()


@pytest.fixture
def own_registry(monkeypatch):
    """Undoes whatever the test registers."""
    from jaxenv import registry

    monkeypatch.setattr(registry, "_registry", dict(registry._registry))
