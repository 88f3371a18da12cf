"""The MJCF file of a training run, which its checkpoint names but does not hold."""

import hashlib
import warnings
from pathlib import Path
from typing import Any

import jaxenv


def record(env: jaxenv.Env, params: dict[str, Any]) -> dict[str, str] | None:
    """What a checkpoint stores of the user's own `xml_file`, if there is one."""
    path = Path(getattr(env.unwrapped, "xml_file", ""))
    if "xml_file" not in params or not path.is_absolute():  # a bare name is one of Gymnasium's models
        return None
    return {"given": params["xml_file"], "path": str(path), "digest": _digest(path)}


def find(stored: dict[str, str] | None) -> dict[str, str]:
    """The keyword that gives the run's model: where it was, or as it was given, for a project that moved."""
    if stored is None:
        return {}
    found = [path for path in (Path(stored["path"]), Path(stored["given"]).absolute()) if path.is_file()]
    same = [path for path in found if _digest(path) == stored["digest"]]
    if found and not same:
        warnings.warn(f"{found[0]} has changed since this run was trained", stacklevel=3)
    return {"xml_file": str([*same, *found, stored["path"]][0])}


def _digest(path: Path) -> str:
    words = path.read_bytes().removeprefix(b"\xef\xbb\xbf").split()  # not its BOM, line ends or indents
    return hashlib.sha256(b" ".join(words)).hexdigest()
