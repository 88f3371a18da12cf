"""Our environments of several agents behind PettingZoo's two interfaces."""

from typing import Any

from jaxenv._util._extras import require
from jaxenv.core.env import Env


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
    from jaxenv.interop._agents import takes_turns
    from jaxenv.interop._gymnasium._env import given_env
    from jaxenv.interop._pettingzoo._env import ParallelEnv, TurnBasedEnv

    env = given_env(id_or_env, "to_pettingzoo", max_episode_steps, params)
    return (TurnBasedEnv if takes_turns(env) else ParallelEnv)(env, render_mode)
