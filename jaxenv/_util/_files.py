"""Writing a file so that a crash leaves either the old one or the new one."""

import contextlib
import errno
import os
import platform
import re
import secrets
import stat
import time
import zlib
from collections.abc import Iterator
from typing import BinaryIO

import filelock

_LEFTOVER = re.compile(r"(?P<stem>\.jaxenv-(?P<host>[0-9a-f]{8})-[0-9a-f]{16})\.(partial|lock)")
_ABANDONED_AFTER_SECONDS = 3600
_NO_LOCKS = (errno.ENOLCK, errno.EOPNOTSUPP)  # as on some network file systems


@contextlib.contextmanager
def write_atomically(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` once the block has ended without an error.

    As with `open`, a symbolic link is followed, an old file keeps its permissions and a new one follows the
    umask. Of concurrent writers the last to finish wins. What killed writers left in the folder is removed.
    """
    path = os.fspath(path)
    target = os.path.realpath(path)
    folder = os.path.dirname(target)
    stem = os.path.join(folder, f".jaxenv-{_host()}-{secrets.token_hex(8)}")
    partial = f"{stem}.partial"
    require_replaceable(path)
    if not os.path.exists(folder):
        raise FileNotFoundError(errno.ENOENT, f"The folder {folder} does not exist", path)
    try:
        _remove_leftovers(folder)
        with _claimed(stem, blocking=True, needs_lock=False):
            # The descriptor outlives the file, which the block may close.
            with open(partial, "xb", buffering=0) as raw:
                with contextlib.suppress(OSError):  # no old file, or a file system without permissions
                    os.chmod(partial, os.stat(target).st_mode & 0o777)
                with open(raw.fileno(), "wb", closefd=False) as file:
                    yield file
                os.fsync(raw)
            os.replace(partial, target)
    except OSError as error:
        if error.errno and error.filename in (None, folder, partial, f"{stem}.lock"):
            raise OSError(error.errno, error.strerror, path) from None
        raise
    _sync_folder(folder)


def require_replaceable(path: str | os.PathLike[str]) -> None:
    """Raises if `write_atomically` would refuse to replace what is at `path`."""
    path = os.fspath(path)
    if not os.path.basename(path) or os.path.isdir(path):
        raise OSError(errno.EISDIR, "Expected the name of a file, not of a folder", path)
    try:
        mode = os.stat(path).st_mode
    except FileNotFoundError:
        return
    if not stat.S_ISREG(mode):
        raise OSError(errno.EINVAL, "Expected a regular file, not a device or a pipe", path)
    if not os.access(path, os.W_OK):
        raise OSError(errno.EACCES, "The file is read-only", path)


@contextlib.contextmanager
def _claimed(stem: str, blocking: bool, needs_lock: bool) -> Iterator[None]:
    """Holds a writer's lock, which the system frees if it is killed, and then removes its files."""
    with contextlib.ExitStack() as held:
        try:
            held.enter_context(filelock.FileLock(f"{stem}.lock", blocking=blocking))
        except OSError as error:
            if needs_lock or error.errno not in _NO_LOCKS:
                raise
        try:
            yield
        finally:
            for suffix in (".partial", ".lock"):
                with contextlib.suppress(OSError):
                    os.unlink(stem + suffix)


def _remove_leftovers(folder: str) -> None:
    with contextlib.suppress(PermissionError):
        for match in filter(None, map(_LEFTOVER.fullmatch, os.listdir(folder))):
            stem = os.path.join(folder, match["stem"])
            with contextlib.suppress(OSError):  # filelock's Timeout is one: the writer lives
                age = time.time() - os.stat(os.path.join(folder, match[0])).st_mtime
                is_old = age > _ABANDONED_AFTER_SECONDS
                # A network file system may not show the locks of other hosts, so there age must tell too.
                if match["host"] == _host() or is_old:
                    with _claimed(stem, blocking=False, needs_lock=not is_old):
                        pass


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
