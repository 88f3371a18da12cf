"""An environment of navix, without its automatic reset."""

from typing import Any

import numpy as np
from jax import Array

from jaxenv import spaces
from jaxenv._util import _compat
from jaxenv.core.env import Env
from jaxenv.core.timestep import Outcome
from jaxenv.interop import _foreign
from jaxenv.interop._plain import unbounded
from jaxenv.registry import resolve_in
from jaxenv.wrappers._time_limit import with_time_limit

_OBSERVATIONS = [
    f"{codes}{view}" for codes in ("symbolic", "categorical", "rgb") for view in ("", "_first_person")
]


def from_navix(id_or_env: Any, *, max_episode_steps: int | None = None, **options: Any) -> Env:
    """A navix environment as `jaxenv.make` would give it.

    `options` go to `navix.make`, and need an id. `observation_fn` may be the name of one in
    `navix.observations`. `max_episode_steps` cannot exceed `max_steps`.
    """
    if isinstance(id_or_env, str):
        source = _foreign.source_of(_make, resolve_in("navix", id_or_env, ids()), options)
    else:
        source = _foreign.given_source(id_or_env, _navix().Environment, "from_navix", options)
    return with_time_limit(FromNavix(source), max_episode_steps)


def ids() -> dict[str, Any]:
    return _navix().registry()


class FromNavix(_foreign.Foreign):
    """The source's state is its `Timestep`, which counts the steps."""

    sparse_reset = "cpu"
    _limit_name = "max_steps"

    @property
    def observation_space(self) -> spaces.Space:
        # navix's observations break the bounds that it declares.
        navix, env, obs = _navix(), self.source.env, self._layout.state.obs
        symbolic = navix.observations.symbolic, navix.observations.symbolic_first_person
        # In 0.7.4, KeyCorridor's locked door has the state 254.
        if env.observation_fn not in symbolic or isinstance(env, navix.environments.KeyCorridor):
            return unbounded(obs)
        tags = [tag for name, tag in vars(navix.entities.EntityIds).items() if name.isupper()]
        return spaces.MultiDiscrete([max(map(int, tags)) + 1] * 3, shape=obs.shape, dtype=np.uint8)

    @property
    def action_space(self) -> spaces.Discrete:
        return spaces.Discrete(len(self.source.env.action_set))

    @property
    def max_episode_steps(self) -> int:
        return int(self.source.env.max_steps)

    @property
    def _enforces_limit(self) -> bool:
        return True

    def render(self, state: _foreign.SourceState) -> Array:
        with _compat.enable_x64(False):
            return _navix().observations.rgb(self._unpacked(state).state)

    def _begin(self, key: Array) -> tuple[Any, Any]:
        return _kept(self.source.env.reset(_foreign.raw_key(key)))

    def _advance(self, key: Array, theirs: Any, obs: Any, action: Any) -> tuple[Any, Any, Outcome]:
        # After a last step navix would start an episode, so it is told that this one goes on.
        before = theirs.replace(observation=obs, step_type=_navix().StepType.TRANSITION)
        after = self.source.env.step(before, action)
        info = {name: value for name, value in after.info.items() if name != "return"}  # EpisodeStats has it
        return *_kept(after), Outcome(after.reward, after.is_termination(), after.is_truncation(), info)


def _kept(timestep: Any) -> tuple[Any, Any]:
    return timestep.replace(observation=None), _foreign.plain(timestep.observation)


def _navix() -> Any:
    return _foreign.library("navix", "navix")


def _make(id: str, options: dict[str, Any]) -> Any:
    if isinstance(name := options.get("observation_fn"), str):
        if name not in _OBSERVATIONS:
            raise ValueError(
                f"observation_fn must be a function or one of {', '.join(_OBSERVATIONS)}, got {name!r}"
            )
        options = options | {"observation_fn": getattr(_navix().observations, name)}
    return _navix().make(id, **options)
