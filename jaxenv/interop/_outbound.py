"""Our environments behind other libraries' interfaces.

Each function imports its library, and then the module that subclasses it.
"""

import inspect
from collections.abc import Sequence
from typing import Any, Literal

from jaxenv._util._extras import require
from jaxenv._util._messages import as_count, as_shape, describe
from jaxenv.core._masks import MOVER
from jaxenv.core.agents import Agents
from jaxenv.core.env import Env, _is_host_side, _require_env
from jaxenv.registry import make
from jaxenv.spaces import Dict
from jaxenv.wrappers._time_limit import NO_LIMIT, with_time_limit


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
    from jaxenv.interop._gymnasium._env import GymnasiumEnv

    env = _single_env(id_or_env, "to_gymnasium", max_episode_steps, **params)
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
    from jaxenv.interop._gymnasium._env import GymnasiumVectorEnv

    env = _single_env(id_or_env, "to_gymnasium_vector", max_episode_steps, **params)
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
    from jaxenv.interop._gymnasium._env import as_seed
    from jaxenv.interop._sb3 import SB3VecEnv

    env = SB3VecEnv(_single_env(id_or_env, "to_sb3", max_episode_steps, **params), num_envs, render_mode)
    if seed is not None:
        env.seed(as_seed(seed))
    return env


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
    from jaxenv.interop._pettingzoo import ParallelEnv, TurnBasedEnv

    env = _single_env(id_or_env, "to_pettingzoo", max_episode_steps, **params)
    in_turns = Agents.of(env).kind == "turn_based"
    if in_turns and not (isinstance(space := env.observation_space, Dict) and MOVER in space):
        raise TypeError(
            f"to_pettingzoo needs {MOVER} in a game's observation, but a wrapper has left {space}"
        )
    return (TurnBasedEnv if in_turns else ParallelEnv)(env, render_mode)


def to_torchrl(
    id_or_env: str | Env,
    num_envs: int | Sequence[int] = (),
    *,
    seed: int | None = None,
    device: Any = None,
    strings: bool = True,
    from_pixels: bool = False,
    grouped: bool | None = None,
    max_episode_steps: int | None = None,
    **params: Any,
) -> Any:
    """A TorchRL `EnvBase` whose `batch_size` is `num_envs`, an int or a shape. TorchRL does the resetting.

    `seed` is a first `set_seed`, and `device` is where the tensors go. `Text` and `NamedDiscrete` are strings
    in NonTensor entries, or tensors with `strings=False`. `from_pixels` adds each lane's picture as "pixels".
    `grouped` puts each team of simultaneous agents in a tensordict of its own, as `group_map` lists them.
    That is the default wherever `env.agents` are simultaneous. The other options are those of `make`.
    """
    env = _single_env(id_or_env, "to_torchrl(id_or_env, num_envs)", max_episode_steps, **params)
    shape = as_shape("num_envs", num_envs, least=1)
    if grouped is None:
        grouped = Agents.of(env).kind == "simultaneous" or isinstance(env.reward_space, Dict)
    require("torchrl", "torchrl")
    from jaxenv.interop._torchrl._env import TorchRLEnv

    return TorchRLEnv(
        env, shape, seed=seed, device=device, strings=strings, from_pixels=from_pixels, grouped=grouped
    )


def to_dm_env(
    id_or_env: str | Env, *, seed: int | None = None, max_episode_steps: int | None = None, **params: Any
) -> Any:
    """A `dm_env.Environment`. The discount is 0 on termination, even at the time limit, and otherwise 1.

    `seed` decides all its episodes; None draws one from the system. The other options are those of `make`.

    A step after `LAST`, or before any reset, ignores its action and starts an episode. The discount and the
    reward are float32. `render()` draws the present state.
    """
    env = _single_env(id_or_env, "to_dm_env(id_or_env)", max_episode_steps, **params)
    require("dm_env", "dm-env")
    from jaxenv.interop._dm import DmEnv

    return DmEnv(env, seed)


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

    env = _single_env(id_or_env, "to_envpool(id_or_env, num_envs)", max_episode_steps, **params)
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

    source = _single_env(id_or_env, "to_gymnax", max_episode_steps, **params)
    env = GymnaxEnv(source, bool(six_values), is_unlimited=max_episode_steps == NO_LIMIT)
    return env, env.default_params


def to_jaxmarl(id_or_env: str | Env, *, max_episode_steps: int | None = None, **params: Any) -> Any:
    """Several agents as `jaxmarl.make` would give them. The arguments are those of `jaxenv.make`.

    - Masks come from `get_avail_actions` or `get_legal_moves`, and the global state from `get_world_state`.
      SMAX's is also `obs["world_state"]`. Observations of bools and bytes become float32.
    - In a game in turns, every player observes and acts on every step. One action more, the last, is to wait.
    - `info` has only any `shaped_reward`, by agent. A step with a fault has NaN for its rewards.
    - An agent is done once it is dead, and when the episode ends, whether terminated or truncated.
    """
    require("jaxmarl", "jaxmarl")
    from jaxenv.interop._jaxmarl._env import JaxMARLEnv

    return JaxMARLEnv(_single_env(id_or_env, "to_jaxmarl", max_episode_steps, **params))


def to_pgx(id_or_env: str | Env, *, max_episode_steps: int | None = None, **params: Any) -> Any:
    """A game as `pgx.make` would give it, with pgx's action numbers and observations.

    An id is ours, or pgx's for a game that both have. The other arguments are those of `jaxenv.make`.
    """
    pgx = require("pgx", "pgx")
    from jaxenv.interop._pgx._env import OUR_IDS, PgxEnv

    if isinstance(id_or_env, str):
        if id_or_env in set(pgx.available_envs()) - OUR_IDS.keys():
            raise ValueError(f"jaxenv has no {id_or_env}. Of pgx's games it has: {', '.join(OUR_IDS)}.")
        id_or_env = OUR_IDS.get(id_or_env, id_or_env)
    return PgxEnv(_single_env(id_or_env, "to_pgx", max_episode_steps, **params))


def _single_env(id_or_env: str | Env, caller: str, max_episode_steps: int | None, **params: Any) -> Env:
    """One pure environment with its time limit, which does not reset itself. The options are `make`'s."""
    from jaxenv.interop._stepper._program import refuse_fork

    refuse_fork()  # first, since making an environment already needs JAX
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
