"""The two kinds of wrapper."""

from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, NoReturn, Self

import jax
import numpy as np
from jax import Array

from jaxenv._util._trees import same_structure
from jaxenv.core import _auditing
from jaxenv.core._guards import refuse_overrides
from jaxenv.core.agents import seats_in
from jaxenv.core.env import Env, _is_host_side, _require_env, _wrong_state, info_space_of
from jaxenv.core.task import FittedTask
from jaxenv.core.timestep import Outcome, TimeStep
from jaxenv.ops._random import check_broadcasts
from jaxenv.spaces import Dict, Space
from jaxenv.wrappers._keys import own_key

ORDER = "Wrap in this order, from the inside out: the environment, episode wrappers, AutoReset, Batch."


class WrapperState(NamedTuple):
    inner: Any  # the wrapped environment's state


class Wrapper(Env):
    """What both kinds share: spaces and parameters pass through."""

    env: Env

    if not TYPE_CHECKING:  # a type checker would take every name for an attribute

        def __getattr__(self, name: str) -> Any:
            if hasattr(type(self), name):  # a property raised, and its own error says why
                return object.__getattribute__(self, name)
            message = f"{type(self).__name__!r} object has no attribute {name!r}"
            if not name.startswith("_") and isinstance(vars(self).get("env"), Env):
                message += _where_to_find(name, self)
            raise AttributeError(message, name=name, obj=self)

    @property
    def observation_space(self) -> Space:
        return self.env.observation_space

    @property
    def action_space(self) -> Space:
        return self.env.action_space

    @property
    def reward_space(self) -> Space:
        return self.env.reward_space

    @property
    def info_space(self) -> Dict:
        return info_space_of(self.env)

    @property
    def metadata(self) -> Mapping[str, Any]:
        facts = dict(self.env.metadata)
        if self._has_own_actions:
            facts.pop("action_names", None)
            facts.pop("action_keys", None)
        return facts | dict(super().metadata)

    @property
    def max_episode_steps(self) -> int | None:
        return self.env.max_episode_steps

    @property
    def pure(self) -> bool:
        return self.env.pure

    @property
    def unwrapped(self) -> Env:
        return self.env.unwrapped

    @property
    def _enforces_limit(self) -> bool:
        return self.env._enforces_limit

    @property
    def _has_own_actions(self) -> bool:
        return type(self).action_space is not Wrapper.action_space

    def _check_arguments(self, arguments: dict[str, Any]) -> None:
        _require_env(arguments["env"], type(self).__name__)

    def _layers(self) -> Iterator[Env]:
        yield self
        yield from self.env._layers()

    def _validate_start(self, innermost: Any, *how: Any) -> None:
        self.env._validate_start(innermost, *how)

    def _sparse_wishes(self) -> list[Any]:
        return [self.sparse_reset, *self.env._sparse_wishes()]

    def _lane_params(self) -> dict[str, Any]:
        return self.env._lane_params()

    def _own_params(self) -> dict[str, Any]:
        return {name: value for name, value in self._values().items() if name != "env"}

    def _with_known_params(self, params: dict[str, Any]) -> Self:
        own = {name: value for name, value in params.items() if name in self._own_params()}
        inner = {name: value for name, value in params.items() if name not in own}
        return super()._with_known_params(own | {"env": self.env.with_params(**inner)})


def _where_to_find(name: str, wrapper: Wrapper) -> str:
    for depth, layer in reversed(list(enumerate(wrapper._layers()))):
        if name in vars(layer) or hasattr(type(layer), name):
            path = ".env" * depth if isinstance(layer, Wrapper) else ".unwrapped"
            return f". Wrappers forward no attributes: {type(layer).__name__} has it, as env{path}.{name}"
    return ""


class EpisodeWrapper(Wrapper):
    """A wrapper of one episode. It sits inside `AutoReset`, so its state restarts with each episode.

    Override any of `wrap_state`, `transition`, `observe` and `info`; each passes through by default. The
    state always holds the wrapped one in `inner`.
    """

    def wrap_state(self, key: Array, inner: Any) -> Any:
        """This wrapper's state at the start of an episode: a NamedTuple with the wrapped state in `inner`.

        `reset`, restarts and `reset_to` all come here. `key` is the wrapper's own, for any draws.
        """
        return WrapperState(inner)

    def initial(self, key: Array) -> Any:
        return self.wrap_state(own_key(self, key), self.env.initial(key))

    def transition(self, key: Array, state: Any, action: Any) -> tuple[Any, Outcome]:
        inner, outcome = self.env.transition(key, state.inner, action)
        return state._replace(inner=inner), outcome

    def observe(self, state: Any) -> Any:
        return self.env.observe(state.inner)

    def info(self, state: Any) -> dict[str, Any]:
        return self.env.info(state.inner)

    def render(self, state: Any) -> Array:
        return self.env.render(state.inner)

    @property
    def _may_observe_nan(self) -> bool:
        passes_on = type(self).observe is EpisodeWrapper.observe
        return self.env._may_observe_nan if passes_on else super()._may_observe_nan

    def restart(self, key: Array, state: Any) -> Any:
        defaults = (Env.restart, EpisodeWrapper.restart)
        if all(type(layer).restart in defaults for layer in self.env._layers()):
            return self.initial(key)
        return self._wrap_given(key, self.env.restart(key, state.inner))

    def _start_from(self, key: Array, task: FittedTask) -> Any:
        if task.start is None and not task.params:
            return self.initial(key)
        return self._wrap_given(key, self.env._start_from(key, task))

    def _next_task(self, key: Array, state: Any, params: Any = None) -> FittedTask:
        return self.env._next_task(key, None if state is None else state.inner, params)

    def _held(self, state: Any) -> FittedTask:
        return self.env._held(state.inner)

    def _wrap_given(self, key: Array, inner: Any) -> Any:
        author = next(kind for kind in type(self).__mro__ if vars(kind).keys() & {"initial", "wrap_state"})
        if "wrap_state" not in vars(author):
            raise TypeError(
                f"{author.__name__} defines initial, so reset_to and the wrapped environment's restart "
                "cannot pass through it. Define wrap_state(self, key, inner), which gets the wrapped state."
            )
        return self.wrap_state(own_key(self, key), inner)

    def _check_arguments(self, arguments: dict[str, Any]) -> None:
        super()._check_arguments(arguments)
        if arguments["env"]._is_stream:
            name = type(self).__name__
            if _is_host_side(arguments["env"]):
                raise TypeError(
                    f"{name} works on one episode, but {arguments['env']} runs its episodes on the host. Use "
                    "the source's own wrappers or options."
                )
            raise TypeError(
                f"{name} works on one episode, so it cannot go around {type(arguments['env']).__name__}. "
                f"{ORDER} For example: make_vec({name}(make(id), ...), num_envs)."
            )

    def _admit_action(self, action: Any) -> Any:
        # Only a wrapper with actions of its own clips; the rest, Checked among them, see what was sent.
        clips = self._has_own_actions and self.clips_actions and self.unwrapped.clips_actions
        return self.action_space._clip(action) if clips else action

    def _fault_in(self, before: Any, action: Any, after: Any, outcome: Outcome) -> Any:
        kind, found = type(self), []
        if self._has_own_actions:
            found.append(self._fault_in_action(before, action, outcome))
        if (
            kind.observation_space is not Wrapper.observation_space
            or kind.info_space is not Wrapper.info_space
        ):
            found.append(self._fault_in_data(before, after, outcome))
        return _auditing.worst(*found)

    def _is_over(self, state: Any) -> Any:
        return self.env._is_over(state.inner)

    def _task_reward(self, outcome: Outcome) -> Any:
        if outcome.task_reward is None:
            raise TypeError(
                f"{type(self).__name__}.transition must return the wrapped outcome, changed with "
                "outcome._replace(...). A new Outcome would drop the time limit, info and the task's reward."
            )
        return outcome.task_reward

    def _check_state(self, state: Any, usage: str) -> None:
        if not hasattr(state, "inner"):
            raise _wrong_state(self, state, usage)
        self.env._check_state(state.inner, usage)


class StreamWrapper(Wrapper):
    """A wrapper of the stream of steps, across episodes and lanes.

    Each of `reset`, `step`, `reset_where` and `reset_to` passes through by default. A wrapper that changes
    observations or has state overrides all four, and keeps the wrapped state in a NamedTuple's `inner`.
    Its `reset_to` needs only `key` and `state`: a call with a mask arrives at `reset_where`.
    """

    _is_stream: ClassVar[bool] = True

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        advice = "a StreamWrapper works on reset and step. For one episode, subclass EpisodeWrapper."
        refuse_overrides(cls, StreamWrapper, ("initial", "transition", "observe", "info", "restart"), advice)
        if cls.reset is not StreamWrapper.reset:
            for name in ("reset_where", "reset_to"):
                if getattr(cls, name) is getattr(StreamWrapper, name):
                    raise TypeError(
                        f"{cls.__name__} defines reset, so it must define {name} too: that also starts "
                        "episodes and reports observations"
                    )

    def reset(self, key: Array) -> tuple[Any, TimeStep]:
        return self.env.reset(key)

    def step(self, key: Array, state: Any, action: Any) -> tuple[Any, TimeStep]:
        return self.env.step(key, state, action)

    def reset_where(self, key: Array, state: Any, mask: Any) -> tuple[Any, TimeStep]:
        return self.env.reset_where(key, state, mask)

    def reset_to(self, key: Array, state: Any, **_: Any) -> tuple[Any, TimeStep]:
        return self.env.reset_to(key, state)

    def render(self, state: Any) -> Array:
        return self.env.render(self._wrapped_state(state))

    @property
    def batch_shape(self) -> tuple[int, ...]:
        return self.env.batch_shape

    @property
    def single_observation_space(self) -> Space:
        return self.env.single_observation_space if self.batch_shape else self.observation_space

    @property
    def single_action_space(self) -> Space:
        return self.env.single_action_space if self.batch_shape else self.action_space

    @property
    def _resets_itself(self) -> bool:
        return self.env._resets_itself

    def _wrapped_state(self, state: Any) -> Any:
        """The wrapped environment's state: `state.inner` if this layer adds one of its own."""
        if type(self).reset is StreamWrapper.reset:
            return state
        key = jax.eval_shape(jax.random.key, 0)
        own, wrapped = (
            jax.eval_shape(lambda key, env=env: env.reset(key)[0], key) for env in (self, self.env)
        )
        return state if same_structure(own, wrapped) else state.inner

    def _refuse_episode_call(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError(
            f"{type(self).__name__} spans episodes, so it has no initial, transition, observe, info or "
            "restart. Call reset, step, reset_where or reset_to, or use env.unwrapped."
        )

    initial = transition = observe = info = restart = _refuse_episode_call

    def _admit_action(self, action: Any) -> Any:
        return action

    def _check_state(self, state: Any, usage: str) -> None:
        # A subclass with its own `reset` may have a state of its own, of which nothing is known here.
        if type(self).reset is StreamWrapper.reset:
            self.env._check_state(state, usage)


class ComputedParameter:
    """A parameter that is stored as given, and reads as `read(wrapper)`, so that it is never stale.

    Set it after the class's body, where it would be taken for the parameter's default.
    """

    def __init__(self, name: str, read: Callable[[Any], Any]) -> None:
        self._name, self._read = name, read

    def __get__(self, wrapper: Wrapper | None, owner: type | None = None) -> Any:
        return self if wrapper is None else self._read(wrapper)

    def __set__(self, wrapper: Wrapper, value: Any) -> None:
        vars(wrapper)[self._name] = value


def admit_bound(wrapper: Wrapper, name: str, shape: tuple[int, ...]) -> None:
    """Checks that a parameter broadcasts to `shape`, and stores it as float32 so that 1 and 1.0 are alike."""
    value = getattr(wrapper, name)
    check_broadcasts(shape, **{f"{type(wrapper).__name__}.{name}": value})
    with jax.ensure_compile_time_eval():
        object.__setattr__(wrapper, name, value.astype(np.float32))


def refuse_turns(wrapper: Wrapper, harm: str) -> None:
    """Raises if players take turns in the wrapped environment. `harm` is what `wrapper` would do there."""
    if seats_in(wrapper.env):
        name = type(wrapper).__name__
        advice = f"Put it outside AgainstOpponent, as in {name}(AgainstOpponent(game), ...)."
        if wrapper.unwrapped.shares_reward:
            advice = "For a history, give the learner recurrent=True."
        raise TypeError(
            f"{name} cannot go around the turn-based game {type(wrapper.unwrapped).__name__}, since it would "
            f"{harm}. {advice}"
        )
