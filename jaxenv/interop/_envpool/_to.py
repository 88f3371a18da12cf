"""A pool of environments behind EnvPool's interface."""

from typing import Any, Literal

from jaxenv._util._extras import require
from jaxenv._util._messages import as_count, describe
from jaxenv.core.env import Env
from jaxenv.interop._outbound import single_env


def to_envpool(
    id_or_env: str | Env,
    num_envs: int,
    *,
    batch_size: int | None = None,
    env_type: Literal["gymnasium", "dm"] = "gymnasium",
    seed: int = 42,
    max_episode_steps: int | None = None,
    **params: Any,
) -> Any:
    """A pool like `envpool.make`'s: `send`, `recv` and `step` by `env_id`, next-step reset, and `xla()`.

    `recv` reports the `batch_size` lanes that have waited longest, by default all of them. `seed` decides
    each lane's episodes. The other options are those of `make`. EnvPool itself is not needed.
    """
    if env_type not in ("gymnasium", "dm"):
        raise ValueError(f"env_type must be 'gymnasium' or 'dm', got {describe(env_type)}")
    from jaxenv.interop._envpool._pool import Config

    env = single_env(id_or_env, "to_envpool(id_or_env, num_envs)", max_episode_steps, **params)
    num_envs = as_count("num_envs", num_envs)
    # To EnvPool, a batch_size of 0 means all lanes.
    batch_size = as_count("batch_size", 0 if batch_size is None else batch_size, 0, num_envs) or num_envs
    config = Config(num_envs, batch_size, seed, env.max_episode_steps)
    if env_type == "dm":
        require("dm_env", "dm-env")
        from jaxenv.interop._envpool._pool_dm import DmPool

        return DmPool(env, config)
    require("gymnasium", "gymnasium")
    from jaxenv.interop._envpool._pool_gymnasium import GymnasiumPool

    return GymnasiumPool(env, config)
