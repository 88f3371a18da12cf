"""What stands between an author's methods and whoever calls them: clipping, exact types and clear errors."""

import functools
import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv._util import _trees
from jaxenv._util._messages import describe, with_article
from jaxenv._util._strictness import lenient
from jaxenv.core import _auditing
from jaxenv.core.timestep import Outcome
from jaxenv.ops._fusion import computed_once
from jaxenv.spaces import Space

SPACES = ("observation_space", "action_space", "reward_space")


class Guarded(Protocol):
    """What the guards ask of an environment."""

    @property
    def unwrapped(self) -> Any: ...
    def transition(self, key: Array, state: Any, action: Any) -> tuple[Any, Outcome]: ...
    def _admit_action(self, action: Any) -> Any: ...
    def _fault_in(self, before: Any, action: Any, after: Any, outcome: Outcome) -> Any: ...
    def _task_reward(self, outcome: Outcome) -> Any: ...


def install(cls: type[Guarded]) -> None:
    """Guards a new class's `transition` and `observe`, and checks its spaces."""
    for name, guard in (("transition", _guard_transition), ("observe", _guard_observe)):
        if not hasattr(getattr(cls, name), "_is_guarded"):
            guarded: Any = guard(getattr(cls, name))
            guarded._is_guarded = True
            setattr(cls, name, guarded)
    for name in SPACES:
        space = vars(cls).get(name)
        if inspect.isfunction(space):
            raise TypeError(f"{cls.__name__}.{name} must be an attribute or a @property, not a method")
        if space is not None and not hasattr(space, "__get__"):
            require_space(space, f"{cls.__name__}.{name}")


def install_masks(cls: Any) -> None:
    """Gives a stream wrapper's `reset_to(key, state)` the mask, which goes by way of its `reset_where`."""
    if hasattr(reset_to := cls.reset_to, "_is_guarded"):
        return

    @functools.wraps(reset_to)
    def guarded(self: Any, *args: Any, mask: Any = None, current: Any = None, **kwargs: Any) -> Any:
        if mask is None and current is None:
            return reset_to(self, *args, **kwargs)
        return lenient(self._reset_to_where)(*args, **kwargs, mask=mask, current=current)

    cls.reset_to = guarded
    cls.reset_to._is_guarded = True


def require_space(space: Any, name: str) -> None:
    if not isinstance(space, Space):
        # Another library's space has the name of one of ours, so its module is what tells them apart.
        kind = type(space)
        is_plain = kind.__module__ == "builtins" or isinstance(space, (type, jax.Array))
        given = describe(space) if is_plain else with_article(f"{kind.__module__}.{kind.__name__}")
        raise TypeError(f"{name} must be from jaxenv.spaces, got {given}")


def refuse_overrides(cls: type, base: type, names: Iterable[str], advice: str) -> None:
    """Raises if `cls` has its own version of a method that nothing would call."""
    for name in names:
        if getattr(cls, name) is not getattr(base, name):
            raise TypeError(f"{cls.__name__} must not define {name}: {advice}")


def _guard_observe(observe: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(observe)
    def guarded(self: Guarded, state: Any) -> Any:
        _refuse_wrappers_state(self, state, "observe")
        return observe(self, state)

    return guarded


def _guard_transition(transition: Callable[..., Any]) -> Callable[..., Any]:
    @lenient
    @functools.wraps(transition)
    def guarded(self: Guarded, key: Array, state: Any, action: Any) -> tuple[Any, Outcome]:
        if type(self).transition is not guarded:  # reached by super(): the subclass's guard has the last word
            return transition(self, key, state, action)
        _refuse_wrappers_state(self, state, "transition")
        result = transition(self, key, state, self._admit_action(action))
        name = type(self).__name__
        if type(result) is not tuple or len(result) != 2 or not isinstance(result[1], Outcome):
            raise TypeError(f"{name}.transition must return (state, jaxenv.Outcome(...))")
        if _kind(result[0]) != _kind(state):
            raise TypeError(
                f"{name}.transition was given {describe(state)} but returned {describe(result[0])}. It must "
                "get a state of its own, and return one like it."
            )
        outcome = _with_exact_types(self, result[1])
        outcome = _with_fault(outcome, result[1].fault, self._fault_in(state, action, result[0], outcome))
        if self.unwrapped is not self:
            return result[0], outcome
        # `obs`, `final_obs` and each field's reset read these. Copies of their arithmetic would be slow, and
        # might round differently.
        if not isinstance(result[1].terminated, bool):
            outcome = outcome._replace(terminated=computed_once(outcome.terminated))
        return new_floats_computed_once(result[0], state), outcome

    return guarded


def _kind(state: Any) -> str:
    # By name, since a rerun cell defines a class anew. Arrays, tracers and numbers are all one kind.
    return "array" if jax.tree_util.all_leaves([state]) else type(state).__name__


def _refuse_wrappers_state(env: Guarded, state: Any, method: str) -> None:
    if hasattr(state, "inner") and env.unwrapped is env:
        raise TypeError(
            f"{type(env).__name__}.{method} got {describe(state)}, which is a wrapper's. Every episode "
            f"wrapper must pass state.inner to self.env.{method}, or call super().{method}. Elsewhere, use "
            "jaxenv.innermost_state(state). An environment's own state cannot have a field named inner."
        )


def new_floats_computed_once(state: Any, previous: Any) -> Any:
    unchanged = {id(leaf) for leaf in jax.tree.leaves(previous)}

    def keep(leaf: Array) -> Array:
        is_new_float = id(leaf) not in unchanged and jnp.issubdtype(leaf.dtype, jnp.floating)
        return computed_once(leaf) if is_new_float else leaf

    return jax.tree.map(keep, _trees.strengthen(state, "state"))


def _with_exact_types(env: Guarded, outcome: Outcome) -> Outcome:
    def as_flag(name: str) -> Array:
        given = getattr(outcome, name)
        flag = None if given is None or isinstance(given, Mapping) else jnp.asarray(given)
        if flag is None or flag.shape != () or jnp.issubdtype(flag.dtype, jnp.floating):
            raise TypeError(
                f"{type(env).__name__}: Outcome.{name} must be one bool, got {describe(given)}. The order is "
                "Outcome(reward, terminated, truncated, info), for one lane with single parameter values."
            )
        return jax.lax.convert_element_type(flag, bool)

    def as_reward(reward: Any) -> Any:
        return jax.tree.map(lambda leaf: jax.lax.convert_element_type(leaf, jnp.float32), reward)

    if not isinstance(outcome.info, Mapping):
        raise TypeError(f"{type(env).__name__}: Outcome.info must be a dict, got {describe(outcome.info)}")
    return Outcome(
        as_reward(outcome.reward),
        as_flag("terminated"),
        as_flag("truncated"),
        _trees.strengthen(dict(outcome.info), "info"),
        as_reward(env._task_reward(outcome)),
    )


def _with_fault(outcome: Outcome, reported: Any, found: Any) -> Outcome:
    is_none = isinstance(reported, (int, np.integer)) and reported == 0
    if not is_none and (np.shape(reported) != () or jnp.asarray(reported).dtype.kind not in "iu"):
        raise TypeError(f"Outcome.fault must be one jaxenv.faults.Fault, got {describe(reported)}")
    fault = _auditing.worst(_auditing.NONE if is_none else jnp.asarray(reported, jnp.int8), found)
    if fault is _auditing.NONE:
        return outcome._replace(fault=fault)
    # So that it reaches `episode_return` through a wrapper that sums several steps and reports the last.
    return outcome._replace(task_reward=_auditing.nan_where(fault, outcome.task_reward), fault=fault)
