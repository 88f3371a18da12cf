"""A built-in environment is written on what a user's own could import."""

import ast
import importlib
import re

from tests.support import ROOT

SHARED_LAYERS = re.compile(r"jaxenv\.(envs|physics)\b")


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{each.name}" for each in node.names)
        elif isinstance(node, ast.Import):
            yield from (each.name for each in node.names)


def is_public(name):
    parent, _, last = name.rpartition(".")
    return not parent or (is_public(parent) and last in importlib.import_module(parent).__all__)


def test_environments_import_only_public_names_physics_and_each_other():
    imports = {(path, name) for path in (ROOT / "jaxenv/envs").rglob("*.py") for name in imports_of(path)}
    ours = [(path, name) for path, name in imports if name.startswith("jaxenv")]
    assert ours
    assert not is_public("jaxenv.ops._fusion.computed_once")
    assert [each for each in ours if not SHARED_LAYERS.match(each[1]) and not is_public(each[1])] == []
