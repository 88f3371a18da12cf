"""Rigid bodies in the plane, as Box2D moves them: a trunk and its limbs over a height field."""

from jaxenv.physics.planar._bodies import Body, Joint, Limb, Model, Vector, box, heading_at, polygon
from jaxenv.physics.planar._impulses import NO_IMPULSES, Impulses
from jaxenv.physics.planar._solver import Stepped, step

__all__ = [
    "NO_IMPULSES",
    "Body",
    "Impulses",
    "Joint",
    "Limb",
    "Model",
    "Stepped",
    "Vector",
    "box",
    "heading_at",
    "polygon",
    "step",
]
