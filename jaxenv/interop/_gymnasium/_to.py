"""Our environments behind Gymnasium's two interfaces."""

import inspect
from typing import Any

from jaxenv._util._extras import require
from jaxenv.core.env import Env


def to_gymnasium(
    id_or_env: str | Env,
    *,
    render_mode: str | None = None,
    padded: bool = False,
    max_episode_steps: int | None = None,
    **params: Any,
) -> Any:
    """One environment as a `gymnasium.Env`, which takes and gives NumPy values.

    Args:
        id_or_env: An id, or one unbatched environment in any episode wrappers.
        render_mode: "rgb_array", or "human" or "rgb_array_list", which add Gymnasium's wrapper for them.
        padded: Whether sequences, texts and graphs are dicts of fixed-shape arrays, keyed by the fields of
            their jaxenv values, instead of Gymnasium's `Sequence`, `Text` and `Graph`.
        max_episode_steps: As in `jaxenv.make`, as are `params`.
    """
    wrappers = require("gymnasium", "gymnasium").wrappers
    from jaxenv.interop._gymnasium._env import GymnasiumEnv, given_env

    env = given_env(id_or_env, "to_gymnasium", max_episode_steps, params)
    if render_mode not in ("human", "rgb_array_list"):
        return GymnasiumEnv(env, render_mode, padded)
    wrapper = wrappers.HumanRendering if render_mode == "human" else wrappers.RenderCollection
    return wrapper(GymnasiumEnv(env, "rgb_array", padded))


def to_gymnasium_vector(
    id_or_env: str | Env,
    num_envs: int,
    *,
    autoreset_mode: Any = "NextStep",
    render_mode: str | None = None,
    padded: bool = False,
    max_episode_steps: int | None = None,
    **params: Any,
) -> Any:
    """`num_envs` lanes as a `gymnasium.vector.VectorEnv`, all stepped by one compiled call.

    It gives what a `SyncVectorEnv` of `to_gymnasium` environments would, seed for seed. `autoreset_mode` is a
    `gymnasium.vector.AutoresetMode`, or its value: "NextStep", "SameStep" or "Disabled". `render_mode` is
    None or "rgb_array". The other arguments are those of `to_gymnasium`.
    """
    require("gymnasium", "gymnasium")
    from jaxenv.interop._gymnasium._env import GymnasiumVectorEnv, given_env

    env = given_env(id_or_env, "to_gymnasium_vector", max_episode_steps, params)
    return GymnasiumVectorEnv(env, num_envs, autoreset_mode, render_mode, padded)


def _for_gymnasium_make(**options: Any) -> Any:
    """The entry point of our ids in Gymnasium's registry."""
    # `gymnasium.make` keeps `max_episode_steps` from an entry point, for a wrapper that can only shorten
    # episodes. Leaving the whole limit to that wrapper is no way out: our default can depend on `options`,
    # and an environment can observe its limit. So the limit is read from the arguments of the call.
    make, frame = require("gymnasium", "gymnasium").make, inspect.currentframe()
    if frame is not None and frame.f_back is not None and frame.f_back.f_code is make.__code__:
        given = frame.f_back.f_locals
        limit = given["max_episode_steps"]
        limit = getattr(given["id"], "max_episode_steps", None) if limit is None else limit
        options.setdefault("max_episode_steps", limit)
    return to_gymnasium(**options)
