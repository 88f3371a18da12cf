"""Who acts in an environment. Wrappers, learners and adapters all ask here."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, Self

from jaxenv._util._strictness import lenient
from jaxenv.core._masks import MOVER, mask_of
from jaxenv.spaces import Box, Dict, Space
from jaxenv.spaces._bounds import leads_with, without_axis

GLOBAL_STATE = "global_state"  # its name in an observation or in `info`


class Team(NamedTuple):
    """Agents whose values lie along one axis, or the players of a game, or a lone agent."""

    key: str | None  # in dicts by team; None where values are not such dicts
    names: tuple[str, ...]
    shape: tuple[int, ...]  # of the axis in observations and actions: (agents,), or () where there is none
    observation_space: Space  # one agent's, and wide enough for any of them
    action_space: Space  # likewise

    def of(self, by_team: Any) -> Any:
        """The team's part of an observation, an action or a reward, or of the space of one."""
        return by_team if self.key is None else by_team[self.key]


@dataclasses.dataclass(frozen=True)
class Agents:
    """Who acts in one lane of an environment, as its spaces tell. `env.agents` gives it.

    With one number for a reward, there is a single agent. With more, players take turns if the observation
    has `current_player`. They act at once if observations, actions and rewards all lead with one axis, or are
    dicts by team of such. Otherwise, or with `agent_axis = False`, a single agent has several rewards.
    """

    kind: Literal["single", "turn_based", "simultaneous"]
    teams: tuple[Team, ...]  # in the order of `reward_space`
    # `agent_names`, where those fit the agents. Otherwise "agent_0", "player_0" or "<team>_0", and so on.
    names: tuple[str, ...]
    # The global state, from one lane's innermost state. None if the task has no global state.
    observe_globally: Callable[[Any], Any] | None = dataclasses.field(compare=False)
    # Where the task's own observations, with any leading axes, are enough for that: its method of them.
    global_state: Callable[[Any], Any] | None
    global_state_space: Space | None
    why_single: str | None  # what keeps several rewards from being those of several agents

    @classmethod
    @lenient
    def of(cls, env: Any) -> Self:
        """`env.agents`, also where the environment has a parameter of that name."""
        task, layers = env.unwrapped, [layer for layer in env._layers() if not layer.batch_shape]
        observations, actions = env.single_observation_space, env.single_action_space
        rewards = layers[0].reward_space if layers else Box(0, 0, ())  # a batch on the host has one a lane
        if task.agent_axis and (mismatch := _declared_in_vain(task)):
            raise TypeError(f"{type(task).__name__} has agent_axis = True, but {mismatch}")
        kind: Any = "single"
        why_single, teams = None, [Team(None, ("agent_0",), (), observations, actions)]
        if rewards.shape != () and (seats := seats_in(env)):
            kind, teams = "turn_based", [teams[0]._replace(names=_numbered("player", seats))]
        elif rewards.shape != ():
            is_refused = task.agent_axis is False
            why_single = "agent_axis is False" if is_refused else _mismatch(observations, actions, rewards)
            if why_single is None:
                kind, teams = "simultaneous", _teams(observations, actions, rewards)
        names, given = tuple(n for team in teams for n in team.names), env.metadata.get("agent_names", ())
        if teams[0].key is None and len(set(given)) == len(given) == len(names):
            names, teams = tuple(given), [teams[0]._replace(names=tuple(given))]
        elif sorted(given) == sorted(names):
            names = tuple(given)
        of_obs: Any = getattr(task, "global_state", None)
        of_state = getattr(task, "observe_globally", of_obs and (lambda state: of_obs(task.observe(state))))
        space = getattr(task, "global_state_space", None)
        return cls(kind, tuple(teams), names, of_state, of_obs, space, why_single)

    @staticmethod
    def require_rivals(game: Any, user: str, searches: bool = False) -> None:
        """Raises a TypeError unless `game` is one game of two who take turns against each other.

        The error names `user`. If that `searches` from states, the game must be of perfect information.
        """
        task, name = game.unwrapped, type(game.unwrapped).__name__
        if game._is_stream:
            raise TypeError(f"{user} takes one game, as make gives it, got {type(game).__name__}")
        if seats_in(game) != 2 or task.shares_reward or mask_of(game.observation_space) is None:
            inside = " outside AgainstOpponent" if seats_in(task) == 2 and not seats_in(game) else ""
            raise TypeError(
                f"{user} takes a game{inside} in which two take turns against each other, such as "
                f"ConnectFour-v0, got {name}"
            )
        if searches and not task.perfect_information:
            raise TypeError(
                f"{user} searches from the true state, which in {name} may hold what a player must not see. "
                "A game without hidden state or chance declares perfect_information = True."
            )

    def join(self, parts: Sequence[Any]) -> Any:
        """One value of the environment's, from a part for each of `teams`."""
        by_key = {team.key: part for team, part in zip(self.teams, parts, strict=True)}
        return by_key.get(None, by_key)


def require_global_state_space(env: Any) -> None:
    agents = Agents.of(env)
    if agents.observe_globally is not None and not isinstance(agents.global_state_space, Space):
        raise TypeError(
            f"{type(env.unwrapped).__name__} has a global state, so it needs a global_state_space"
        )


def seats_in(env: Any) -> int:
    """The players who take turns, or 0. A wrapper may hide the mover, or play the other seats itself."""
    layers = [layer for layer in env._layers() if not layer.batch_shape]
    for depth, layer in enumerate(layers):
        if isinstance(space := layer.observation_space, Dict) and MOVER in space:
            is_pooled = any(outer.reward_space.shape == () for outer in layers[: depth + 1])
            return 0 if is_pooled else layer.reward_space.flat_size
    return 0


def _declared_in_vain(task: Any) -> str | None:
    if (rewards := task.reward_space).shape == ():
        return "the reward_space needs an entry for each agent, even if shared"
    return _mismatch(task.observation_space, task.action_space, rewards)


def _mismatch(observations: Any, actions: Any, rewards: Any) -> str | None:
    """Why these are not the spaces of simultaneous agents."""
    by_team = rewards.spaces if isinstance(rewards, Dict) else {None: rewards}
    if not by_team or not all(
        isinstance(r, Box) and len(r.shape) < 2 and r.flat_size for r in by_team.values()
    ):
        return f"the reward_space, {rewards}, is neither a vector nor a dict of vectors"
    for name, space in (("observation_space", observations), ("action_space", actions)):
        keys = set(space.keys()) if isinstance(space, Dict) else {None}
        # An observation may hold more, such as a state for a critic.
        if (
            None not in by_team
            and (keys & by_team.keys() if space is observations else keys) != by_team.keys()
        ):
            return f"the {name}, {space}, is no dict with the keys of the rewards, {list(by_team)}"
        if not all(leads_with(space if key is None else space[key], r.shape) for key, r in by_team.items()):
            return (
                f"the rewards' axes, {rewards.shape}, are not in front of every array of the {name}, {space}"
            )
    return None


def _teams(observations: Any, actions: Any, rewards: Any) -> list[Team]:
    def team(key: str | None, shape: tuple[int, ...], *spaces: Space) -> Team:
        if not shape:
            return Team(key, (str(key),), (), *spaces)
        of_one = (without_axis(space, keeps_bits=True) for space in spaces)
        return Team(key, _numbered(key or "agent", shape[0]), shape, *of_one)

    if not isinstance(rewards, Dict):
        return [team(None, rewards.shape, observations, actions)]
    return [team(key, part.shape, observations[key], actions[key]) for key, part in rewards.items()]


def _numbered(name: str, count: int) -> tuple[str, ...]:
    return tuple(f"{name}_{index}" for index in range(count))
