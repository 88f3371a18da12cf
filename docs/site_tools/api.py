"""Tells the API reference what griffe cannot see by itself in the source."""

import importlib
import inspect
import re
from itertools import takewhile

import griffe

# Their classes' constructors are made from the fields, at import.
WITH_MADE_CONSTRUCTORS = ("wrappers", "agents")


class FieldComments(griffe.Extension):
    """A field's docstring is the comment at the end of its line, or else the one above it."""

    def on_attribute_instance(self, *, attr, agent, **_):
        if attr.docstring or not attr.parent.is_class:
            return
        lines = agent.code.splitlines()
        beside = re.findall(r"  # (?!type:|noqa)([^#]+)", lines[attr.endlineno - 1])
        before = (line.strip() for line in reversed(lines[: attr.lineno - 1]))
        above = [line.removeprefix("# ") for line in takewhile(lambda line: line.startswith("#"), before)]
        if text := " ".join(beside or reversed(above)):
            attr.docstring = griffe.Docstring(text, parent=attr)


class Constructors(griffe.Extension):
    """A wrapper or a learner shows the signature that it has once it is imported."""

    def on_class_members(self, *, cls, **_):
        init = cls.members.get("__init__")
        if init and [each.name for each in init.parameters] == ["self", "args", "kwargs"]:
            cls.del_member("__init__")  # it tells the reader nothing

    def on_package(self, *, pkg, **_):
        for part in WITH_MADE_CONSTRUCTORS:
            module = importlib.import_module(f"jaxenv.{part}")
            for name in module.__all__:
                if pkg[part][name].is_class:
                    pkg[part][name].final_target.set_member("__init__", constructor(getattr(module, name)))


def constructor(kind):
    parameters = [
        griffe.Parameter(
            each.name,
            kind=griffe.ParameterKind[each.kind.name.lower()],
            default=None if each.default is each.empty else repr(each.default),
        )
        for each in inspect.signature(kind).parameters.values()
        if not each.name.startswith("_")
    ]
    itself = griffe.Parameter("self", kind=griffe.ParameterKind.positional_or_keyword)
    return griffe.Function("__init__", parameters=griffe.Parameters(itself, *parameters))
