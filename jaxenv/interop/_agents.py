"""What the adapters for several agents share."""

from typing import Any

import jax
import numpy as np

from jaxenv.core._auditing import ALIVE
from jaxenv.core.agents import GLOBAL_STATE, Agents, require_global_state_space
from jaxenv.core.env import Env, info_space_of, innermost_state
from jaxenv.spaces import Dict, Space
from jaxenv.wrappers import EpisodeWrapper

ADVICE = (
    "For several agents there are to_pettingzoo and to_torchrl, and jaxenv.wrappers.AgainstOpponent(game, "
    "policy) makes a game a task for one."
)


class WithGlobalState(EpisodeWrapper):
    """Adds to `info` the task's global state."""

    @property
    def info_space(self) -> Dict:
        space: Any = Agents.of(self.unwrapped).global_state_space
        return Dict(info_space_of(self.env).spaces | {GLOBAL_STATE: space})

    def info(self, state: Any) -> dict[str, Any]:
        observe: Any = Agents.of(self.unwrapped).observe_globally
        return super().info(state) | {GLOBAL_STATE: observe(innermost_state(state))}


def with_global_state(env: Env) -> Env:
    require_global_state_space(env)
    return env if Agents.of(env).observe_globally is None else WithGlobalState(env)


def named_agents(env: Env) -> Agents:
    """The agents, for a library that knows them by name."""
    agents = Agents.of(env)
    if (given := tuple(env.metadata.get("agent_names", agents.names))) != agents.names:
        by_team = f"'<team>_<index>' for each agent, {agents.names}"
        wanted = (
            by_team if agents.teams[0].key else f"{len(agents.names)} different names, one for each reward"
        )
        raise ValueError(f"{type(env.unwrapped).__name__}.agent_names must be {wanted}, got {given}")
    return agents


def simultaneous_agents(env: Env, caller: str) -> Agents:
    agents, task = Agents.of(env), type(env.unwrapped).__name__
    if agents.kind != "simultaneous" or not all(team.shape for team in agents.teams):
        in_turns = "players take turns" if agents.kind == "turn_based" else None
        reason = agents.why_single or in_turns or f"the reward_space is {env.reward_space}"
        raise TypeError(
            f"{caller} needs a reward for each agent, of shape (agents,) or in a dict of such by team, and "
            f"observations and actions to match. In {task}, {reason}. For one agent there is to_gymnasium."
        )
    space, keys = env.observation_space, [team.key for team in agents.teams]
    if (
        None not in keys
        and isinstance(space, Dict)
        and (others := sorted(set(space.keys()).difference(keys)))
    ):
        raise TypeError(f"{caller} has no agent to give {others} to, in the observation_space of {task}")
    return named_agents(env)


def require_alive_like_reward(info: Dict, rewards: Space) -> None:
    if ALIVE in info and info[ALIVE].shape != rewards.shape:
        raise TypeError(
            f"info['alive'] must be shaped like the reward, {rewards.shape}, got {info[ALIVE].shape}"
        )


def alive_at_reset(alive: Any) -> Any:
    """With nobody alive, everybody is: an entry of `Outcome.info` is all zeros at a reset."""
    anybody = np.concatenate(jax.tree.leaves(alive), axis=-1).any(-1, keepdims=True)
    return jax.tree.map(lambda flags: flags.astype(bool) | ~anybody, alive)
