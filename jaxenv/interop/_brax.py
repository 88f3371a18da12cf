"""An environment of brax, whose actions lie between -1 and 1 and whose `metrics` are the `info`."""

import contextlib
import math
import sys
from typing import Any

import jax
from jax import Array

from jaxenv import spaces
from jaxenv._util._extras import require
from jaxenv.core._params import static
from jaxenv.core.env import Env
from jaxenv.core.timestep import Outcome
from jaxenv.interop import _foreign
from jaxenv.interop._plain import unbounded
from jaxenv.registry import resolve_in
from jaxenv.wrappers._time_limit import with_time_limit


def from_brax(id_or_env: Any, *, max_episode_steps: int | None = None, **options: Any) -> Env:
    """A brax environment as `jaxenv.make` would give it.

    `options`, which need an id, are `episode_length`, `action_repeat` and the constructor's, as in
    `brax.envs.create`. An environment that `create` made loses its automatic reset, and keeps those two.
    One with a `batch_size` is refused.

    `info` is brax's `metrics`. With `action_repeat`, `episode_length` counts the repeats, and
    `max_episode_steps` the actions.
    """
    env, length, repeat = id_or_env, options.pop("episode_length", 1000), options.pop("action_repeat", 1)
    if isinstance(env, str):
        source = _foreign.source_of(_make, ids()[resolve_in("brax", env, ids())], options)
    else:
        training = _envs().training
        env = env.env if type(env) is training.AutoResetWrapper else env
        if type(env) is training.EpisodeWrapper:
            env, length, repeat = env.env, env.episode_length, env.action_repeat
        _refuse_streams(env)
        source = _foreign.given_source(env, _envs().Env, "from_brax", options)
    return with_time_limit(FromBrax(source, length, repeat), max_episode_steps)


def ids() -> dict[str, Any]:
    return _envs()._envs  # brax has no public list


class FromBrax(_foreign.Foreign):
    """`episode_length` gives the default of `max_episode_steps`."""

    episode_length: int | None = static(at_least=1)
    action_repeat: int = static(at_least=1)

    @property
    def observation_space(self) -> spaces.Space:
        return unbounded(self._layout.state.obs)

    @property
    def action_space(self) -> spaces.Box:
        return spaces.Box(-1, 1, (self.source.env.action_size,))

    @property
    def max_episode_steps(self) -> int | None:
        return None if self.episode_length is None else math.ceil(self.episode_length / self.action_repeat)

    def _begin(self, key: Array) -> tuple[Any, Any]:
        theirs = self.source.env.reset(_foreign.raw_key(key))
        return theirs, _foreign.plain(theirs.obs)

    def _advance(self, key: Array, theirs: Any, obs: Any, action: Any) -> tuple[Any, Any, Outcome]:
        def step(theirs: Any, _: None) -> tuple[Any, Array]:
            theirs = self.source.env.step(theirs, action)
            return theirs, theirs.reward

        if self.action_repeat == 1:
            theirs, reward = step(theirs, None)
        else:  # as in brax, all repeats are taken, and the last decides the end
            theirs, rewards = jax.lax.scan(step, theirs, length=self.action_repeat)
            reward = rewards.sum(0)
        return theirs, _foreign.plain(theirs.obs), Outcome(reward, theirs.done, info=theirs.metrics)


def _envs() -> Any:
    # MJX prints which of its backends are missing, and that would spoil the command line's JSON.
    with contextlib.redirect_stdout(sys.stderr):
        require("brax", "brax")
        return require("brax.envs", "brax")


def _make(kind: Any, options: dict[str, Any]) -> Any:
    return kind(**options)


def _refuse_streams(env: Any) -> None:
    while isinstance(env, _envs().Wrapper):
        if type(env).__module__ == _envs().training.__name__:
            raise TypeError(
                f"from_brax takes one episode of one environment, so leave out {type(env).__name__}. "
                "jaxenv.make_vec limits, batches and resets it."
            )
        env = env.env
