"""Spaces: the sets that observations, actions, rewards and `info` come from."""

from jaxenv.spaces._base import Space
from jaxenv.spaces._box import Box
from jaxenv.spaces._containers import Dict, Tuple
from jaxenv.spaces._discrete import Discrete, MultiBinary, MultiDiscrete
from jaxenv.spaces._graph import Graph
from jaxenv.spaces._named import NamedDiscrete
from jaxenv.spaces._sequence import Sequence
from jaxenv.spaces._text import Text
from jaxenv.spaces._values import GraphValue, SequenceValue, TextValue

__all__ = [
    "Box",
    "Dict",
    "Discrete",
    "Graph",
    "GraphValue",
    "MultiBinary",
    "MultiDiscrete",
    "NamedDiscrete",
    "Sequence",
    "SequenceValue",
    "Space",
    "Text",
    "TextValue",
    "Tuple",
]
