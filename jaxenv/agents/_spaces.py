"""What the learners need to know of an observation space."""

from collections.abc import Iterator
from typing import Any

from jaxenv import spaces

LARGEST_MAP = 12  # larger pictures are halved by strided convolutions


def leaves(space: spaces.Space, value: Any) -> Iterator[tuple[Any, Any]]:
    """The parts of `value` that are no dict or tuple, each after its space."""
    if isinstance(space, (spaces.Dict, spaces.Tuple)):
        for index in space.keys() if isinstance(space, spaces.Dict) else range(len(space)):
            yield from leaves(space[index], value[index])
    else:
        yield space, value


def is_picture(space: spaces.Space) -> bool:
    """Whether it holds (height, width, channels), a large grey (height, width), or a stack of either."""
    if not isinstance(space, spaces.Box):
        return False
    return len(space.shape) in (3, 4) or (len(space.shape) == 2 and min(space.shape) > 2 * LARGEST_MAP)
