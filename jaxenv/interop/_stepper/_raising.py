"""Faults as errors, for the adapters that a Python loop steps. A step that raises changes nothing."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv.core import _auditing
from jaxenv.faults import FaultError


def undone_if_faulty(fault: Array, before: Any, after: Any) -> tuple[Any, Array]:
    """`before` if any lane has a fault that raises, else `after`; and those faults."""
    raises = _auditing.raises(fault)
    lanes = jax.tree.map(lambda old, new: jnp.where(raises.any(), old, new), before, after)
    return lanes, jnp.where(raises, fault, _auditing.NONE)


class Steps:
    """Counts an adapter's steps, so that an error can name its own."""

    def __init__(self) -> None:
        self._taken = 0

    def count(self, fault: Array, ids: Any = None) -> None:
        """Raises for the first of the faults from `undone_if_faulty`. `ids` names their lanes."""
        faults = np.asarray(fault).ravel()
        if np.count_nonzero(faults):
            at = int(np.flatnonzero(faults)[0])
            raise FaultError(int(faults[at]), at if ids is None else int(ids[at]), self._taken)
        self._taken += 1
