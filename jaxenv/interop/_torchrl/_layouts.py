"""Where observations, actions, rewards and flags lie in a tensordict: at its root, or in groups of agents."""

from typing import Any

import numpy as np

from jaxenv import spaces
from jaxenv.core._auditing import ALIVE
from jaxenv.core.env import Env
from jaxenv.interop import _agents
from jaxenv.interop._plain import info_space
from jaxenv.interop._stepper._lanes import Report
from jaxenv.interop._torchrl._values import Group, from_torch
from jaxenv.spaces import Space

_FLAGS = dict.fromkeys(("done", "terminated", "truncated"), spaces.Box(False, True, (1,), bool))
TAKEN_KEYS = {*_FLAGS, "action", "reward", "next", "pixels", "collector", "_reset", "_step"}


class AtRoot:
    """One agent's entries, with a reward that may be a vector."""

    def __init__(self, env: Env, shape: tuple[int, ...]) -> None:
        if not isinstance(rewards := env.reward_space, spaces.Box):
            raise TypeError(f"to_torchrl needs a Box of rewards, but the reward_space is {rewards}")
        self._shape, self._actions = shape, env.action_space.expand(shape)
        self._is_spread = _is_spread(env.observation_space, TAKEN_KEYS)
        self.observations = _entries(env.observation_space, self._is_spread)
        self.actions = {"action": env.action_space}
        self.rewards = {"reward": spaces.Box(-np.inf, np.inf, rewards.shape or (1,))}
        self.flags = _FLAGS

    def action(self, tensordict: Any) -> Any:
        return _read_action(self._actions, tensordict, "action")

    def values(self, report: Report, is_reset: bool) -> dict[str, Any]:
        reward = {"reward": report.reward.reshape(*self._shape, -1)}
        return _entries(report.obs, self._is_spread) | reward | _flags(report.terminated, report.truncated)


class InGroups:
    """Each team's entries in a tensordict of its own, as TorchRL's PettingZoo wrapper has them."""

    def __init__(self, env: Env, shape: tuple[int, ...]) -> None:
        self._agents = agents = _agents.simultaneous_agents(env, "to_torchrl")
        as_named = sorted(agents.teams, key=lambda team: agents.names.index(team.names[0]))
        self._teams = {team.key or "agents": team for team in as_named}
        if taken := self._teams.keys() & {*TAKEN_KEYS, "state"}:
            raise ValueError(f"a team cannot be named {taken.pop()!r}, which is a key of TorchRL's own")
        info, observations, actions = info_space(env), env.observation_space, env.action_space
        _agents.require_alive_like_reward(info, env.reward_space)
        self.group_map = {group: list(team.names) for group, team in self._teams.items()}
        self._actions, self._is_spread = actions.expand(shape), {}
        self.observations: dict[str, Any] = {}
        self.actions: dict[str, Any] = {}
        self.rewards: dict[str, Any] = {}
        self.flags: dict[str, Any] = dict(_FLAGS)
        for group, team in self._teams.items():
            count = len(team.names)
            self._is_spread[group] = _is_spread(team.of(observations), {*TAKEN_KEYS, "mask"})
            mask = {"mask": spaces.Box(False, True, (count,), bool)} if ALIVE in info else {}
            self.observations[group] = Group(_entries(team.of(observations), self._is_spread[group]) | mask)
            self.actions[group] = Group(action=team.of(actions))
            self.rewards[group] = Group(reward=spaces.Box(-np.inf, np.inf, (count, 1)))
            self.flags[group] = Group(_FLAGS).expand(count)

    def action(self, tensordict: Any) -> Any:
        keys = ((team, (team.key or "agents", "action")) for team in self._agents.teams)
        return self._agents.join(
            [_read_action(team.of(self._actions), tensordict, key) for team, key in keys]
        )

    def values(self, report: Report, is_reset: bool) -> dict[str, Any]:
        alive, values = report.info.get(ALIVE), _flags(report.terminated, report.truncated)
        alive = _agents.alive_at_reset(alive) if is_reset and alive is not None else alive
        for group, team in self._teams.items():
            reward = team.of(report.reward)
            mask = np.ones(reward.shape, bool) if alive is None else team.of(alive).astype(bool)
            # TorchRL refuses a reset after which anything is done.
            terminated = report.terminated[..., None] | (~mask & (not is_reset))
            flags = _flags(terminated, np.broadcast_to(report.truncated[..., None], reward.shape))
            own = flags | {"reward": reward[..., None], "mask": mask}
            values[group] = _entries(team.of(report.obs), self._is_spread[group]) | own
        return values


def merged(*layers: dict[str, Any]) -> spaces.Dict:
    """The entries of all `layers` in one space, with those of each group together."""
    entries: dict[str, Any] = {}
    for layer in layers:
        for key, space in layer.items():
            entries[key] = Group(entries[key].spaces | space.spaces) if key in entries else space
    return spaces.Dict(entries)


def _is_spread(observations: Space, taken: set[str]) -> bool:
    """As in TorchRL's own wrappers, the parts of a Dict stand beside the other entries."""
    return isinstance(observations, spaces.Dict) and len(observations) > 0 and taken.isdisjoint(observations)


def _entries(obs: Any, is_spread: bool) -> dict[str, Any]:
    """Takes an observation or its space."""
    return dict(obs.items()) if is_spread else {"observation": obs}


def _flags(terminated: Any, truncated: Any) -> dict[str, Any]:
    flags = {"done": terminated | truncated, "terminated": terminated, "truncated": truncated}
    return {name: np.array(flag)[..., None] for name, flag in flags.items()}


def _read_action(space: Space, tensordict: Any, key: Any) -> Any:
    if (action := tensordict.get(key, None)) is None:
        given = list(tensordict.keys(include_nested=key != "action"))
        raise KeyError(f"step needs an {key!r} entry, got the keys {given}")
    return from_torch(space, action, key if isinstance(key, str) else repr(key))
