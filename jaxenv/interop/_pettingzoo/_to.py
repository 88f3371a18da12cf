"""Our environments of several agents behind PettingZoo's two interfaces."""

from typing import Any

from jaxenv._util._extras import require
from jaxenv.core._masks import MOVER
from jaxenv.core.agents import Agents
from jaxenv.core.env import Env
from jaxenv.spaces import Dict


def to_pettingzoo(
    id_or_env: str | Env,
    *,
    render_mode: str | None = None,
    max_episode_steps: int | None = None,
    **params: Any,
) -> Any:
    """A `pettingzoo.ParallelEnv` of simultaneous agents, or an `AECEnv` of a turn-based game.

    Args:
        id_or_env: An id, or one unbatched environment in any episode wrappers.
        render_mode: None or "rgb_array".
        max_episode_steps: As in `jaxenv.make`, as are `params`.
    """
    require("pettingzoo", "pettingzoo")
    from jaxenv.interop._gymnasium._env import given_env
    from jaxenv.interop._pettingzoo._env import ParallelEnv, TurnBasedEnv

    env = given_env(id_or_env, "to_pettingzoo", max_episode_steps, params)
    in_turns = Agents.of(env).kind == "turn_based"
    if in_turns and not (isinstance(space := env.observation_space, Dict) and MOVER in space):
        raise TypeError(
            f"to_pettingzoo needs {MOVER} in a game's observation, but a wrapper has left {space}"
        )
    return (TurnBasedEnv if in_turns else ParallelEnv)(env, render_mode)
