"""Our environments for trainers that were written for gymnax."""

from typing import Any

from jaxenv._util._extras import require
from jaxenv.core.env import Env
from jaxenv.interop._outbound import single_env
from jaxenv.wrappers._time_limit import NO_LIMIT


def to_gymnax(
    id_or_env: str | Env, *, six_values: bool = False, max_episode_steps: int | None = None, **params: Any
) -> tuple[Any, Any]:
    """`(env, params)`, as `gymnax.make` gives them. The other arguments are those of `jaxenv.make`.

    `step` returns `(obs, state, reward, done, info)`, as rejax and purejaxrl need. With `six_values` it has
    `terminated, truncated` in place of `done`, as in gymnax 1.x. `params` holds `max_steps_in_episode` and
    every traced parameter. A task without a time limit gets one of 10,000 steps, unless `max_episode_steps`
    is -1. As in gymnax, gradients stop at a step's observation and state, but for
    `env.with_transition_gradients()`.

    - `info` adds `final_observation`, `terminated`, `truncated` and `discount` to the environment's own
      entries.
    - `params` can be changed, traced and vmapped. Static parameters are keywords of this function.
    - Trainers take `max_steps_in_episode` for the length of a scan, which is why every task needs a limit.
      With `max_episode_steps=-1` it is the largest int32.
    - `TimeAwareObservation` goes on showing the limit that this function was called with.
    - `MultiDiscrete` and `MultiBinary` become a `Box` of integers. An observed `Sequence`, `Text` or `Graph`
      becomes a `Dict` of its padded fields, and is refused as an action.
    """
    require("gymnax", "gymnax")
    from jaxenv.interop._gymnax._env import GymnaxEnv

    source = single_env(id_or_env, "to_gymnax", max_episode_steps, **params)
    env = GymnaxEnv(source, bool(six_values), is_unlimited=max_episode_steps == NO_LIMIT)
    return env, env.default_params
