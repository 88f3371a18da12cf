"""Conversions to and from other libraries, each of which is imported on first use."""

from jaxenv.interop._from_envpool import from_envpool
from jaxenv.interop._from_gymnasium import from_gymnasium
from jaxenv.interop._jraph import from_jraph, to_jraph
from jaxenv.interop._networkx import from_networkx, to_networkx

__all__ = ["from_envpool", "from_gymnasium", "from_jraph", "from_networkx", "to_jraph", "to_networkx"]
