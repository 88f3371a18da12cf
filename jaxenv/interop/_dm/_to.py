"""One environment behind dm_env's interface."""

from typing import Any

from jaxenv._util._extras import require
from jaxenv.core.env import Env
from jaxenv.interop._outbound import single_env


def to_dm_env(
    id_or_env: str | Env, *, seed: int | None = None, max_episode_steps: int | None = None, **params: Any
) -> Any:
    """A `dm_env.Environment`. The discount is 0 on termination, even at the time limit, and otherwise 1.

    `seed` decides all its episodes; None draws one from the system. The other options are those of `make`.

    A step after `LAST`, or before any reset, ignores its action and starts an episode. The discount and the
    reward are float32. `render()` draws the present state.
    """
    env = single_env(id_or_env, "to_dm_env(id_or_env)", max_episode_steps, **params)
    require("dm_env", "dm-env")
    from jaxenv.interop._dm._env import DmEnv

    return DmEnv(env, seed)
