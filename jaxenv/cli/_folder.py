"""A training run's folder: one trainer at a time, and old files kept until their successors are complete."""

import contextlib
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

import filelock

from jaxenv._util._files import write_atomically

_LOCK = ".jaxenv.lock"


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Makes `folder` and keeps other trainers out of it. The system frees the lock of a killed process."""
    if folder.exists() and not folder.is_dir():
        raise NotADirectoryError(f"--out takes a folder, but {folder} is a file")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = filelock.FileLock(folder / _LOCK).acquire(blocking=False)
    except filelock.Timeout:
        raise BlockingIOError(
            f"another `jaxenv train` is writing to {folder}. Choose another folder with --out."
        ) from None
    with held:
        try:
            yield
        finally:
            # Removed while held: afterwards it could be the next trainer's. On Windows filelock removes it.
            with contextlib.suppress(OSError):
                (folder / _LOCK).unlink()


def replace(source: Path, folder: Path, names: Sequence[str]) -> None:
    """Moves the files `names` from `source` to `folder`, where none changes until all are written.

    The first name takes its place last. One that `source` lacks is removed from `folder` too.
    """
    present = [name for name in names if (source / name).exists()]
    with contextlib.ExitStack() as pending:
        for name in present:
            copy = pending.enter_context(write_atomically(folder / name))
            with open(source / name, "rb") as file:
                shutil.copyfileobj(file, copy)
            copy.flush()
    for name in set(names) - set(present):
        (folder / name).unlink(missing_ok=True)
    discard(source, names)


def discard(folder: Path, names: Sequence[str]) -> None:
    """Removes the files `names`, and `folder` if that empties it."""
    for name in names:
        (folder / name).unlink(missing_ok=True)
    with contextlib.suppress(OSError):
        folder.rmdir()
