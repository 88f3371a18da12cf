"""Writing a file so that a crash leaves either the old one or the new one."""

import contextlib
import errno
import os
import platform
import re
import secrets
import stat
import sys
import time
import zlib
from collections.abc import Iterator
from typing import BinaryIO

if sys.platform != "win32":
    import fcntl

_PARTIAL = re.compile(r"\.jaxenv-(?P<host>[0-9a-f]{8})-[0-9a-f]{16}\.partial")
_ABANDONED_AFTER_SECONDS = 3600


@contextlib.contextmanager
def write_atomically(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` once the block has ended without an error.

    As with `open`, a symbolic link is followed, an old file keeps its permissions and a new one follows the
    umask. Of concurrent writers the last to finish wins. What killed writers left in the folder is removed.
    """
    path = os.fspath(path)
    target = os.path.realpath(path)
    folder = os.path.dirname(target)
    try:
        mode = _mode_to_keep(path)
        _remove_leftovers(folder)
        descriptor, partial = _create_partial(folder)
    except FileNotFoundError:
        raise FileNotFoundError(errno.ENOENT, f"The folder {folder} does not exist", path) from None
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None
    try:
        with contextlib.ExitStack() as held:
            held.callback(os.close, descriptor)
            if mode is not None:
                with contextlib.suppress(OSError):  # some file systems have no permissions
                    os.chmod(partial, mode)
            with open(descriptor, "wb", closefd=False) as file:
                yield file
            os.fsync(descriptor)
            if sys.platform == "win32":  # it renames no open file; elsewhere the lock must outlast the name
                held.close()
            os.replace(partial, target)
    except BaseException as error:
        with contextlib.suppress(OSError):
            os.unlink(partial)
        if isinstance(error, OSError) and error.errno and error.filename in (None, partial):
            raise OSError(error.errno, error.strerror, path) from None
        raise
    _sync_folder(folder)


def require_replaceable(path: str | os.PathLike[str]) -> None:
    """Raises if `write_atomically` would refuse to replace what is at `path`."""
    try:
        _mode_to_keep(os.fspath(path))
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


def _mode_to_keep(path: str) -> int | None:
    """The permissions of the file at `path`, if there is one. Raises where it must not be replaced."""
    if not os.path.basename(path) or os.path.isdir(path):
        raise OSError(errno.EISDIR, "Expected the name of a file, not of a folder")
    try:
        mode = os.stat(path).st_mode
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(mode):
        raise OSError(errno.EINVAL, "Expected a regular file, not a device or a pipe")
    if not os.access(path, os.W_OK):
        raise OSError(errno.EACCES, "The file is read-only")
    return mode & 0o777


def _create_partial(folder: str) -> tuple[int, str]:
    """A new file, locked for as long as its writer lives."""
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
    while True:
        partial = os.path.join(folder, f".jaxenv-{_host()}-{secrets.token_hex(8)}.partial")
        descriptor = os.open(partial, flags, 0o666)
        # Until it is locked, another writer can take it for a leftover.
        if _lock(descriptor) is not False and os.path.exists(partial):
            return descriptor, partial
        os.close(descriptor)


def _remove_leftovers(folder: str) -> None:
    try:
        names = os.listdir(folder)
    except PermissionError:
        return
    for match in filter(None, map(_PARTIAL.fullmatch, names)):
        partial = os.path.join(folder, match[0])
        with contextlib.suppress(OSError), contextlib.ExitStack() as held:
            is_old = time.time() - os.stat(partial).st_mtime > _ABANDONED_AFTER_SECONDS
            locked = (
                None if sys.platform == "win32" else _lock(held.enter_context(open(partial, "r+b")).fileno())
            )
            # A network file system may not show the locks of other hosts, so there only age tells.
            if (locked and match["host"] == _host()) or (is_old and locked is not False):
                os.unlink(partial)


def _lock(descriptor: int) -> bool | None:
    """Whether the lock was free and is now held; None where there are no locks."""
    if sys.platform == "win32":
        return None
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError:
        return None
    return True


def _host() -> str:
    return f"{zlib.crc32(os.fsencode(platform.node())):08x}"


def _sync_folder(folder: str) -> None:
    """Makes the rename outlast a power cut, on the systems that can sync a folder."""
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
