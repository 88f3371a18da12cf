"""What all learners share: checked and compiled `init`, `update`, `train`, `policy` and `evaluate`."""

import functools
import warnings
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array
from jax.sharding import NamedSharding
from jax.tree_util import Partial

import jaxenv
from jaxenv import Team, faults

from . import _checks, _compiling, _settings
from ._metrics import Metrics
from ._monitoring import Monitor
from ._teams import Teams, flattened

State = TypeVar("State")


def static(default: Any, **options: Any) -> Any:
    """A setting that decides the compiled program. The others are traced, so they can be vmapped."""
    return struct.field(pytree_node=False, default=default, **options)


class Learner(Generic[State], struct.PyTreeNode):  # flax 0.11 would keep a later base from its hook
    """An algorithm is a subclass with its settings as fields, and the pure `_init`, `_update` and `_act`.

    Its state is a NamedTuple that has at least `params`, `env_state`, `obs`, `key` and `updates`.
    """

    env: jaxenv.Env
    total_steps: int = static(200_000)  # over all lanes; rounded down to whole updates
    num_envs: int = static(32)
    num_steps: int = static(32)  # of each lane, for each update
    # Parameters of `env` with a value for each training lane, as `make_vec` takes them.
    per_lane: dict[str, Any] | None = struct.field(default=None, kw_only=True)
    # JAX compares the structures of dataclasses without their classes. So without this, `jit` now and then
    # runs PPO's program for a PQN whose settings are the same.
    _kind: type | None = struct.field(pytree_node=False, default=None, kw_only=True, repr=False)

    presets: ClassVar[dict[str, dict[str, Any]]] = {}
    """The settings that `tuned` starts from, by id or by family."""
    plays_itself: ClassVar[bool] = False
    """Whether it takes a game between rivals, and plays both."""

    # Settings that the helpers heed in an algorithm that declares them as fields.
    if TYPE_CHECKING:
        sharding: NamedSharding | None = None
        flatten_observations: bool = False
        normalize_observations: bool = False
        normalize_rewards: bool = False
        gamma: float = 1.0
        shaping_share: float = 0.0
    else:
        sharding, shaping_share = None, 0.0
        flatten_observations = normalize_observations = normalize_rewards = False

    def _init(self, key: Array) -> State:
        raise NotImplementedError

    def _update(self, state: State) -> tuple[State, Metrics, faults.First]:
        raise NotImplementedError

    def _act(self, params: Any, key: Array, obs: Any, memory: Any, greedy: bool) -> tuple[Any, Any]:
        """The action and the next memory, for an observation as `parts.lanes` gives it."""
        raise NotImplementedError

    def _check(self, team: Team) -> None:
        """Raises if the algorithm cannot learn this team's task. It is called before tracing."""

    def _task(self, env: jaxenv.Env) -> jaxenv.Env:
        """`env` in any episode wrappers that the algorithm needs for training."""
        return env

    def _as_in_task(self, obs: Any) -> Any:
        """What a policy makes of an observation that has not been through those wrappers."""
        return obs

    def _for_scoring(self, env: jaxenv.Env) -> jaxenv.Env:
        """`env` in any episode wrappers that make its returns a score of the policy."""
        return env

    def __new__(cls, *args: Any, **settings: Any) -> Self:
        if "_kind" not in settings:  # else it is a copy, with every setting
            _settings.check_names(cls, settings, args[0] if args else settings.get("env"))
        return super().__new__(cls)

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        _settings.check_fields(cls)
        cls.replace = _settings.replace  # type: ignore[assignment]  # flax has just put its own there

    @faults.lenient
    def __post_init__(self) -> None:
        is_copy = self._kind is not None
        object.__setattr__(self, "_kind", type(self))
        _settings.check(self)
        if not is_copy:
            _settings.admit_per_lane(self)

    @classmethod
    def tuned(cls, id_or_env: str | jaxenv.Env, /, **settings: Any) -> Self:
        """A learner with the task's `presets`, and then `settings`. It warns if the task has none."""
        env = id_or_env if isinstance(id_or_env, jaxenv.Env) else jaxenv.make(id_or_env)
        _settings.check_names(cls, settings, env)
        names = ([id_or_env] if isinstance(id_or_env, str) else []) + jaxenv.lineage(env)
        preset = next((cls.presets[name] for name in names if name in cls.presets), None)
        learner = cls(env, **_settings.without_replaced(preset or {}, settings) | settings)
        if preset is None:
            task = names[0] if names else type(env.unwrapped).__name__
            warnings.warn(
                f"{cls.__name__} has no tuned settings for {task}, so it starts from its general defaults, "
                f"as {cls.__name__}(env) does",
                stacklevel=2,
            )
        return learner

    @property
    def num_updates(self) -> int:
        """The updates in a whole run."""
        return self.total_steps // (self.num_envs * self.num_steps)

    @faults.lenient
    def init(self, key: Array) -> State:
        """The state before the first `update`."""
        _checks.check_key(key, "init(key)")
        _settings.check_for_training(self)
        return _compiling.run(_init, self, key)

    @faults.lenient
    def update(self, state: State) -> tuple[State, Metrics]:
        """One rollout of `num_steps` steps in every lane, and the gradient steps that follow it."""
        _checks.check_state(self, state, lambda state: state._replace(key=None))
        after, metrics, fault = _compiling.run(_update, self, state)
        fault.check()
        return after, metrics

    @faults.lenient
    def train(
        self,
        key: Array,
        progress: bool = False,
        *,
        eval_every: int | None = None,
        eval_episodes: int = 32,
        eval_env: jaxenv.Env | None = None,
        callback: Callable[[dict[str, np.ndarray]], Any] | None = None,
        callback_every: int | None = None,
    ) -> tuple[State, Metrics]:
        """The whole run as one compiled function: the last state, and the metrics of every update.

        Args:
            key: One key for the whole run.
            progress: Shows a progress bar.
            eval_every: Steps between evaluations of the greedy policy, rounded down to whole updates. One
                also ends the run. Their means are the metrics `eval_return` and `eval_length`. The task
                needs a time limit.
            eval_episodes: The whole episodes of each evaluation.
            eval_env: Where to evaluate, if not in `env`.
            callback: Is called on the host with an update's metrics, as NumPy values. Under `vmap` it is
                called once for all runs, with their axes.
            callback_every: Steps between calls, if not every update. Each evaluation is reported too.
        """
        _checks.check_key(key, "train(key)")
        _settings.check_for_training(self)
        monitor = Monitor(bool(progress), eval_every, eval_episodes, callback, callback_every)
        monitor.check(self, eval_env)
        state, metrics, fault = _compiling.run(_train, self, key, eval_env, options=(monitor,))
        if callback is not None and not isinstance(fault.fault, jax.core.Tracer):
            jax.effects_barrier()
        fault.check()
        return state, metrics

    @faults.lenient
    def policy(self, state: State, greedy: bool = True) -> Partial:
        """A policy for `rollout` and `evaluate`, on `env`'s own observations."""
        _checks.check_state(self, state, _learned)
        return Partial(_act_greedily if greedy else _act_as_in_training, self, **_learned(state))

    def initial_carry(self, batch_shape: int | Sequence[int]) -> Any:
        """The `carry` that the policy starts from: a blank memory if it is recurrent, else None."""
        return None

    @faults.lenient
    def evaluate(
        self, state: State, key: Array, num_episodes: int, *, greedy: bool = True, **options: Any
    ) -> jaxenv.Evaluation:
        """`jaxenv.evaluate` of the policy in `env`, which has no `per_lane`. For that, pass `starts`."""
        policy, carry = self.policy(state, greedy), self.initial_carry(self.env.batch_shape or num_episodes)
        return jaxenv.evaluate(self._for_scoring(self.env), policy, key, num_episodes, carry=carry, **options)


def _init(learner: Learner[State], key: Array) -> State:
    return _compiling.placed(jaxenv.vary(learner._init(key), learner, key), learner.sharding)


def _update(learner: Learner[State], state: State) -> tuple[State, Metrics, faults.First]:
    state, metrics, fault = learner._update(state)
    return _compiling.placed(state, learner.sharding), metrics, fault


def _train(
    monitor: Monitor, learner: Learner[State], key: Array, eval_env: jaxenv.Env | None
) -> tuple[State, Metrics, faults.First]:
    after_update = monitor.watching(learner, key, eval_env)

    def step(state: State, index: Array) -> tuple[State, Any]:
        state, metrics, fault = _update(learner, state)
        return state, (after_update(index, state, metrics), fault)

    state, (metrics, each) = jax.lax.scan(step, _init(learner, key), jnp.arange(learner.num_updates))
    return state, metrics, jax.tree.map(lambda field: field[(each.fault != 0).argmax()], each)


def _learned(state: Any) -> dict[str, Any]:
    """All that a policy needs."""
    normalizes = type(state.env_state).__name__ == "NormalizeObservationState"
    return {"params": state.params, "statistics": state.env_state.statistics if normalizes else None}


@faults.lenient
def _act(
    greedy: bool, learner: Any, key: Array, obs: Any, memory: Any = None, *, params: Any, statistics: Any
) -> Any:
    _checks.check_observation(learner.env.single_observation_space, obs)
    if memory is None and jax.eval_shape(lambda: learner.initial_carry(1)) is not None:
        raise TypeError("a recurrent policy needs its memory: pass carry=agent.initial_carry(batch_shape)")
    obs = Teams.of(learner.env).map(flattened, obs) if learner.flatten_observations else obs
    obs = learner._as_in_task(obs)
    obs = obs if statistics is None else statistics.normalize(obs)
    action, memory = learner._act(params, key, obs, memory, greedy)
    return action if memory is None else (action, memory)


_act_greedily, _act_as_in_training = functools.partial(_act, True), functools.partial(_act, False)
