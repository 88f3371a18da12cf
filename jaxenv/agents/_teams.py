"""The agents that share a network: the only one, all along an agent axis, or each team of a dict."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import flax.linen as nn
import numpy as np

import jaxenv
from jaxenv import masks, spaces, wrappers


class Team(NamedTuple):
    observation_space: spaces.Space  # one agent's
    action_space: spaces.Space  # likewise
    shape: tuple[int, ...]  # (agents,), or () where there is no agent axis


Teams = Team | dict[str, Team]


class NetworkByTeam(nn.Module):
    team: Mapping[str, nn.Module]

    def __call__(self, obs: Any, memory: Any) -> tuple[Any, Any]:
        outputs, after = unzip(by_team(lambda network, *inputs: network(*inputs), self.team, obs, memory))
        return outputs, None if memory is None else after


def teams_of(env: jaxenv.Env) -> Teams:
    """The reward space tells: it has an entry for each agent, and a key for each team."""
    observations, actions, rewards = env.single_observation_space, env.single_action_space, env.reward_space
    if isinstance(rewards, spaces.Box) and rewards.shape == env.batch_shape:
        if env.unwrapped.agent_axis and env.unwrapped.reward_space.shape == ():
            raise TypeError("with agent_axis, the reward_space needs an entry for each agent, even if shared")
        return Team(observations, actions, ())
    if isinstance(observations, spaces.Dict) and "current_player" in observations:
        raise TypeError(
            "a learner cannot take turns with itself. Make the game a task for one player, with "
            "jaxenv.wrappers.AgainstOpponent(game, policy)."
        )
    try:
        if _is_stacked(env) and not env.unwrapped.agent_axis:
            raise TypeError("frames are stacked in front of the agents, for want of agent_axis = True")
        if not isinstance(rewards, spaces.Dict):
            return _team(observations, actions, rewards)
        if not isinstance(observations, spaces.Dict) or not isinstance(actions, spaces.Dict):
            raise TypeError("observations and actions are not both dicts")
        if not set(rewards.keys()) == set(actions.keys()) <= set(observations.keys()):
            raise TypeError("observations and actions have other keys")
        return {name: _team(observations[name], actions[name], part) for name, part in rewards.items()}
    except TypeError as fault:
        raise TypeError(
            f"a learner needs one reward a step, or one for each agent, but the reward space is {rewards} "
            f"and {fault}. Observations, actions and rewards must share a leading agent axis, or be dicts by "
            "team."
        ) from None


def by_team(function: Callable[..., Any], teams: Any, *values: Any) -> Any:
    """`function(team, *values)`, or a dict of that for each team's entry of the values."""
    if not isinstance(teams, Mapping):
        return function(teams, *values)
    return {
        name: function(team, *(None if value is None else value[name] for value in values))
        for name, team in teams.items()
    }


def unzip(pairs: Any) -> tuple[Any, Any]:
    """What `by_team` gives for a function that returns a pair, as a pair."""
    if not isinstance(pairs, Mapping):
        return pairs
    return {name: pair[0] for name, pair in pairs.items()}, {name: pair[1] for name, pair in pairs.items()}


def each(teams: Teams) -> list[Team]:
    return list(teams.values()) if isinstance(teams, dict) else [teams]


def flattened(team: Team, obs: Any) -> Any:
    """What `FlattenObservation` makes of the team's observations, whatever their leading axes."""
    rest, kept = masks.split_mask(obs)
    return masks.join_mask(masks.split_mask(team.observation_space)[0].flatten(rest), kept)


def _is_stacked(env: jaxenv.Env) -> bool:
    return isinstance(env, wrappers.FrameStack) or (
        isinstance(env, wrappers.EpisodeWrapper) and _is_stacked(env.env)
    )


def _team(observations: spaces.Space, actions: spaces.Space, rewards: spaces.Space) -> Team:
    if not isinstance(rewards, spaces.Box) or len(rewards.shape) > 1:
        raise TypeError(f"{rewards} is no vector")
    if not rewards.shape:
        return Team(observations, actions, ())
    (count,) = rewards.shape
    team = Team(_of_one(observations, count), _of_one(actions, count), (count,))
    if not all(np.all(bound == bound[0]) for bound in _bounds(actions)):
        raise TypeError(f"the agents of {actions} have different actions")
    return team


def _bounds(space: spaces.Space) -> list[np.ndarray]:
    """Those that are known before tracing."""
    bounds = [getattr(space, name, None) for name in ("low", "high", "nvec")]
    return [bound for bound in bounds if isinstance(bound, np.ndarray) and bound.ndim]


def _of_one(space: spaces.Space, count: int) -> spaces.Space:
    """`space` without its leading axis, and wide enough for every agent."""
    if isinstance(space, spaces.Dict):
        return spaces.Dict({name: _of_one(part, count) for name, part in space.items()})
    if isinstance(space, spaces.Tuple):
        return spaces.Tuple([_of_one(space[index], count) for index in range(len(space))])
    if not isinstance(space, (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)):
        raise TypeError(f"a {type(space).__name__} cannot be taken apart by agent")
    if space.shape[:1] != (count,):
        raise TypeError(f"{space} has no leading axis of {count} agents")
    if isinstance(space, spaces.Box):
        return spaces.Box(space.low.min(0), space.high.max(0), space.shape[1:], space.dtype)
    if isinstance(space, spaces.MultiDiscrete):
        return (
            spaces.MultiDiscrete(space.nvec.max(0)) if space.shape[1:] else spaces.Discrete(space.nvec.max())
        )
    if isinstance(space, spaces.Discrete):
        return spaces.Discrete(space.n, shape=space.shape[1:])
    return spaces.MultiBinary(space.shape[1:])
