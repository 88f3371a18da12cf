"""The MJCF files of a training run, which its checkpoint names but does not hold."""

import hashlib
import html
import itertools
import os
import re
import warnings
from pathlib import Path
from typing import Any

import jaxenv

_BOM = b"\xef\xbb\xbf"
# MuJoCo reads XML that Python's parsers refuse, such as a comment with "--" in it.
_COMMENT = re.compile("<!--.*?-->", re.DOTALL)
_PATH_ATTRIBUTE = re.compile(r"""\s(file\w*|\w+dir)\s*=\s*(["'])(.*?)\2""")
_TEXT_SUFFIXES = (".xml", ".mjcf", ".urdf", ".obj")


def record(env: jaxenv.Env, params: dict[str, Any]) -> dict[str, str] | None:
    """What a checkpoint stores of the user's own `xml_file`, if there is one."""
    path = Path(getattr(env.unwrapped, "xml_file", ""))
    if "xml_file" not in params or not path.is_absolute():  # a bare name is one of Gymnasium's models
        return None
    return {
        "given": params["xml_file"],
        "path": str(path),
        "digest": _text_digest(path),
        "dependencies": _dependencies_digest(path),
    }


def is_unchanged(stored: dict[str, str], path: Path) -> bool:
    """Whether `path`, with its includes and assets, is the model that `stored` records."""
    if _text_digest(path) != stored["digest"]:
        return False
    # The first release recorded the main file alone.
    return "dependencies" not in stored or _dependencies_digest(path) == stored["dependencies"]


def find(stored: dict[str, str] | None) -> dict[str, str]:
    """The keyword that gives the run's model: where it was, or as it was given, for a project that moved."""
    if stored is None:
        return {}
    found = [path for path in (Path(stored["path"]), Path(stored["given"]).absolute()) if path.is_file()]
    same = [path for path in found if is_unchanged(stored, path)]
    if found and not same:
        warnings.warn(
            f"{found[0]} has changed since this run was trained, or a file that it uses has", stacklevel=3
        )
    return {"xml_file": str([*same, *found, stored["path"]][0])}


def _dependencies_digest(main: Path) -> str:
    """Of the files, not of the compiled model, which differs between MuJoCo's versions and machines."""
    lines = []
    for name, path in _dependencies(main):
        is_text = path.suffix.lower() in _TEXT_SUFFIXES
        lines.append(f"{name} {_text_digest(path) if is_text else _digest(path.read_bytes())}")
    return _digest("\n".join(sorted(lines)).encode())


def _dependencies(main: Path) -> set[tuple[str, Path]]:
    """Each file's name as written, with every file that MuJoCo could take it for.

    `mju_getXMLDependencies` misses the assets and models that lie beside an included file.
    """
    found: set[tuple[str, Path]] = set()
    documents, unread, names, subfolders = {main}, {main}, set[str](), {""}
    while unread:
        for document in unread:
            text = _COMMENT.sub("", document.read_text("utf-8", "replace"))
            for attribute, _, value in _PATH_ATTRIBUTE.findall(text):
                paths = names if attribute.startswith("file") else subfolders
                paths.add(html.unescape(value).replace("\\", "/"))
        folders = {document.parent / subfolder for document in documents for subfolder in subfolders}
        for name, folder in itertools.product(names, folders):
            # The compiler's `strippath` drops a name's folders.
            candidates = (folder / name, folder / Path(name).name)
            found |= {(name, path.resolve()) for path in candidates if os.path.isfile(path)}
        unread = {path for _, path in found if path not in documents and _is_xml(path)}
        documents |= unread
    return found


def _is_xml(path: Path) -> bool:
    with open(path, "rb") as file:
        return file.read(1024).removeprefix(_BOM).lstrip().startswith(b"<")


def _text_digest(path: Path) -> str:
    words = path.read_bytes().removeprefix(_BOM).split()  # not its BOM, line ends or indents
    return _digest(b" ".join(words))


def _digest(contents: bytes) -> str:
    return hashlib.sha256(contents).hexdigest()
