"""Finding what a MuJoCo model uses beyond a list of known features. Each back end has its own list."""

from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

import numpy as np

# These elements change no motion, or are used up by the compiler.
_INERT = {
    *("compiler", "size", "statistic", "visual", "keyframe", "sensor"),
    *("camera", "light", "material", "texture", "skin", "text", "tuple"),
}
_LABELS = "name class childclass group user rgba material"


def unknown_xml(xml: str, attributes: dict[str, str]) -> Iterator[str]:
    """`attributes` has the known ones of each known element, as "tag" or "parent/tag".

    MuJoCo writes a compiled model as `xml` with its includes and shortcuts expanded, and no default value.
    """
    return _unknown_in(ElementTree.fromstring(xml), "", attributes)


def _unknown_in(element: ElementTree.Element, parent: str, attributes: dict[str, str]) -> Iterator[str]:
    if element.tag in _INERT or (parent, element.tag) == ("option", "flag"):
        return
    known = attributes.get(f"{parent}/{element.tag}", attributes.get(element.tag))
    if known is None:
        yield from (f"<{each.tag}>" for each in [element, *element[:1]])
        return
    for name, value in element.attrib.items():
        if (element.tag, name) == ("general", "body"):
            yield "<adhesion>"
        elif name not in f"{known} {_LABELS}".split():
            yield f"{name} in <{element.tag}>"
        elif name in ("stiffness", "damping") and len(value.split()) > 1:
            yield f"polynomial {name} in <{element.tag}>"
    for child in element:
        yield from _unknown_in(child, element.tag, attributes)


def unknown_choices(mujoco: Any, model: Any, choices: dict[str, tuple[str, str]]) -> Iterator[str]:
    """`choices` has the enum and the known members of some fields.

    They are read from the compiled model, since a later MuJoCo may change a default.
    """
    for path, (kind, known) in choices.items():
        owner, _, field = path.rpartition(".")
        values = getattr(model.opt if owner else model, field)
        if field.endswith("flags"):
            values = [1 << bit for bit in range(32) if values >> bit & 1]
        names = [enum_name(getattr(mujoco, kind), value) for value in np.unique(values)]
        yield from (f"{name} as {field}" for name in names if name not in known.split())


def any_stay_parallel(mujoco: Any, model: Any, pairs: Any) -> bool:
    """Geoms that are parallel in a pose taken at random are so in every pose."""
    data = mujoco.MjData(model)
    mujoco.mj_integratePos(model, data.qpos, np.random.default_rng(0).uniform(size=model.nv), 1)
    mujoco.mj_kinematics(model, data)
    one, other = data.geom_xmat[:, 2::3][pairs.T]
    return bool((np.linalg.norm(np.cross(one, other), axis=1) < 1e-6).any())


def enum_name(enum: Any, value: Any) -> str:
    """As RK4 for mjINT_RK4, or the number for one that has no name."""
    names = (name for name, member in enum.__members__.items() if int(member) == value)
    return next(names, "").partition("_")[2] or str(value)
