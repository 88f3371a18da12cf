"""Results as JSON and as text."""

import math
from typing import Any

import jax
import numpy as np


class _NotFinite(str):
    """Text in JSON, which has no such number, and unquoted in a printed list."""

    __repr__ = str.__str__


def plain(value: Any) -> Any:
    """`value` in the types that JSON has."""
    if isinstance(value, dict):
        return {name: plain(part) for name, part in value.items()}
    if hasattr(type(value), "_summary"):  # arrays that were made from a user's input
        return value._summary()
    if isinstance(value, (list, tuple)) or np.ndim(value) > 0:
        return [plain(part) for part in value]
    if isinstance(value, (np.generic, np.ndarray, jax.Array)):
        # By way of its text, so that a float32's 9.8 does not become 9.800000190734863.
        scalar = np.asarray(value)[()]
        value = float(str(scalar)) if scalar.dtype.kind == "f" else scalar.item()
    if isinstance(value, float) and not math.isfinite(value):
        return _NotFinite(value)
    return value if value is None or isinstance(value, (bool, int, float, str)) else repr(value)


def table(rows: dict[str, Any], indent: int = 0) -> str:
    width = max(map(len, rows), default=0)
    return "\n".join(f"{' ' * indent}{name:{width}}  {value}" for name, value in rows.items())
