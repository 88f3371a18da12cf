"""Spaces: the sets that observations, actions and rewards come from."""

from jaxenv.spaces._base import Space
from jaxenv.spaces._box import Box
from jaxenv.spaces._containers import Dict, Tuple
from jaxenv.spaces._discrete import Discrete, MultiBinary, MultiDiscrete

__all__ = ["Box", "Dict", "Discrete", "MultiBinary", "MultiDiscrete", "Space", "Tuple"]
