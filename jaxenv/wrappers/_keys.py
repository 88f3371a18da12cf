"""Keys for wrappers that draw random numbers."""

import zlib

import numpy as np
from jax import Array

from jaxenv import random
from jaxenv._util._strictness import is_ours
from jaxenv.core.env import Env


def own_key(wrapper: Env, key: Array) -> Array:
    """A key for `wrapper`'s draws. `key` itself can go on inwards, so the environment draws as it did.

    Splits and draws count up from 0, so this counts down from the top: one number for each depth.
    """
    own = random.fold_in(key, np.uint32(2**32 - len(list(wrapper._layers()))))
    return random.fold_in(own, number) if (number := salt(wrapper)) else own


def salt(wrapper: Env) -> np.uint32:
    """Sets a wrapper's keys apart from its twin's, where a user's environment holds a wrapped one.

    The holder may hand its own key on. No built-in environment holds another, so theirs is 0. A subclass
    that keeps its parent's `transition` keeps its draws.
    """
    kind = next(kind for kind in type(wrapper.unwrapped).__mro__ if "transition" in vars(kind))
    return np.uint32(0 if is_ours(kind) else zlib.crc32(kind.__name__.encode()))
