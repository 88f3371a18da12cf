"""Conversions to and from other libraries, each of which is imported on first use."""

from jaxenv.interop._jraph import from_jraph, to_jraph
from jaxenv.interop._networkx import from_networkx, to_networkx

__all__ = ["from_jraph", "from_networkx", "to_jraph", "to_networkx"]
