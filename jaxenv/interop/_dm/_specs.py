"""jaxenv's spaces as dm_env's specs. This imports dm_env, so import it only after `_extras.require`."""

from typing import Any

import numpy as np
from dm_env import specs

from jaxenv import spaces
from jaxenv.interop._plain._values import fields_of, require_array_space
from jaxenv.spaces import Space
from jaxenv.spaces._padded import PaddedSpace


def to_spec(space: Space, name: str, *, strings: bool = False) -> Any:
    """With `strings`, a `Text` outside any `Sequence` or `Graph` is a string rather than padded bytes."""
    if isinstance(space, (spaces.Dict, spaces.Tuple)):
        return space._map(lambda index, part: to_spec(part, f"{name}/{index}", strings=strings))
    if strings and isinstance(space, spaces.Text):
        return specs.StringArray(space.batch_shape, name=name)
    if isinstance(space, PaddedSpace):
        return to_spec(fields_of(space), name)
    if isinstance(space, spaces.Discrete) and not space.shape:
        return specs.DiscreteArray(space.n, space.dtype, name)
    array = require_array_space(space, "dm_env.specs")
    if np.all(array._low == -np.inf) and np.all(array._high == np.inf):
        return specs.Array(array.shape, array.dtype, name)
    return specs.BoundedArray(array.shape, array.dtype, array._low, array._high, name)
