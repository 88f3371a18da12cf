"""Checks of given states and of parameters. They run on the host, and their errors say what is wrong."""

from jaxenv._util._extras import require as require_extra
from jaxenv._util._given_state import (
    require,
    require_among,
    require_ascending,
    require_between,
    require_finite,
    require_within,
    require_zeros_from,
)
from jaxenv._util._memory import require as require_memory
from jaxenv._util._messages import as_count, describe, suggestion
from jaxenv.ops._threefry import as_key

__all__ = [
    "as_count",
    "as_key",
    "describe",
    "require",
    "require_among",
    "require_ascending",
    "require_between",
    "require_extra",
    "require_finite",
    "require_memory",
    "require_within",
    "require_zeros_from",
    "suggestion",
]
