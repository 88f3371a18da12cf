"""Telling from an environment's spaces who its agents are, and where each one's values lie."""

from typing import Any, NamedTuple

import jax
import numpy as np

from jaxenv.core.env import Env, info_space_of, innermost_state
from jaxenv.spaces import Box, Dict, Space
from jaxenv.wrappers import EpisodeWrapper

ALIVE, GLOBAL_STATE = "alive", "global_state"  # entries of `info`
ADVICE = (
    "For several agents there are to_pettingzoo and to_torchrl, and jaxenv.wrappers.AgainstOpponent(game, "
    "policy) makes a game a task for one."
)


class Team(NamedTuple):
    """The agents along one axis."""

    key: str | None  # in dicts by team; None where values are not such dicts
    names: tuple[str, ...]

    def of(self, by_team: Any) -> Any:
        """The team's part of a value or a space."""
        return by_team if self.key is None else by_team[self.key]


class WithGlobalState(EpisodeWrapper):
    """Adds to `info` the global state of the task's own observation, which other wrappers may change."""

    @property
    def info_space(self) -> Dict:
        task: Any = self.unwrapped
        return Dict(info_space_of(self.env).spaces | {GLOBAL_STATE: task.global_state_space})

    def info(self, state: Any) -> dict[str, Any]:
        task: Any = self.unwrapped
        return super().info(state) | {GLOBAL_STATE: task.global_state(task.observe(innermost_state(state)))}


def with_global_state(env: Env) -> Env:
    if not hasattr(env.unwrapped, "global_state"):
        return env
    if not isinstance(getattr(env.unwrapped, "global_state_space", None), Space):
        raise TypeError(f"{type(env.unwrapped).__name__} has global_state, so it needs a global_state_space")
    return WithGlobalState(env)


def takes_turns(env: Env) -> bool:
    space = env.observation_space
    return isinstance(space, Dict) and "current_player" in space and _is_by_agent(env.reward_space)


def seats_of(env: Env) -> Team:
    return _named(env, {None: env.reward_space.shape[0]}, "player")[0]


def teams_of(env: Env, caller: str) -> list[Team]:
    """The teams of simultaneous agents, in the order of `agent_names`."""
    rewards, task = env.reward_space, type(env.unwrapped).__name__
    by_team: dict[Any, Space] = rewards.spaces if isinstance(rewards, Dict) else {None: rewards}
    if not by_team or not all(map(_is_by_agent, by_team.values())):
        raise TypeError(
            f"{caller} needs a reward for each agent, of shape (agents,) or in a dict of such by team, but "
            f"the reward_space of {task} is {rewards}. For one agent there is to_gymnasium."
        )
    teams = _named(env, {key: space.shape[0] for key, space in by_team.items()}, "agent")
    for name in ("observation_space", "action_space"):
        space = getattr(env, name)
        has_the_keys = None in by_team or (isinstance(space, Dict) and space.keys() == by_team.keys())
        if not has_the_keys or not all(_leads_with(team.of(space), len(team.names)) for team in teams):
            raise TypeError(
                f"{caller} needs the agent axes of the rewards, {rewards.shape}, in front of every array of "
                f"the {name}, but that of {task} is {space}"
            )
    return teams


def by_team(teams: list[Team], values: list[Any]) -> Any:
    """One value of the environment's, from each team's part."""
    return values[0] if teams[0].key is None else {t.key: x for t, x in zip(teams, values, strict=True)}


def require_alive_like_reward(info: Dict, rewards: Space) -> None:
    if ALIVE in info and info[ALIVE].shape != rewards.shape:
        raise TypeError(
            f"info['alive'] must be shaped like the reward, {rewards.shape}, got {info[ALIVE].shape}"
        )


def alive_at_reset(alive: Any) -> Any:
    """With nobody alive, everybody is: an entry of `Outcome.info` is all zeros at a reset."""
    anybody = np.concatenate(jax.tree.leaves(alive), axis=-1).any(-1, keepdims=True)
    return jax.tree.map(lambda flags: flags.astype(bool) | ~anybody, alive)


def _is_by_agent(rewards: Space) -> bool:
    return isinstance(rewards, Box) and len(rewards.shape) == 1 and rewards.shape != (0,)


def _leads_with(space: Space, count: int) -> bool:
    return all(leaf.shape[:1] == (count,) for leaf in jax.tree.leaves(space._template()))


def _named(env: Env, counts: dict[Any, int], default: str) -> list[Team]:
    teams = [Team(key, tuple(f"{key or default}_{at}" for at in range(n))) for key, n in counts.items()]
    if "agent_names" not in env.metadata:
        return teams
    names, wanted = tuple(env.metadata["agent_names"]), [name for team in teams for name in team.names]
    owner = f"{type(env.unwrapped).__name__}.agent_names"
    if None in counts:
        if len(set(names)) != len(names) or len(names) != len(wanted):
            raise ValueError(
                f"{owner} must be {len(wanted)} different names, one for each reward, got {names}"
            )
        return [Team(None, names)]
    if sorted(names) != sorted(wanted):
        raise ValueError(f"{owner} must be '<team>_<index>' for each agent, {tuple(wanted)}, got {names}")
    return sorted(teams, key=lambda team: names.index(team.names[0]))
