"""What stored trees have gained since format 1, and how a file that lacks it is read."""

from typing import Any

import jax
import numpy as np

from jaxenv._util import _placing

# The fields, by the name of their NamedTuple. A new field of a state must mean "as before" at zero.
_GAINED = {
    "AgainstOpponentState": ("fault",),
    "AsyncState": ("fault",),
    "Evaluation": ("info",),
    "NormalizeObservationState": ("rounding",),
    "NormalizeRewardState": ("rounding",),
}
# The traced parameters, by the name of their class. A new one must mean "as before" at None.
_GAINED_PARAMETERS = {
    "DeepSea": ("action_map",),
    "DiscountingChain": ("bonus_chain",),
    "Learner": ("per_lane",),
    "SimpleBandit": ("rewards",),
    "TSP": ("distance_matrix",),
}


def may_lack(container: Any, key: Any) -> bool:
    if isinstance(container, dict):  # a step's info, or a learner's metrics
        return key == "step_fault" or (key in ("faults", "diverged") and "episodes" in container)
    if any(key in _GAINED_PARAMETERS.get(base.__name__, ()) for base in type(container).__mro__):
        return getattr(container, key) is None
    return key in _GAINED.get(type(container).__name__, ())


def stand_in(container: Any, like: Any) -> Any:
    """What a file that lacks the part `like` of `container` is read as holding."""
    if type(container).__name__ == "Evaluation":  # zeros would pass for what happened
        return None

    def zeros(leaf: Any) -> Any:
        array = np.zeros(leaf.shape, leaf.dtype)
        return array if isinstance(leaf, np.ndarray) else _placing.place(array, _placing.sharding_of(leaf))

    return jax.tree.map(zeros, like)
