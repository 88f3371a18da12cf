"""The agents that share a network: the only one, all along an agent axis, or each team of a dict."""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax import Array

import jaxenv
from jaxenv import Team, masks, random, spaces, wrappers

from ._spaces import leaves


@dataclasses.dataclass(frozen=True)
class Teams:
    """Lets code that is written for one team serve a dict of them. An agent axis is one more batch axis."""

    teams: Team | dict[str, Team]
    seats: int = 0  # of players who take turns for one reward

    @classmethod
    def of(cls, env: jaxenv.Env, self_play: bool = False) -> "Teams":
        """Raises a `TypeError` if a team cannot share a network, or rivals take turns without `self_play`."""
        agents = jaxenv.Agents.of(env)
        seats = len(agents.names) if agents.kind == "turn_based" and not self_play else 0
        if seats and not env.unwrapped.shares_reward:
            raise TypeError(
                "this learner cannot take turns against itself, as AlphaZero does. Make the game a task for "
                "one player, with jaxenv.wrappers.AgainstOpponent(game, policy). A game that is won together "
                "declares shares_reward = True."
            )
        if agents.why_single:
            why = agents.why_single
            raise TypeError(f"a learner needs one reward a step, or one for each agent, but {why}")
        for team in agents.teams:
            _check(team, team.of(env.action_space))
        return cls(agents.join(agents.teams), seats)

    @property
    def each(self) -> list[Team]:
        """The teams as a list."""
        return list(self.teams.values()) if isinstance(self.teams, dict) else [self.teams]

    def map(self, function: Callable[..., Any], *values: Any) -> Any:
        """`function(team, *values)`, or a dict of that for each team's entry of the values.

        If `function` returns a plain tuple, so does this, with a dict in each place.
        """
        if not isinstance(self.teams, dict):
            return function(self.teams, *values)
        results = [
            function(team, *(None if value is None else value[name] for value in values))
            for name, team in self.teams.items()
        ]
        if type(results[0]) is tuple:
            return tuple(dict(zip(self.teams, part, strict=True)) for part in zip(*results, strict=True))
        return dict(zip(self.teams, results, strict=True))

    def mean(self, function: Callable[..., Any], *values: Any) -> Any:
        """The mean over the teams of `function(team, *values)`, a number or a dict of them."""
        results = self.map(function, *values)
        if not isinstance(self.teams, dict):
            return results
        return jax.tree.map(lambda *each: sum(each) / len(each), *results.values())

    def keys(self, key: Array) -> Any:
        """A key for each team, as a value for `map`."""
        if not isinstance(self.teams, dict):
            return key
        return dict(zip(self.teams, random.split(key, len(self.teams)), strict=True))

    def only(self, learner: str) -> Team:
        """The one team, for a `learner` that takes no dict of them."""
        if isinstance(self.teams, dict):
            raise TypeError(f"{learner} takes one team, got {list(self.teams)}. PPO and PQN take several.")
        return self.teams


def training_env(learner: Any) -> jaxenv.Env:
    """The learner's `env` as its network sees it."""
    return learner._task(
        wrappers.FlattenObservation(learner.env) if learner.flatten_observations else learner.env
    )


def teams_of(learner: Any) -> Teams:
    """The teams of the learner's `env`, with the spaces that its networks see."""
    return Teams.of(training_env(learner), learner.plays_itself)


def flattened(team: Team, obs: Any) -> Any:
    """What `FlattenObservation` makes of the team's observations, whatever their leading axes."""
    rest, kept = masks.split_mask(obs)
    return masks.join_mask(masks.split_mask(team.observation_space)[0].flatten(rest), kept)


def _check(team: Team, actions: spaces.Space) -> None:
    has_mask = masks.mask_of(team.observation_space) is not None
    if has_mask and not isinstance(team.action_space, (spaces.Discrete, spaces.MultiDiscrete)):
        raise TypeError(
            f"an action_mask goes with Discrete or MultiDiscrete actions, got {team.action_space}"
        )
    if not team.shape:
        return
    both = spaces.Tuple([team.observation_space, team.action_space])
    for part, _ in leaves(both, both):
        if isinstance(part, (spaces.Sequence, spaces.Graph, spaces.Text)):
            raise TypeError(f"a learner cannot take a {type(part).__name__} apart by agent")
    if not all(np.all(bound == bound[0]) for bound in _bounds(actions)):
        raise TypeError(f"the agents of {actions} have different actions, so they cannot share a network")


def _bounds(space: spaces.Space) -> list[np.ndarray]:
    """Those that are known before tracing."""
    bounds = [getattr(space, name, None) for name in ("low", "high", "nvec")]
    return [bound for bound in bounds if isinstance(bound, np.ndarray) and bound.ndim]
