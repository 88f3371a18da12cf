"""Ray must never start: its start-up contacts outside addresses."""

import os
import sys

import pytest

assert "ray" not in sys.modules  # it reads the variable once, on import
os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"


@pytest.fixture(autouse=True)
def _ray_stays_down():
    import ray

    assert not ray.is_initialized()
    yield
    assert not ray.is_initialized()
