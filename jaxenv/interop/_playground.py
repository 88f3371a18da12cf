"""An environment of MuJoCo Playground, which has brax's interface and keeps its limits in a config."""

import contextlib
import sys
from typing import Any

from jaxenv.core._frozen import refuse_unknown
from jaxenv.core.env import Env
from jaxenv.interop import _foreign
from jaxenv.interop._brax import FromBrax
from jaxenv.registry import resolve_in
from jaxenv.wrappers._time_limit import with_time_limit


def from_playground(id_or_env: Any, *, max_episode_steps: int | None = None, **options: Any) -> Env:
    """An environment of MuJoCo Playground as `jaxenv.make` would give it.

    `options`, which need an id, are the `config_overrides` of `registry.load`. `impl` must be "jax", and is
    so by default. The config's `episode_length` and `action_repeat` act as in `from_brax`, and `info` is the
    state's `metrics`.

    Nothing is downloaded: a task that needs the robots of MuJoCo Menagerie is refused until they are there.
    """
    if isinstance(id_or_env, str):
        source = _foreign.source_of(_make, resolve_in("playground", id_or_env, ids()), options)
    else:
        _refuse_streams(id_or_env)
        source = _foreign.given_source(id_or_env, _playground().MjxEnv, "from_playground", options)
        _refuse_warp(source.env.mjx_model.impl.value)
    config = getattr(source.env, "_config", {})  # it has no public name
    env = FromPlayground(source, config.get("episode_length"), config.get("action_repeat", 1))
    return with_time_limit(env, max_episode_steps)


def ids() -> tuple[str, ...]:
    # Unlike the registry's own list, the suites' have what a user has registered.
    playground = _playground()
    suites = playground.dm_control_suite, playground.locomotion, playground.manipulation
    return tuple(id for suite in suites for id in suite.ALL_ENVS)


class FromPlayground(FromBrax):
    """The config's `episode_length` gives the default of `max_episode_steps`."""

    sparse_reset = "rare"  # a start costs a step of the physics, or for the cheetah 200


def _playground() -> Any:
    # MJX prints which of its backends are missing, and that would spoil the command line's JSON.
    with contextlib.redirect_stdout(sys.stderr):
        return _foreign.library("mujoco_playground", "playground")


def _make(id: str, options: dict[str, Any]) -> Any:
    playground = _playground()
    config = playground.registry.get_default_config(id)
    refuse_unknown(id, [name.partition(".")[0] for name in options], config)
    _refuse_warp(options.get("impl", "jax"), options.get("vision"))
    if id not in playground.dm_control_suite.ALL_ENVS and not playground._src.mjx_env.MENAGERIE_PATH.exists():
        raise FileNotFoundError(
            f"{id} needs the robots of MuJoCo Menagerie, which jaxenv does not download. Playground fetches "
            f"them when you first call mujoco_playground.registry.load({id!r})."
        )
    return playground.registry.load(id, config, options | ({"impl": "jax"} if "impl" in config else {}))


def _refuse_warp(impl: Any, vision: Any = False) -> None:
    if impl != "jax" or vision:
        cause = "vision=True, which needs Warp" if vision else f"impl={impl!r}"
        raise ValueError(
            f"from_playground needs a config with impl='jax', got {cause}. Warp keeps all lanes' contacts in "
            "one buffer, so its state cannot be reset lane by lane."
        )


def _refuse_streams(env: Any) -> None:
    wrapper = _playground().wrapper
    streams = (
        wrapper.BraxAutoResetWrapper,
        wrapper.BraxDomainRandomizationVmapWrapper,
        wrapper.brax_training.AutoResetWrapper,
        wrapper.brax_training.EpisodeWrapper,
        wrapper.brax_training.VmapWrapper,
    )
    if isinstance(env, streams):
        raise TypeError(
            f"from_playground takes one episode of one environment, so leave out {type(env).__name__}. "
            "jaxenv.make_vec limits, batches and resets it."
        )
    if isinstance(env, wrapper.Wrapper):
        _refuse_streams(env.env)
