"""Our environments behind Stable-Baselines3's interface."""

from typing import Any

from jaxenv._util._extras import require
from jaxenv.core.env import Env


def to_sb3(
    id_or_env: str | Env,
    num_envs: int,
    *,
    seed: int | None = None,
    render_mode: str | None = None,
    max_episode_steps: int | None = None,
    **params: Any,
) -> Any:
    """`num_envs` lanes as a Stable-Baselines3 `VecEnv`, all stepped by one compiled call.

    It stands in for `make_vec_env`: each lane reports its episodes as a `Monitor` does. An observation that
    is not one array becomes a flat dict of padded arrays, for "MultiInputPolicy".

    Args:
        id_or_env: An id, or one unbatched environment in any episode wrappers.
        seed: A first `seed(seed)`.
        render_mode: None or "rgb_array".
        max_episode_steps: As in `jaxenv.make`, as are `params`.
    """
    require("stable_baselines3", "sb3")
    from jaxenv.interop._gymnasium._env import as_seed, given_env
    from jaxenv.interop._sb3._env import SB3VecEnv

    env = SB3VecEnv(given_env(id_or_env, "to_sb3", max_episode_steps, params), num_envs, render_mode)
    if seed is not None:
        env.seed(as_seed(seed))
    return env
