"""Conversions to and from other libraries, each of which is imported on first use."""

from typing import Any as _Any

from jaxenv.interop import _brax, _craftax, _jumanji, _navix, _playground, _xminigrid
from jaxenv.interop._brax import from_brax
from jaxenv.interop._craftax import from_craftax
from jaxenv.interop._envpool._from import from_envpool
from jaxenv.interop._gymnasium._from import from_gymnasium
from jaxenv.interop._gymnax import _from as _from_gymnax
from jaxenv.interop._gymnax._from import from_gymnax
from jaxenv.interop._jaxmarl import _from as _from_jaxmarl
from jaxenv.interop._jaxmarl._from import from_jaxmarl
from jaxenv.interop._jraph import from_jraph, to_jraph
from jaxenv.interop._jumanji import from_jumanji
from jaxenv.interop._minari import to_minari
from jaxenv.interop._navix import from_navix
from jaxenv.interop._networkx import from_networkx, to_networkx
from jaxenv.interop._outbound import (
    to_dm_env,
    to_envpool,
    to_gymnasium,
    to_gymnasium_vector,
    to_gymnax,
    to_jaxmarl,
    to_pettingzoo,
    to_pgx,
    to_sb3,
    to_torchrl,
)
from jaxenv.interop._pgx import _from as _from_pgx
from jaxenv.interop._pgx._from import from_pgx
from jaxenv.interop._playground import from_playground
from jaxenv.interop._xminigrid import from_xminigrid

__all__ = [
    "from_brax",
    "from_craftax",
    "from_envpool",
    "from_gymnasium",
    "from_gymnax",
    "from_jaxmarl",
    "from_jraph",
    "from_jumanji",
    "from_navix",
    "from_networkx",
    "from_pgx",
    "from_playground",
    "from_xminigrid",
    "to_dm_env",
    "to_envpool",
    "to_gymnasium",
    "to_gymnasium_vector",
    "to_gymnax",
    "to_jaxmarl",
    "to_jraph",
    "to_minari",
    "to_networkx",
    "to_pettingzoo",
    "to_pgx",
    "to_sb3",
    "to_torchrl",
]

# For ids such as "gymnax:Reacher-misc": what makes the environment, and what lists the library's ids.
_BY_PREFIX: dict[str, _Any] = {
    "gymnax": (from_gymnax, _from_gymnax.ids),
    "pgx": (from_pgx, _from_pgx.ids),
    "jumanji": (from_jumanji, _jumanji.ids),
    "brax": (from_brax, _brax.ids),
    "craftax": (from_craftax, _craftax.ids),
    "jaxmarl": (from_jaxmarl, _from_jaxmarl.ids),
    "xminigrid": (from_xminigrid, _xminigrid.ids),
    "navix": (from_navix, _navix.ids),
    "playground": (from_playground, _playground.ids),
}
