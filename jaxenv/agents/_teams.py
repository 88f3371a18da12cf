"""The agents that share a network: the only one, all along an agent axis, or each team of a dict."""

from collections.abc import Callable, Mapping
from typing import Any

import flax.linen as nn
import numpy as np

import jaxenv
from jaxenv import Team, masks, spaces

from ._networks import parts

Teams = Team | dict[str, Team]


class NetworkByTeam(nn.Module):
    team: Mapping[str, nn.Module]

    def __call__(self, obs: Any, memory: Any) -> tuple[Any, Any]:
        outputs, after = unzip(by_team(lambda network, *inputs: network(*inputs), self.team, obs, memory))
        return outputs, None if memory is None else after


def teams_of(env: jaxenv.Env) -> Teams:
    agents = jaxenv.Agents.of(env)
    if agents.kind == "turn_based":
        raise TypeError(
            "a learner cannot take turns with itself. Make the game a task for one player, with "
            "jaxenv.wrappers.AgainstOpponent(game, policy)."
        )
    if agents.why_single:
        raise TypeError(f"a learner needs one reward a step, or one for each agent, but {agents.why_single}")
    for team in (team for team in agents.teams if team.shape):
        _require_arrays(spaces.Tuple([team.observation_space, team.action_space]))
        actions = team.of(env.action_space)
        if not all(np.all(bound == bound[0]) for bound in _bounds(actions)):
            raise TypeError(f"the agents of {actions} have different actions, so they cannot share a network")
    return agents.join(agents.teams)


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


def _bounds(space: spaces.Space) -> list[np.ndarray]:
    """Those that are known before tracing."""
    bounds = [getattr(space, name, None) for name in ("low", "high", "nvec")]
    return [bound for bound in bounds if isinstance(bound, np.ndarray) and bound.ndim]


def _require_arrays(space: spaces.Space) -> None:
    for part, _ in parts(space, space):
        if isinstance(part, (spaces.Sequence, spaces.Graph, spaces.Text)):
            raise TypeError(f"a learner cannot take a {type(part).__name__} apart by agent")
