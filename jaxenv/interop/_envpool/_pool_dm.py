"""The pool's dm flavour. This imports dm_env, so import it only after `_extras.require`."""

import collections
import functools
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import dm_env
import numpy as np

from jaxenv import spaces
from jaxenv.core.env import Env
from jaxenv.interop._dm import to_spec
from jaxenv.interop._envpool._pool import Config, Pool
from jaxenv.interop._plain import info_space
from jaxenv.interop._stepper._lanes import Report


class Players(NamedTuple):
    env_id: Any


class DmPool(Pool, dm_env.Environment):
    def __init__(self, env: Env, config: Config) -> None:
        super().__init__(env, config)
        self._has_named_parts = isinstance(env.observation_space, spaces.Dict)

    def reset(self, env_id: Any = None) -> Any:
        """Restarts the lanes in `env_id`, by default all, and calls `recv`."""
        self._queue_restarts(env_id)
        return self.recv()

    def observation_spec(self) -> Any:
        return self._observation_spec

    def action_spec(self) -> Any:
        return to_spec(self._action_space, "action")

    def reward_spec(self) -> Any:
        return to_spec(self._env.reward_space, "reward")

    def discount_spec(self) -> Any:
        return to_spec(spaces.Box(0, 1, ()), "discount")

    @functools.cached_property
    def _observation_spec(self) -> Any:
        info = to_spec(info_space(self._env), "info")
        info["elapsed_step"] = info.pop("episode_length")
        info["env_id"] = to_spec(spaces.Discrete(len(self)), "env_id")
        return self._observation(to_spec(self._env.observation_space, "obs"), info)

    def _present(self, report: Report) -> Any:
        has_moved, is_last = report.info["elapsed_step"] > 0, report.terminated | report.truncated
        return dm_env.TimeStep(
            has_moved.astype(np.int32) + is_last.astype(np.int32),  # FIRST, MID and LAST are 0, 1 and 2
            report.reward,
            (~report.terminated).astype(np.float32),
            self._observation(report.obs, report.info),
        )

    def _observation(self, obs: Any, info: Mapping[str, Any]) -> Any:
        """As in EnvPool, one namedtuple holds the ids, the observation or its named parts, and the info."""
        fields = {"env_id": info["env_id"], "players": Players(info["env_id"])}
        is_spread = self._has_named_parts and not fields.keys() & obs.keys()
        for parts in (obs if is_spread else {"obs": obs}, info):
            fields |= {name: parts[name] for name in sorted(parts) if name not in fields}
        return _state_type(*fields)(*fields.values())


@functools.cache  # one class for the same fields, or a loop's carry would change its type
def _state_type(*names: str) -> Any:
    return collections.namedtuple("State", [re.sub(r"\W", "_", name) for name in names], rename=True)
