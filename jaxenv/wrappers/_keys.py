"""Keys for wrappers that draw random numbers."""

import numpy as np
from jax import Array

from jaxenv import random
from jaxenv.env import Env


def own_key(wrapper: Env, key: Array) -> Array:
    """A key for `wrapper`'s draws. `key` itself can go on inwards, so the environment draws as it did.

    Splits and draws count up from 0, so this counts down from the top: one number for each depth.
    """
    return random.fold_in(key, np.uint32(2**32 - len(list(wrapper._layers()))))
