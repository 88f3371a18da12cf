"""An environment of the craftax package, which has gymnax's old interface."""

import copy
import dataclasses
from collections.abc import Mapping
from typing import Any

from jax import Array

from jaxenv import spaces
from jaxenv._util._extras import require
from jaxenv._util._messages import INT32_MAX, describe
from jaxenv.core._frozen import refuse_unknown
from jaxenv.core.env import Env
from jaxenv.core.timestep import Outcome
from jaxenv.interop import _foreign
from jaxenv.interop._env_params import imported
from jaxenv.interop._gymnax._from import FromGymnax
from jaxenv.registry import resolve_in

_IDS = [f"Craftax-{game}{view}-v1" for game in ("", "Classic-") for view in ("Symbolic", "Pixels")]


def from_craftax(
    id_or_env: Any, params: Any = None, *, max_episode_steps: int | None = None, **options: Any
) -> Env:
    """An environment of the craftax package, as `jaxenv.make` would give it.

    `params` are its `EnvParams`, by default its `default_params`. Each of `options` replaces the field of
    that name there, or in `StaticEnvParams`, which needs an id.

    - `max_timesteps` is the default of `max_episode_steps`, and truncates.
    - Each episode gets a new world, which is generated only for the lanes that need one.
    - `info` is that of our own Craftax: `achievements` and `score`, on every step.
    - The full game's symbolic observation breaks its declared upper bound, and has none here.
    """
    if isinstance(id_or_env, str):
        id = resolve_in("craftax", id_or_env, ids())
        usual = _foreign.source_of(_make, id, {}).env
        sizes, others = vars(usual.static_env_params), vars(usual.default_params)
        refuse_unknown(id, options, [*others, *sizes])
        static = {name: options.pop(name) for name in sizes if name in options}
        source = _foreign.source_of(_make, id, static)
    elif hasattr(type(id_or_env), "default_static_params"):
        source = _foreign.source_of(copy.copy, id_or_env)
    else:
        raise TypeError(
            f"from_craftax takes an id, or an environment of craftax in no wrapper, got {describe(id_or_env)}"
        )
    return imported(FromCraftax, source, params, max_episode_steps, options)


def ids() -> list[str]:
    require("craftax", "craftax")
    return _IDS


class FromCraftax(FromGymnax):
    sparse_reset = True
    _limit_field = "max_timesteps"

    @property
    def observation_space(self) -> spaces.Box:
        obs = self._layout.state.obs
        return _foreign.box_like(obs, 0, None if obs.ndim == 1 and self._count > 22 else 1)

    @property
    def info_space(self) -> spaces.Dict:
        return _achievements().info_space(self._count)

    @property
    def metadata(self) -> Mapping[str, Any]:
        return {**super().metadata, "achievement_names": _achievements().names(self._count)}

    def info(self, state: _foreign.SourceState) -> dict[str, Array]:
        return _achievements().info(state.fields["achievements"])

    def _begin(self, key: Array) -> tuple[Any, Any]:
        return super()._begin(_foreign.raw_key(key))

    def _advance(self, key: Array, theirs: Any, obs: Any, action: Any) -> tuple[Any, Any, Outcome]:
        step = self.source.env.step_env
        obs, after, reward, terminated, _ = step(
            _foreign.raw_key(key), theirs, action, self._params(INT32_MAX)
        )
        return after, obs, Outcome(reward, terminated)

    @property
    def _count(self) -> int:
        return self._layout.state.fields["achievements"].size


def _make(id: str, static: dict[str, Any]) -> Any:
    env = require("craftax.craftax_env", "craftax").make_craftax_env_from_name(id, auto_reset=False)
    return type(env)(dataclasses.replace(env.static_env_params, **static)) if static else env


def _achievements() -> Any:
    """Imported late, since importing jaxenv loads no environment."""
    from jaxenv.envs.craftax import _achievements

    return _achievements
