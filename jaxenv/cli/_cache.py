"""Keeping the commands' compiled programs in the user's cache folder."""

import contextlib
import functools
import glob
import os
import re
import stat
import sys
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jax
import platformdirs
from jax.experimental.compilation_cache import compilation_cache

_DEFAULTS = {
    "jax_compilation_cache_max_size": 256 * 2**20,
    # JAX's own second would leave out most of a small task's programs.
    "jax_persistent_cache_min_compile_time_secs": 0.0,
}
_TROUBLE = r"Error (reading|writing) persistent compilation cache|Cache value for key"
_UNREADABLE = re.compile(r"Error reading persistent compilation cache entry for '(.+?)'")


@contextlib.contextmanager
def kept_programs() -> Iterator[None]:
    """Turns JAX's persistent cache on, unless the user has given it a folder or turned it off."""
    before = jax.config.values
    is_off = not before["jax_enable_compilation_cache"] or before["jax_compilation_cache_max_size"] == 0
    if is_off or before["jax_compilation_cache_dir"] is not None or (folder := _folder()) is None:
        yield
        return
    settings: dict[str, Any] = {name: x for name, x in _DEFAULTS.items() if name.upper() not in os.environ}
    settings["jax_compilation_cache_dir"] = str(folder)
    with warnings.catch_warnings():
        # Whatever goes wrong with the cache, JAX warns and compiles.
        warnings.filterwarnings("always", _TROUBLE)
        warnings.showwarning = functools.partial(_on_warning, folder, warnings.showwarning)
        _configure(settings)
        try:
            yield
        finally:
            _configure({name: before[name] for name in settings})


def _configure(settings: dict[str, Any]) -> None:
    for name, value in settings.items():
        jax.config.update(name, value)
    compilation_cache.reset_cache()  # JAX reads the folder and the size only once


def _folder() -> Path | None:
    """None if there can be none that is this user's alone: whoever can write a program there can run it."""
    try:
        folder = (platformdirs.user_cache_path("jaxenv", appauthor=False) / "compiled").resolve()
        for each in reversed((folder, *folder.parents)):
            if not each.exists():
                each.mkdir(0o700, exist_ok=True)
            if not _is_safe(each.stat(), may_be_shared=each != folder):
                return None
        folder.chmod(0o700)  # the entries' own modes follow the umask
        # An entry lacks its time of last use if its writer was killed. Before jax 0.11, all writes then fail.
        names = set(os.listdir(folder))
        for name in {name.removesuffix("-cache") + "-atime" for name in names if name.endswith("-cache")}:
            if name not in names:
                (folder / name).touch()
    except (OSError, RuntimeError):  # the latter without a home
        return None
    return folder


def _is_safe(folder: os.stat_result, may_be_shared: bool) -> bool:
    if sys.platform == "win32":  # the folder inherits the access list of the user's profile
        return True
    has_own_group = folder.st_gid == folder.st_uid
    is_open = folder.st_mode & (stat.S_IWOTH if has_own_group else stat.S_IWOTH | stat.S_IWGRP)
    # In a sticky folder, such as /tmp, nobody can replace what another owns.
    is_guarded = may_be_shared and folder.st_mode & stat.S_ISVTX
    return folder.st_uid in (0, os.getuid()) and bool(is_guarded or not is_open)


def _on_warning(folder: Path, show: Callable[..., None], message: Warning | str, *details: Any) -> None:
    if not re.match(_TROUBLE, str(message)):
        show(message, *details)
    elif unreadable := _UNREADABLE.match(str(message)):
        # JAX never writes over a damaged entry, and tells only its function's name.
        for entry in folder.glob(f"{glob.escape(unreadable[1])}-*"):
            with contextlib.suppress(OSError):
                entry.unlink()
