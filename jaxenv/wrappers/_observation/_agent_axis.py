"""Changing each agent's observation by itself, so that the agent axis stays in front."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax

from jaxenv.core.env import Env
from jaxenv.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Space
from jaxenv.spaces._base import ArraySpace
from jaxenv.spaces._bounds import map_parts, parts_of


def space_by_agent(env: Env, function: Callable[..., Space], *spaces: Space) -> Space:
    """`function(*spaces)`. Where `env` has an agent axis, `function` gets and gives one agent's spaces."""

    def of_team(count: int, *spaces: Space) -> Space:
        return function(*map(of_one_agent, spaces)).expand(count)

    counts = _counts(env)
    if isinstance(counts, dict):
        return Dict({team: of_team(count, *_of(team, spaces)) for team, count in counts.items()})
    return function(*spaces) if counts is None else of_team(counts, *spaces)


def value_by_agent(env: Env, function: Callable[..., Any], spaces: Sequence[Space], *values: Any) -> Any:
    """`function(*spaces, *values)`, likewise for one agent at a time."""

    def of_team(count: int, spaces: Sequence[Space], values: Sequence[Any]) -> Any:
        return jax.vmap(functools.partial(function, *map(of_one_agent, spaces)), axis_size=count)(*values)

    counts = _counts(env)
    if isinstance(counts, dict):
        return {team: of_team(count, _of(team, spaces), _of(team, values)) for team, count in counts.items()}
    return function(*spaces, *values) if counts is None else of_team(counts, spaces, values)


def of_one_agent(space: Space, agents: slice = slice(None)) -> Space:
    """`space` without its leading axis, and wide enough for any of `agents`."""

    def without_axis(part: Space) -> Space:
        if isinstance(part, Box):
            return Box(part.low[agents].min(0), part.high[agents].max(0), part.shape[1:], part.dtype)
        if isinstance(part, MultiDiscrete):
            return (MultiDiscrete if part.shape[1:] else Discrete)(part.nvec[agents].max(0))
        if isinstance(part, MultiBinary):
            return MultiBinary(part.shape[1:]) if part.shape[1:] else Discrete(2)
        return Discrete(part.n, shape=part.shape[1:]) if isinstance(part, Discrete) else part

    return map_parts(without_axis, space)


def _counts(env: Env) -> int | dict[str, int] | None:
    """The agents, or those of each team. None without an agent axis, which a wrapper may have taken away."""
    if not env.unwrapped.agent_axis:
        return None
    rewards, observations = env.unwrapped.reward_space, env.observation_space
    if not isinstance(rewards, Dict):
        return rewards.shape[0] if _leads_with(observations, rewards.shape) else None
    if not isinstance(observations, Dict) or observations.keys() != rewards.keys():
        return None
    fits = all(_leads_with(observations[team], part.shape) for team, part in rewards.items())
    return {team: part.shape[0] for team, part in rewards.items()} if fits else None


def _leads_with(space: Space, shape: tuple[int, ...]) -> bool:
    return len(shape) == 1 and all(
        isinstance(part, ArraySpace) and part.shape[:1] == shape for part in parts_of(space)
    )


def _of(team: str, by_team: Sequence[Any]) -> list[Any]:
    return [each[team] for each in by_team]
