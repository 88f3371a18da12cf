"""Which keys mean which action in `jaxenv play`. Keys have pygame's names, such as "left" and "a"."""

import math
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from jaxenv import spaces

_BY_NAME = {name: name for name in ("left", "right", "up", "down")}
_BY_NAME |= {"west": "left", "east": "right", "north": "up", "south": "down", "forward": "up"}
_BY_NAME |= {"fire": "space", "toggle": "space"}
_RESERVED = "return", "backspace", "tab", "escape"
_IDLE = "noop", "stay", "nothing", "coast", "no torque", "rest"
# For the entries of a Box: the key that lowers each, and the key that raises it.
_PAIRS = ("left", "right"), ("down", "up"), *zip("asdfghjkl", "qwertyuio", strict=True)


class Keys:
    """For one agent's actions. Any array of them can also be typed, as numbers."""

    def __init__(self, space: spaces.Space, metadata: Mapping[str, Any]) -> None:
        self._space = space
        self._is_choice = isinstance(space, spaces.Discrete) and not space.shape
        count = space.n if isinstance(space, spaces.Discrete) and self._is_choice else 0
        self._names = tuple(metadata.get("action_names", ()))[:count]
        keys = metadata.get("action_keys") or [_BY_NAME.get(name.lower()) for name in self._names]
        if "action_keys" in metadata and len(keys) != count:
            raise ValueError(f"action_keys must name a key, or None, for each action of {space}, got {keys}")
        self._actions = {key.lower(): action for action, key in enumerate(keys) if key}
        if taken := [key for key in _RESERVED if key in self._actions]:
            raise ValueError(f"action_keys must not have {taken[0]!r}, which jaxenv play uses itself")
        if count <= 10:
            self._actions = {str(action): action for action in range(count)} | self._actions
        self._pairs = _PAIRS[: math.prod(space.shape)] if isinstance(space, spaces.Box) else ()

    def __contains__(self, key: str) -> bool:
        return key in self._actions or any(key in (*pair, "space") for pair in self._pairs)

    def action(self, held: Collection[str]) -> Any:
        """What the `held` keys mean, the latest last. With none it is the idle action, if any, or None."""
        if isinstance(self._space, spaces.Box):
            push = np.zeros(math.prod(self._space.shape))
            push[: len(self._pairs)] = [(up in held) - (down in held) for down, up in self._pairs]
            push, low, high = push.reshape(self._space.shape), self._space.low, self._space.high
            ends = np.where(push > 0, high, low)
            return np.clip(np.where((push != 0) & np.isfinite(ends), ends, push), low, high).astype(
                self._space.dtype
            )
        idle = [action for action, name in enumerate(self._names) if name.lower() in _IDLE]
        chosen = [*idle[:1], *(self._actions[key] for key in held if key in self._actions)]
        return np.int32(chosen[-1]) if chosen else None

    def typed(self, text: str) -> Any:
        """The action for numbers between commas."""
        space = self._space
        if not isinstance(space, (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)):
            raise ValueError(f"an action of {space} cannot be typed")
        try:
            action = np.array(text.split(","), space.dtype if space.dtype != bool else int).reshape(
                space.shape
            )
        except (ValueError, OverflowError):
            action = None
        if action is None or not space.contains(action):
            raise ValueError(f"{text} is no action of {space}")
        return action.astype(space.dtype)

    def name_of(self, action: Any) -> str:
        return self._names[int(action)] if self._names else " ".join(str(action).split())

    def legend(self) -> dict[str, str]:
        """What each key does."""
        if self._pairs:
            pushes = {
                f"{down}, {up}": f"entry {at} to its bounds" for at, (down, up) in enumerate(self._pairs)
            }
            return pushes | {"space": "all at 0"}
        keys: dict[int, list[str]] = {}
        for key, action in sorted(self._actions.items(), key=lambda pair: pair[1]):
            keys.setdefault(action, []).append(key)
        return {", ".join(own): self.name_of(action) for action, own in keys.items()}
