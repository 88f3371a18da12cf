"""Observations and rewards scaled by statistics that run across episodes, lanes and devices."""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv._util import _axes, _sharding, _trees
from jaxenv.core._masks import MASK
from jaxenv.core._params import param, static
from jaxenv.core.env import _RESET_WHERE, _STEP, Env, _wrong_state
from jaxenv.core.timestep import Outcome, TimeStep
from jaxenv.spaces import Box, Dict, Space, Tuple
from jaxenv.spaces._bounds import packed
from jaxenv.wrappers import _running_statistics
from jaxenv.wrappers._auto_reset import AutoReset
from jaxenv.wrappers._base import EpisodeWrapper, StreamWrapper
from jaxenv.wrappers._batch import Batch, batch_of
from jaxenv.wrappers._episode_stats import EpisodeStats
from jaxenv.wrappers._per_lane import PerLane, PerLaneBatch
from jaxenv.wrappers._running_statistics import Statistics


class NormalizeObservationState(NamedTuple):
    inner: Any
    statistics: Statistics  # of the observations; one for the whole batch
    rounding: Statistics  # what float32 has lost of each, to be added later


class NormalizeRewardState(NamedTuple):
    inner: Any
    statistics: Statistics  # of the discounted returns; one for the whole batch
    discounted_return: Any  # float32, shaped like the reward: of each lane's episode so far
    rounding: Statistics  # what float32 has lost of each statistic, to be added later


class _Normalizer(StreamWrapper):
    """What the two share."""

    _state_type: ClassVar[type[NormalizeObservationState | NormalizeRewardState]]

    def __post_init__(self) -> None:
        if not self.env._is_stream:
            name = type(self).__name__
            raise TypeError(
                f"{name} keeps its statistics across episodes and lanes, so it goes outside AutoReset and "
                f"Batch: {name}(make_vec(id, num_envs)), or {name}(AutoReset(env)) for a single lane."
            )

    def frozen(self, state: Any) -> Env:
        """One unbatched environment that normalises with the statistics in `state`, and never changes them.

        It has this environment's episode wrappers but not its `per_lane`, for `evaluate` or `make_vec`.
        """
        self._check_state(state, "frozen(state)")
        return _frozen(self, state)

    def _fixed(self, env: Env, statistics: Statistics) -> Env:
        raise NotImplementedError

    def _updated(
        self, statistics: Statistics, rounding: Statistics, values: Any
    ) -> tuple[Statistics, Statistics]:
        if not vars(self)["update_running_mean"]:
            return statistics, rounding
        axis_name = getattr(batch_of(self.env), "axis_name", None)
        return _running_statistics.updated(statistics, rounding, values, self.batch_shape, axis_name)

    def _with_known_params(self, params: dict[str, Any]) -> Self:
        changed = super()._with_known_params(params)
        # Whoever stops one normaliser for an evaluation means all of them.
        if "update_running_mean" in params and any(
            isinstance(env, _Normalizer) for env in self.env._layers()
        ):
            return changed._copy(
                env=changed.env.with_params(update_running_mean=params["update_running_mean"])
            )
        return changed

    def _check_state(self, state: Any, usage: str) -> None:
        if not isinstance(state, self._state_type):
            advice = " A saved state is loaded with like=." if hasattr(state, "statistics") else ""
            raise TypeError(f"{_wrong_state(self, state, usage)}{advice}")
        self.env._check_state(state.inner, usage)

    def _wrapped_state(self, state: Any) -> Any:
        return state.inner


class NormalizeObservation(_Normalizer):
    """Shifts and scales each entry of the observation to a running mean of 0 and variance of 1.

    In a dict or tuple, it changes the `Box` parts, except those of bools and an `action_mask`. `reset` and
    `reset_to` start the statistics, each `step` updates them, and automatic and partial resets keep them.
    """

    epsilon: float = param(default=1e-8, above=0)
    update_running_mean: bool = static(default=True)

    _state_type = NormalizeObservationState

    def __post_init__(self) -> None:
        super().__post_init__()
        if not jax.tree.leaves(self._template()):
            raise TypeError(
                f"NormalizeObservation needs a Box of numbers, got {self.env.single_observation_space}. "
                "It does not look inside a Graph or a Sequence. Put FlattenObservation inside make_vec "
                "to get one."
            )

    @property
    def observation_space(self) -> Space:
        return _unbounded(self.env.observation_space)

    @property
    def single_observation_space(self) -> Space:
        return _unbounded(self.env.single_observation_space)

    def reset(self, key: Array) -> tuple[NormalizeObservationState, TimeStep]:
        return self._begin(*self.env.reset(key))

    def reset_to(self, key: Array, state: Any, **_: Any) -> tuple[NormalizeObservationState, TimeStep]:
        return self._begin(*self.env.reset_to(key, state))

    def step(self, key: Array, state: Any, action: Any) -> tuple[NormalizeObservationState, TimeStep]:
        self._check_state(state, _STEP)
        inner, timestep = self.env.step(key, state.inner, action)
        return self._normalized(
            inner, timestep, *self._updated(state.statistics, state.rounding, timestep.obs)
        )

    def reset_where(self, key: Array, state: Any, mask: Any) -> tuple[NormalizeObservationState, TimeStep]:
        self._check_state(state, _RESET_WHERE)
        return self._normalized(
            *self.env.reset_where(key, state.inner, mask), state.statistics, state.rounding
        )

    def _template(self) -> Any:
        space = self.env.single_observation_space
        return _map_numbers(space, lambda box: jax.ShapeDtypeStruct(box.shape, box.dtype), lambda _: None)

    def _begin(self, inner: Any, timestep: TimeStep) -> tuple[NormalizeObservationState, TimeStep]:
        start = _running_statistics.start(self._template())
        return self._normalized(inner, timestep, *self._updated(*start, timestep.obs))

    def _normalized(
        self, inner: Any, timestep: TimeStep, statistics: Statistics, rounding: Statistics
    ) -> tuple[NormalizeObservationState, TimeStep]:
        obs, successor = (statistics.normalize(x, self.epsilon) for x in (timestep.obs, timestep.final_obs))
        # Two computations of the same floats may round differently, so they share one where they can.
        timestep = timestep._replace(obs=obs, final_obs=_trees.select(timestep.done, successor, obs))
        return NormalizeObservationState(inner, statistics, rounding), timestep

    def _fixed(self, env: Env, statistics: Statistics) -> Env:
        return FrozenNormalizeObservation(env, statistics, self.epsilon)


class NormalizeReward(_Normalizer):
    """Divides rewards by the running standard deviation of the discounted return.

    `episode_return` stays the task's own. A lane's discounted return restarts with its episode. `reset` and
    `reset_to` start the statistics, each `step` updates them, and automatic and partial resets keep them.
    """

    gamma: float = param(default=0.99, at_least=0, at_most=1)
    epsilon: float = param(default=1e-8, above=0)
    update_running_mean: bool = static(default=True)

    _state_type = NormalizeRewardState

    @property
    def reward_space(self) -> Space:
        return _unbounded(self.env.reward_space)

    def reset(self, key: Array) -> tuple[NormalizeRewardState, TimeStep]:
        return self._begin(*self.env.reset(key))

    def reset_to(self, key: Array, state: Any, **_: Any) -> tuple[NormalizeRewardState, TimeStep]:
        return self._begin(*self.env.reset_to(key, state))

    def step(self, key: Array, state: Any, action: Any) -> tuple[NormalizeRewardState, TimeStep]:
        self._check_state(state, _STEP)
        inner, timestep = self.env.step(key, state.inner, action)
        returns = jax.tree.map(
            lambda sum, new: self.gamma * sum + new, state.discounted_return, timestep.reward
        )
        statistics, rounding = self._updated(state.statistics, state.rounding, returns)
        state = NormalizeRewardState(inner, statistics, _zero_where(timestep.done, returns), rounding)
        return state, timestep._replace(reward=_scaled(timestep.reward, statistics, self.epsilon))

    def reset_where(self, key: Array, state: Any, mask: Any) -> tuple[NormalizeRewardState, TimeStep]:
        self._check_state(state, _RESET_WHERE)
        inner, timestep = self.env.reset_where(key, state.inner, mask)
        returns = _zero_where(_sharding.like(self._as_mask(mask), timestep.done), state.discounted_return)
        return NormalizeRewardState(inner, state.statistics, returns, state.rounding), timestep

    def _begin(self, inner: Any, timestep: TimeStep) -> tuple[NormalizeRewardState, TimeStep]:
        axes = len(self.batch_shape)
        one_lane = jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape[axes:], x.dtype), timestep.reward)
        start = _running_statistics.start(one_lane)
        # The update is dropped; it shows over which mesh axes the statistics will come to vary.
        statistics, rounding = _axes.vary(start, self._updated(*start, timestep.reward))
        return NormalizeRewardState(inner, statistics, timestep.reward, rounding), timestep

    def _fixed(self, env: Env, statistics: Statistics) -> Env:
        return FrozenNormalizeReward(env, statistics, self.epsilon)


class FrozenNormalizeObservation(EpisodeWrapper):
    statistics: Statistics
    epsilon: float

    @property
    def observation_space(self) -> Space:
        return _unbounded(self.env.observation_space)

    def observe(self, state: Any) -> Any:
        return self.statistics.normalize(super().observe(state), self.epsilon)


class FrozenNormalizeReward(EpisodeWrapper):
    statistics: Statistics
    epsilon: float

    @property
    def reward_space(self) -> Space:
        return _unbounded(self.env.reward_space)

    def transition(self, key: Array, state: Any, action: Any) -> tuple[Any, Outcome]:
        state, outcome = super().transition(key, state, action)
        return state, outcome._replace(reward=_scaled(outcome.reward, self.statistics, self.epsilon))


def _frozen(env: Env, state: Any) -> Env:
    if isinstance(env, _Normalizer):
        return env._fixed(_frozen(env.env, state.inner), state.statistics)
    if type(env) in (Batch, PerLaneBatch, AutoReset, EpisodeStats, PerLane):
        return _frozen(vars(env)["env"], state)
    if env._is_stream:
        raise TypeError(
            f"frozen cannot make an episode wrapper of {type(env).__name__}. To keep the batch and stop the "
            "statistics, use with_params(update_running_mean=False)."
        )
    return env


def _scaled(reward: Any, statistics: Statistics, epsilon: float) -> Any:
    return jax.tree.map(lambda reward, var: reward / jnp.sqrt(var + epsilon), reward, statistics.var)


def _zero_where(mask: Array, values: Any) -> Any:
    return _trees.select(mask, jax.tree.map(jnp.zeros_like, values), values)


def _unbounded(space: Space) -> Space:
    def widened(box: Box) -> Space:
        return Box(-np.inf, np.inf, box.shape)._along(box._axis_name)

    return packed(_map_numbers(space, widened, lambda part: part))


def _map_numbers(space: Space, numbers: Callable[[Box], Any], other: Callable[[Space], Any]) -> Any:
    """`numbers(part)` for the parts of `space` that are normalised, and `other(part)` for the rest."""
    if isinstance(space, (Dict, Tuple)):

        def visit(name: Any, part: Space) -> Any:
            return other(part) if name == MASK else _map_numbers(part, numbers, other)

        return space._map(visit)
    return numbers(space) if isinstance(space, Box) and space.dtype != bool else other(space)
