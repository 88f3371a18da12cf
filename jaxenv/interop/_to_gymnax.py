"""Our environments for trainers that were written for gymnax."""

from typing import Any

from jaxenv._extras import require
from jaxenv.env import Env
from jaxenv.interop._outbound import single_env


def to_gymnax(
    id_or_env: str | Env, *, six_values: bool = False, max_episode_steps: int | None = None, **params: Any
) -> tuple[Any, Any]:
    """`(env, params)`, as `gymnax.make` gives them. The other arguments are those of `jaxenv.make`.

    `step` returns `(obs, state, reward, done, info)`, as rejax and purejaxrl need. With `six_values` it has
    `terminated, truncated` in place of `done`, as in gymnax 1.x. `params` holds `max_steps_in_episode` and
    every traced parameter.
    """
    require("gymnax", "gymnax")
    from jaxenv.interop._gymnax_env import GymnaxEnv

    env = GymnaxEnv(single_env(id_or_env, "to_gymnax", max_episode_steps, **params), bool(six_values))
    return env, env.default_params
