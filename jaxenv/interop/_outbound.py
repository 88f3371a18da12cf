"""What every `to_*` adapter does with its first argument."""

from typing import Any

from jaxenv.core.env import Env, _is_host_side, _require_env
from jaxenv.registry import make
from jaxenv.wrappers._time_limit import with_time_limit


def single_env(id_or_env: str | Env, caller: str, max_episode_steps: int | None = None, **params: Any) -> Env:
    """One pure environment with its time limit, which does not reset itself. The options are `make`'s."""
    if isinstance(id_or_env, str):
        return make(id_or_env, max_episode_steps=max_episode_steps, **params)
    env = _require_env(id_or_env, caller)
    if _is_host_side(env):
        raise TypeError(f"{caller} takes a pure environment, but {env} is host-side. Use its source instead.")
    if env._is_stream:
        raise TypeError(
            f"{caller} takes an id or one environment, as from jaxenv.make, and batches and resets it "
            f"itself, so it cannot go around {type(env).__name__}"
        )
    return with_time_limit(env.with_params(**params), max_episode_steps)
