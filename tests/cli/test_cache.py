"""The commands' cache of compiled programs."""

import json
import subprocess
import sys
import warnings

import jax
import pytest

from jaxenv.cli import _cache
from jaxenv.run._timing import compiled
from tests.support import ROOT

pytestmark = pytest.mark.newest_jax


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Where a user with no settings of their own has the cache."""
    monkeypatch.setattr(_cache.platformdirs, "user_cache_path", lambda name, **_: tmp_path / name)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    for name in "JAX_COMPILATION_CACHE_DIR", "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS":
        monkeypatch.delenv(name)
    before = {name: value for name, value in jax.config.values.items() if "cache" in name}
    _cache._configure({"jax_compilation_cache_dir": None, "jax_persistent_cache_min_compile_time_secs": 1.0})
    yield tmp_path / "jaxenv/compiled"
    _cache._configure(before)


def is_loaded(number=1):
    """Whether a small program comes from the cache. Any warning is an error."""
    with _cache.kept_programs():
        return compiled(lambda x: x + number, 1.0).is_cached


def entries(folder):
    return sorted(folder.glob("*-cache"))


def test_a_program_is_kept_in_a_private_folder_and_no_setting_stays(folder):
    before = dict(jax.config.values)
    assert [is_loaded(), is_loaded()] == [False, True]
    assert folder.stat().st_mode & 0o777 == 0o700
    assert jax.config.values == before
    compiled(lambda x: x - 1, 1.0)
    assert len(entries(folder)) == 1


def test_the_size_is_limited_and_the_users_limit_wins(folder, monkeypatch):
    with _cache.kept_programs():
        assert jax.config.jax_compilation_cache_max_size == 256 * 2**20
    is_loaded(1)
    limit = entries(folder)[0].stat().st_size * 5 // 2
    monkeypatch.setenv("JAX_COMPILATION_CACHE_MAX_SIZE", str(limit))
    jax.config.update("jax_compilation_cache_max_size", limit)
    assert [is_loaded(number) for number in (2, 3, 3, 1)] == [False, False, True, False]
    assert len(entries(folder)) == 2


@pytest.mark.parametrize(
    "setting",
    [
        {"jax_enable_compilation_cache": False},
        {"jax_compilation_cache_max_size": 0},
        {"jax_compilation_cache_dir": ""},
        {"jax_compilation_cache_dir": "mine"},
    ],
    ids=str,
)
def test_the_users_folder_or_switch_wins(folder, setting):
    _cache._configure(setting)
    before = dict(jax.config.values)
    with _cache.kept_programs():
        assert jax.config.values == before
    assert not folder.parent.exists()


def test_a_damaged_entry_is_replaced_in_silence(folder):
    is_loaded()
    (entry,) = entries(folder)
    entry.write_bytes(entry.read_bytes()[:100])
    assert [is_loaded(), is_loaded()] == [False, True]


def test_an_entry_of_a_killed_writer_stops_no_later_one(folder):
    is_loaded(1)
    next(folder.glob("*-atime")).unlink()
    assert [is_loaded(2), is_loaded(2)] == [False, True]


def test_a_folder_that_cannot_be_made_or_written_is_done_without(folder):
    folder.parent.touch()
    assert [is_loaded(), is_loaded()] == [False, False]
    folder.parent.unlink()
    (folder / "in-the-way-cache").mkdir(parents=True)
    (folder / "in-the-way-atime").mkdir()  # so that every write fails, as on a full disk
    assert [is_loaded(), is_loaded()] == [False, False]


@pytest.mark.parametrize("depth", [0, 1])
def test_a_folder_that_others_can_write_or_replace_is_not_read(folder, depth):
    is_loaded()
    (folder, folder.parent)[depth].chmod(0o777)
    assert not is_loaded()


def test_other_warnings_are_still_shown(folder):
    with warnings.catch_warnings(record=True):
        warnings.simplefilter("always")
        shown = []
        warnings.showwarning = lambda message, *_: shown.append(str(message))
        with _cache.kept_programs():
            warnings.warn("the user's own", stacklevel=1)
    assert shown == ["the user's own"]


RUN = ["run", "FrozenLake-v1", "--num-envs", "3", "--num-steps", "7"]


@pytest.mark.slow
def test_commands_side_by_side_fill_the_cache_quietly_and_a_later_one_says_that_it_loaded(folder):
    def start(*options):
        command = [sys.executable, "-m", "jaxenv", *RUN, *options]
        return subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    first = [process.communicate() for process in [start("--json"), start("--json")]]
    assert [errors for _, errors in first] == ["", ""]
    assert not all(json.loads(printed)["compile_cached"] for printed, _ in first)
    printed, errors = start().communicate()
    assert ("loading from the cache" in printed, errors) == (True, "")
    assert entries(folder)


def test_importing_changes_no_setting():
    script = """
import os, jax
before = dict(jax.config.values), dict(os.environ)
import jaxenv, jaxenv.cli
assert before == (jax.config.values, dict(os.environ))
"""
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)
