"""Atomic writes, with real failures, real kills and real rivals."""

import contextlib
import errno
import os
import signal
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import jaxenv
from jaxenv._util._files import write_atomically
from tests.support import ROOT

# The kernel signals the write that crosses the limit, so the child stops with its file half written.
HALTS_IN_MID_SAVE = """
import resource, signal, sys, numpy, jaxenv
def halt(*_):
    print("halted", flush=True)
    sys.stdin.read()
signal.signal(signal.SIGXFSZ, halt)
resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))
jaxenv.save(sys.argv[1], numpy.random.default_rng(0).integers(256, size=1_000_000, dtype="uint8"))
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "file"


def write(path, content=b"new"):
    with write_atomically(path) as file:
        file.write(content)


def others(path):
    return sorted(other for other in path.parent.iterdir() if other != path)


@contextlib.contextmanager
def halted_writer(path):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(
        [sys.executable, "-c", HALTS_IN_MID_SAVE, path], cwd=ROOT, text=True, **pipes
    ) as child:
        assert child.stdout.readline() == "halted\n"
        yield child


def test_a_kill_in_mid_save_leaves_the_old_file_and_the_next_write_clears_up(path):
    jaxenv.save(path, "old")
    with halted_writer(path) as child:
        lock, partial = others(path)
        assert partial.stat().st_size == 500_000
        jaxenv.save(path, "rival")
        assert others(path) == [lock, partial]  # its writer is alive
        child.kill()
    assert child.returncode == -signal.SIGKILL
    assert (jaxenv.load(path), others(path)) == ("rival", [lock, partial])
    write(path.with_name("another"))
    assert others(path) == [path.with_name("another")]


def test_a_save_that_runs_out_of_room_names_the_path_and_leaves_the_old_file_alone(path):
    jaxenv.save(path, "old")
    with halted_writer(path) as child:
        error = child.communicate()[1]
    assert error.splitlines()[-1] == f"OSError: [Errno {errno.EFBIG}] {os.strerror(errno.EFBIG)}: '{path}'"
    assert (jaxenv.load(path), others(path)) == ("old", [])


def test_an_interrupted_block_leaves_the_old_file_and_no_litter(path):
    write(path, b"old")
    with contextlib.suppress(KeyboardInterrupt), write_atomically(path) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert (path.read_bytes(), others(path)) == (b"old", [])


def test_the_block_may_close_the_file(path):
    with write_atomically(path) as file, file:
        file.write(b"new")
    assert path.read_bytes() == b"new"


def test_another_hosts_leftover_is_removed_only_once_it_is_old(path):
    leftover, unrelated = (
        path.with_name(f".jaxenv-{'0' * 8}-{'0' * 16}.partial"),
        path.with_name(".a.partial"),
    )
    leftover.touch()
    unrelated.touch()
    write(path)
    assert leftover.exists()
    for file in (leftover, unrelated):
        os.utime(file, (time.time() - 7200,) * 2)
    write(path)
    assert others(path) == [unrelated]


@pytest.mark.parametrize("code", [errno.ENOLCK, errno.EOPNOTSUPP])
def test_without_locks_a_write_succeeds_and_only_age_tells_a_leftover(path, monkeypatch, code):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr("fcntl.flock", refuse)
    abandoned = path.with_name(f".jaxenv-{'0' * 8}-{'0' * 16}.partial")
    abandoned.touch()
    os.utime(abandoned, (time.time() - 7200,) * 2)
    with write_atomically(path) as file:
        write(path, b"rival")
        file.write(b"last")
    assert (path.read_bytes(), others(path)) == (b"last", [])


def test_concurrent_writers_all_succeed_and_readers_see_only_whole_files(path):
    def write_and_read(number):
        write(path, bytes([number]) * 20_000)
        content = path.read_bytes()
        return len(content), len(set(content))

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(write_and_read, range(100))) == {(20_000, 1)}
    assert others(path) == []


def test_a_new_file_follows_the_umask_and_an_old_one_keeps_its_permissions(path):
    before = os.umask(0o027)
    try:
        write(path)
    finally:
        os.umask(before)
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    path.chmod(0o600)
    write(path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_symbolic_link_is_written_through(path):
    (path.parent / "elsewhere").mkdir()
    path.symlink_to("elsewhere/target")
    for content in (b"first", b"second"):
        write(path, content)
        assert path.is_symlink()
        assert (path.parent / "elsewhere/target").read_bytes() == content


def test_the_longest_name_can_be_written(path):
    write(path.with_name("n" * 255))
    assert path.with_name("n" * 255).read_bytes() == b"new"


def test_what_is_no_regular_file_is_not_replaced(path):
    with pytest.raises(IsADirectoryError):
        write(f"{path}/")
    os.mkfifo(path)
    with pytest.raises(OSError, match="not a device or a pipe"):
        write(path)
    assert path.is_fifo()
    assert others(path) == []
