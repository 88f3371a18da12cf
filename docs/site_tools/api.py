"""Tells the API reference what griffe cannot see by itself in the source."""

import importlib
import inspect
import re

import griffe

# Their classes' constructors are made from the fields, at import.
WITH_MADE_CONSTRUCTORS = ("wrappers", "agents")


class FieldComments(griffe.Extension):
    """The comment at the end of a field's line is that field's docstring."""

    def on_attribute_instance(self, *, attr, agent, **_):
        if attr.docstring or not attr.parent.is_class:
            return
        line = agent.code.splitlines()[attr.endlineno - 1]
        if found := re.search(r"  # (?!type:|noqa)([^#]+)", line):
            attr.docstring = griffe.Docstring(found[1].strip(), parent=attr)


class Constructors(griffe.Extension):
    """A wrapper or a learner shows the signature that it has once it is imported."""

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
