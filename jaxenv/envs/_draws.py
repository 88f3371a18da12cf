"""Draws that the families share."""

from jax import Array

from jaxenv import random
from jaxenv.ops import computed_once


def draw_below(key: Array, count: int) -> Array:
    """A uniform int32 below `count`, hashed once for all the fields that are made from it."""
    return computed_once(random.randint(key, (), 0, count))
