"""Changing each agent's observation by itself, so that the agent axis stays in front."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax

from jaxenv._util._strictness import is_ours
from jaxenv.core.agents import Agents, Team
from jaxenv.core.env import Env
from jaxenv.spaces import Dict, Space
from jaxenv.spaces._bounds import leads_with, packed, without_axis


def space_by_agent(env: Env, function: Callable[..., Space], *more: Space) -> Space:
    """`function(env.observation_space, *more)`. For simultaneous agents, it gets and gives one's spaces."""
    spaces = env.observation_space, *more  # read once: twice would double the work with each wrapper
    if (agents := observers(env, spaces[0])) is None:
        return function(*spaces)
    return packed(agents.join([function(*_of_one(team, spaces)).expand(team.shape) for team in agents.teams]))


def value_by_agent(env: Env, function: Callable[..., Any], spaces: Sequence[Space], *values: Any) -> Any:
    """`function(*spaces, *values)`, likewise for one agent at a time."""

    def of_team(team: Team) -> Any:
        of_one = functools.partial(function, *_of_one(team, spaces))
        return (jax.vmap(of_one, axis_size=team.shape[0]) if team.shape else of_one)(*map(team.of, values))

    agents = observers(env)
    return function(*spaces, *values) if agents is None else agents.join(list(map(of_team, agents.teams)))


def observers(env: Env, space: Space | None = None) -> Agents | None:
    """The simultaneous agents, if each still has its own observation. Their rewards may have been pooled."""
    # No built-in wrapper adds agents, and some trace a function to find their reward space.
    *wrappers, task = env._layers()
    sources = task, *(layer for layer in reversed(wrappers) if not is_ours(type(layer)))
    source = next((layer for layer in sources if layer.reward_space.shape != ()), None)
    if source is None or (agents := Agents.of(source)).kind != "simultaneous":
        return None
    space = env.observation_space if space is None else space
    keys = {team.key for team in agents.teams}
    has_the_keys = keys == {None} or (isinstance(space, Dict) and space.keys() == keys)
    return agents if has_the_keys and all(leads_with(t.of(space), t.shape) for t in agents.teams) else None


def _of_one(team: Team, spaces: Sequence[Space]) -> list[Space]:
    return [without_axis(team.of(space)) if team.shape else team.of(space) for space in spaces]
