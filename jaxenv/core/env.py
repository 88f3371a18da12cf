"""The environment base class: what an author writes, and the calls that users get from it."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv._util import _axes, _given_state, _trees
from jaxenv._util._messages import describe
from jaxenv._util._strictness import users_methods
from jaxenv.core import _auditing, _fitting, _guards
from jaxenv.core._faults import Fault
from jaxenv.core._frozen import Frozen, refuse_unknown
from jaxenv.core.agents import Agents
from jaxenv.core.task import FittedTask, Pending, split_pending, with_pending
from jaxenv.core.timestep import Outcome, TimeStep
from jaxenv.ops import _sparse
from jaxenv.ops._threefry import as_key
from jaxenv.spaces import Box, Dict, NamedDiscrete, Space

_RESET = "reset(key)"
_STEP = "step(key, state, action)"
_RESET_WHERE = "reset_where(key, state, mask)"
_RESET_TO = "reset_to(key, state)"
_CURRENT = "reset_to's current="

_ANY_REWARD = Box(-np.inf, np.inf, ())
_CALLS = ("reset", "step", "reset_where", "reset_to")
_METHODS = (
    "initial",
    "transition",
    "observe",
    "observe_globally",
    "info",
    "restart",
    "wrap_state",
    "render",
    *_CALLS,
)
_FACTS = ("render_fps", "action_names", "action_keys", "agent_names")


class Env(Frozen):
    """One episode of one environment, as a frozen pytree of its parameters.

    Subclass it with annotated parameters, an `observation_space`, an `action_space`, and the methods
    `initial`, `transition` and `observe`. Users call `reset`, `step`, `reset_where` and `reset_to`.
    """

    # Set to False where the rules deal with out-of-range actions themselves, as a game's do.
    clips_actions: ClassVar[bool] = True
    # Set to True where `initial` costs more than a step: a batch then draws only for the lanes that restart.
    # On an accelerator the host then waits once a step, so unless `initial` dwarfs a step, set it to "cpu".
    # With "rare", a step that ends no lane draws nothing, on any device.
    sparse_reset: ClassVar[bool | Literal["cpu", "rare"]] = False
    # Set to False for one agent with several rewards, if its spaces look like those of as many agents.
    # True insists on simultaneous agents, so that spaces that do not fit them are an error.
    agent_axis: ClassVar[bool | None] = None
    # Set to True where players take turns and all get the same reward. The learners then play every seat.
    shares_reward: ClassVar[bool] = False
    # Set to True for a game whose state hides nothing and whose moves draw nothing, so it can be searched.
    perfect_information: ClassVar[bool] = False
    _is_stream: ClassVar[bool] = False
    _limit_name: ClassVar[str] = "max_episode_steps"  # the keyword that sets a limit that this layer enforces

    if TYPE_CHECKING:  # authors supply these, as attributes or as properties

        @property
        def observation_space(self) -> Space: ...
        @property
        def action_space(self) -> Space: ...

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        users_methods(cls, _METHODS)
        _guards.install(cls)
        if cls._is_stream:
            _guards.install_masks(cls)
        else:
            advice = "wrappers around it would not call it. Define initial, transition and observe instead."
            _guards.refuse_overrides(cls, Env, _CALLS, advice)

    # What an author writes.

    def initial(self, key: Array) -> Any:
        """The first state of an episode."""
        raise NotImplementedError(f"{type(self).__name__} must define initial(key)")

    def transition(self, key: Array, state: Any, action: Any) -> tuple[Any, Outcome]:
        """The next state and the step's outcome. `action` arrives clipped to `action_space`."""
        raise NotImplementedError(f"{type(self).__name__} must define transition(key, state, action)")

    def observe(self, state: Any) -> Any:
        """The observation of a state."""
        raise NotImplementedError(f"{type(self).__name__} must define observe(state)")

    def info(self, state: Any) -> dict[str, Any]:
        """Facts about a state, which join the step's own in `TimeStep.info`."""
        return {}

    def restart(self, key: Array, state: Any) -> Any:
        """The first state of the episode after `state`. Override it for what outlives an episode."""
        return self.initial(key)

    def validate_state(self, state: Any) -> None:
        """Raises a ValueError for a state that the rules cannot produce. It must accept a finished one.

        `reset_to` calls it on each lane of a state that is not traced, as NumPy arrays.
        """

    def render(self, state: Any) -> Array:
        """A picture of a state, as a uint8 RGB array."""
        raise NotImplementedError(f"{type(self).__name__} does not define render(state)")

    @property
    def reward_space(self) -> Space:
        """The space of a step's reward. By default, any one number."""
        return _ANY_REWARD

    @property
    def info_space(self) -> Dict:
        """The spaces of the entries of `info`, or of some of them."""
        return Dict()

    @property
    def metadata(self) -> Mapping[str, Any]:
        """Fixed facts, in plain Python: `render_fps`, `action_names`, `action_keys` and `agent_names`.

        Each is there if the environment has that attribute. Named actions supply `action_names`.
        """
        actions = self.single_action_space
        named = {"action_names": actions.names} if isinstance(actions, NamedDiscrete) else {}
        return named | {name: getattr(self, name) for name in _FACTS if hasattr(self, name)}

    @property
    def max_episode_steps(self) -> int | None:
        """The time limit that `make` and `make_vec` apply by default."""
        return None

    @property
    def pure(self) -> bool:
        """False for an environment whose true state lives on the host."""
        return True

    # What a user calls.

    def reset(self, key: Array) -> tuple[Any, TimeStep]:
        """Starts an episode."""
        key = as_key(key, _RESET)
        return self._at_rest(key, _guards.new_floats_computed_once(self.initial(key), ()))

    def step(self, key: Array, state: Any, action: Any) -> tuple[Any, TimeStep]:
        """Takes one action."""
        # Without a running return, nothing would show what the audit found.
        return self._step(key, state, action, audit=_auditing.keeps_return(state))[:2]

    def reset_where(self, key: Array, state: Any, mask: Any) -> tuple[Any, TimeStep]:
        """Restarts the lanes where `mask` is true. The others keep their state and report its observation."""
        key = as_key(key, _RESET_WHERE)
        self._check_state(state, _RESET_WHERE)
        (state, task), mask = split_pending(state), self._as_mask(mask)
        if task is None:
            return self._at_rest(key, self._restart_where(key, state, mask))
        fresh = self._start_from(key, task.over(self._held(state)))
        return self._at_rest(key, _trees.select(mask, *_trees.strengthen((fresh, state), "state")))

    def reset_to(
        self, key: Array, state: Any, *, mask: Any = None, current: Any = None
    ) -> tuple[Any, TimeStep]:
        """Starts an episode from an innermost state or a `Task`, with every wrapper fresh.

        What is not given is drawn, as by `reset`. With a `mask`, only those lanes of the state `current`
        start, as in `reset_where`, and they keep any held part of their task that is not given.
        """
        if mask is not None or current is not None:
            return self._reset_to_where(key, state, mask, current)
        key = as_key(key, _RESET_TO)
        return self._at_rest(key, self._start_from(key, _fitting.fitted_task(self, state, (), _RESET_TO)))

    def with_params(self, **params: Any) -> Self:
        """A copy with other parameters. Each goes to the outermost layer that has one of its name."""
        known = [name for layer in self._layers() for name in layer._own_params()]
        refuse_unknown(type(self.unwrapped).__name__, params, dict.fromkeys(known), map(type, self._layers()))
        return self._with_known_params(params) if params else self

    def decode_info(self, info: Mapping[str, Any]) -> dict[str, Any]:
        """`info` on the host, with the strings, names and lists that `info_space` declares.

        Leading axes, of lanes or of a trajectory, become nested lists. Numbers stay NumPy arrays.
        """
        if not isinstance(info, Mapping):
            raise TypeError(f"decode_info(info) takes timestep.info or trajectory.info, got {describe(info)}")
        declared = Dict({name: space for name, space in info_space_of(self).items() if name in info})
        decoded = declared.decode({name: info[name] for name in declared})
        return {name: decoded[name] if name in decoded else jax.device_get(info[name]) for name in info}

    @property
    def agents(self) -> Agents:
        """Who acts: a single agent, players in turns, or teams of simultaneous agents."""
        return Agents.of(self)

    @property
    def batch_shape(self) -> tuple[int, ...]:
        """The leading axes of actions and of a timestep's fields; `()` for one environment."""
        return ()

    @property
    def single_observation_space(self) -> Space:
        """The observation space of one lane."""
        return self.observation_space

    @property
    def single_action_space(self) -> Space:
        """The action space of one lane."""
        return self.action_space

    @property
    def unwrapped(self) -> "Env":
        """The environment inside all wrappers."""
        return self

    # What wrappers override.

    @property
    def _resets_itself(self) -> bool:
        return False

    @property
    def _enforces_limit(self) -> bool:
        """Whether `transition` itself truncates at `max_episode_steps`, which is otherwise only a default."""
        return False

    @property
    def _may_observe_nan(self) -> bool:
        return not hasattr(self.observe, "_is_never_nan")

    def _layers(self) -> Iterator["Env"]:
        yield self

    def _own_params(self) -> dict[str, Any]:
        return self._values()

    def _sparse_wishes(self) -> list[Any]:
        """Each layer's `sparse_reset`, from the outside in."""
        return [self.sparse_reset]

    def _is_static(self, name: str) -> bool:
        return name in self._static_names

    def _with_known_params(self, params: dict[str, Any]) -> Self:
        return type(self)(**self._values() | params)

    def _start_from(self, key: Array, task: FittedTask) -> Any:
        return self.initial(key) if task.start is None else task.start

    def _next_task(self, key: Array, state: Any, params: Any = None) -> FittedTask:
        """The draws that start the episode after `state`, or a first one for None. `params` replace draws."""
        return FittedTask({}, self.initial(key) if state is None else self.restart(key, state))

    def _held(self, state: Any) -> FittedTask:
        """What a restart keeps of the lane's task."""
        return FittedTask({})

    def _lane_params(self) -> dict[str, Any]:
        """The shapes of the parameters that each lane has its own of, by name."""
        return {}

    def _decided_by(self, name: str) -> tuple[str, Any] | None:
        """The name and value of a traced parameter that can stand in for the static one `name`."""
        return None

    @property
    def _holds_start(self) -> bool | None:
        """Whether the tasks that this very layer holds have a start; None if it holds none."""
        return None

    def _validate_start(self, innermost: Any, *how: Any) -> None:
        _given_state.validate_lanes(self.validate_state, innermost, *how)

    def _admit_action(self, action: Any) -> Any:
        return self.action_space._clip(action) if self.clips_actions else action

    def _fault_in(self, before: Any, action: Any, after: Any, outcome: Outcome) -> Any:
        """What this layer can tell is wrong with one of its transitions."""
        in_data = self._fault_in_data(before, after, outcome)
        return _auditing.worst(self._fault_in_action(before, action, outcome), in_data)

    def _is_over(self, state: Any) -> Any:
        """Whether the rules ignore the action, as those of a finished game do."""
        return False

    def _task_reward(self, outcome: Outcome) -> Any:
        if (
            type(self).reward_space is Env.reward_space
            and sum(map(np.size, jax.tree.leaves(outcome.reward))) > 1
        ):
            raise TypeError(f"{type(self).__name__} gives several rewards, so it must declare a reward_space")
        return outcome.reward

    def _check_state(self, state: Any, usage: str) -> None:
        state = state.inner if isinstance(state, Pending) else state
        if hasattr(state, "inner") or not _could_be_state(state):
            raise _wrong_state(self, state, usage)

    # Shared steps.

    def _step(self, key: Array, state: Any, action: Any, audit: bool = True) -> tuple[Any, TimeStep, Array]:
        """`step`, and its fault."""
        key = as_key(key, _STEP)
        self._check_state(state, _STEP)
        transition = self._audited_transition if audit else self.transition
        after, outcome = transition(key, state, self._as_action(action))
        return _axes.vary(
            (*self._report(after, outcome), jnp.asarray(outcome.fault)), self, key, state, action
        )

    def _audited_transition(self, key: Array, state: Any, action: Any) -> tuple[Any, Outcome]:
        """`transition` of the outermost layer, whose observation and reward are what a policy gets."""
        after, outcome = self.transition(key, state, action)
        alive = self._living(state, outcome)
        obs = self.observe(state) if self._may_observe_nan else None
        seen = _auditing.of_observation(lambda: self.observation_space, obs, alive)
        paid = _auditing.has_nan(outcome.reward, alive) | _auditing.has_nan(outcome.task_reward, alive)
        fault = _auditing.worst(
            outcome.fault,
            _auditing.unless(self._is_over(state), seen),
            _auditing.where(paid, Fault.NAN_REWARD),
        )
        return _auditing.spoiled(after, fault), outcome._replace(fault=fault)

    def _fault_in_action(self, state: Any, action: Any, outcome: Outcome) -> Any:
        fault = _auditing.of_action(self.action_space, action, self._living(state, outcome))
        return _auditing.unless(self._is_over(state), fault)

    def _fault_in_data(self, before: Any, after: Any, outcome: Outcome) -> Any:
        """Overflow in what is acted on, in what is bootstrapped from, or in a declared entry of `info`."""
        found, overflows = [], _auditing.overflows
        if _auditing.has_capacity(space := self.observation_space):
            is_cut = overflows(space, self.observe(after)) & ~outcome.terminated
            found += [overflows(space, self.observe(before)), is_cut]
        if isinstance(info_space := self.info_space, Dict) and _auditing.has_capacity(info_space):
            info = _trees.strengthen({**self.info(after), **outcome.info}, "info")
            found += [overflows(part, info[name]) for name, part in info_space.items() if name in info]
        return _auditing.where(_auditing.any_of(found), Fault.OVERFLOW)

    def _living(self, state: Any, outcome: Outcome) -> Any:
        """The agents that act in `state`, shaped like the reward; None if no agent ever drops out."""
        if jax.tree_util.all_leaves([outcome.reward]) and np.ndim(outcome.reward) == 0:
            return None
        return self.info(state).get(_auditing.ALIVE, outcome.info.get(_auditing.ALIVE))

    def _as_action(self, action: Any) -> Any:
        try:
            return self.action_space._conform(action, "action")
        except (TypeError, ValueError) as error:
            is_name = isinstance(action, str) and isinstance(self.action_space, NamedDiscrete)
            hint = ". env.action_space.encode gives a name's number." if is_name else ""
            raise type(error)(f"{_STEP}: {error}{hint}") from None

    def _as_mask(self, mask: Any, usage: str = _RESET_WHERE) -> Array:
        is_array = isinstance(mask, (bool, list, np.ndarray, np.generic, jax.Array)) or type(mask) is tuple
        if not is_array or jnp.asarray(mask).dtype != bool:
            raise TypeError(f"{usage}: mask must be bools, got {describe(mask)}")
        mask = jnp.asarray(mask)
        if mask.shape not in (self.batch_shape, (*self.batch_shape, 1)):
            raise ValueError(f"{usage}: mask must have shape {self.batch_shape}, got shape {mask.shape}")
        return mask.reshape(self.batch_shape)

    def _reset_to_where(self, key: Array, state: Any, mask: Any, current: Any) -> tuple[Any, TimeStep]:
        if _is_host_side(self):
            return self.unwrapped.reset_to(key, state)  # which says why it cannot
        if mask is None or current is None:
            raise TypeError(
                f"{_RESET_TO} takes mask= and current= together: the lanes to start, and the state that the "
                "others keep"
            )
        key, mask = as_key(key, _RESET_TO), self._as_mask(mask, _RESET_TO)
        self._check_state(current, _CURRENT)
        task = _fitting.fitted_task(self, state, self.batch_shape, _RESET_TO, mask)
        return self.reset_where(key, with_pending(current, task), mask)

    def _restart_where(self, key: Array, state: Any, mask: Array) -> Any:
        state = _trees.strengthen(state, "state")

        def fresh() -> Any:
            new = _trees.strengthen(self.restart(key, state), "state")
            if fault := _trees.difference(state, new, "state"):
                raise TypeError(
                    f"{type(self.unwrapped).__name__}: {fault} as in a new episode. A state must keep its "
                    "structure, shapes and dtypes."
                )
            return new

        if (where := self._where_sparse()) == "rare":
            return _sparse.select_seldom(mask, fresh, _axes.vary(state, self, key))
        if where:
            return _sparse.select_computed(mask, fresh, state, on_accelerators=where is True)
        return _trees.select(mask, fresh(), state)

    def _where_sparse(self) -> bool | Literal["cpu", "rare"]:
        """The widest `sparse_reset` of all the layers."""
        wishes = self._sparse_wishes()
        for wish in wishes:
            if wish not in (False, True, "cpu", "rare"):
                raise ValueError(f'sparse_reset must be False, True, "cpu" or "rare", got {wish!r}')
        return ("rare" in wishes and "rare") or True in wishes or ("cpu" in wishes and "cpu")

    def _at_rest(self, key: Array, state: Any) -> tuple[Any, TimeStep]:
        """The report of a state that no step led to."""
        state = _trees.strengthen(state, "state")
        return _axes.vary(self._report(state, self._blank_outcome(key, state)), self, key)

    def _blank_outcome(self, key: Array, state: Any) -> Outcome:
        """Zeros, shaped as a step's outcome is. The step is traced, and not run."""
        shapes = jax.eval_shape(lambda: self.transition(key, state, self.action_space.zeros())[1])
        return jax.tree.map(lambda leaf: jnp.zeros(leaf.shape, leaf.dtype), shapes)

    def _report(self, state: Any, outcome: Outcome) -> tuple[Any, TimeStep]:
        state = _trees.strengthen(state, "state")
        obs = _trees.strengthen(self.observe(state), "obs")
        info = {**_trees.strengthen(self.info(state), "info"), **outcome.info}
        return state, TimeStep(obs, outcome.reward, outcome.terminated, outcome.truncated, obs, info)


def innermost_state(state: Any) -> Any:
    """The environment's own state, from inside any wrappers' states."""
    while hasattr(state, "inner"):
        state = state.inner
    return state


def info_space_of(env: Env) -> Dict:
    if not isinstance(space := env.info_space, Dict):
        raise TypeError(f"{type(env).__name__}.info_space must be a spaces.Dict, got {describe(space)}")
    return space


def _require_env(env: Any, caller: str) -> Env:
    if isinstance(env, type) and issubclass(env, Env):
        raise TypeError(f"{caller} takes an environment, got {describe(env)}. Write {env.__name__}().")
    if not isinstance(env, Env):
        is_foreign = hasattr(env, "step") and not isinstance(env, type)
        hint = ". jaxenv.interop has from_gymnasium and the like for other libraries'." if is_foreign else ""
        raise TypeError(
            f"{caller} takes an environment, such as jaxenv.make('CartPole-v1'), got {describe(env)}{hint}"
        )
    return env


def _is_host_side(env: Env) -> bool:
    """Whether the batch and its resets are the source's own, as from `from_envpool` or `from_gymnasium`."""
    return env.unwrapped._is_stream


def _wrong_state(env: Env, state: Any, usage: str) -> TypeError:
    return TypeError(
        f"{usage} takes the state that this environment's reset or step returned, but its "
        f"{type(env).__name__} layer got {describe(state)}. Check the order of the arguments. To start "
        "from a state of your own, call reset_to."
    )


def _could_be_state(state: Any) -> bool:
    is_result_pair = type(state) is tuple and any(isinstance(part, TimeStep) for part in state)
    return not (state is None or is_result_pair or isinstance(state, (TimeStep, int, float, str)))
