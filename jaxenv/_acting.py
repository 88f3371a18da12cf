"""Calling a policy step after step inside one compiled program: what `rollout` and `evaluate` share."""

import dataclasses
import functools
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.experimental import checkify

from jaxenv import _axes, _sharding, _trees, random
from jaxenv._captured import fingerprint
from jaxenv._messages import call_policy, describe
from jaxenv.env import Env
from jaxenv.spaces import Dict, Discrete, MultiDiscrete, Space
from jaxenv.spaces._base import is_real
from jaxenv.timestep import TimeStep
from jaxenv.wrappers._batch import batch_of
from jaxenv.wrappers._checked import is_checked

Policy = Callable[..., Any]

_MAX_PROGRAMS = 32
_programs: OrderedDict[Hashable, Callable[..., Any]] = OrderedDict()
_programs_lock = threading.Lock()


class Loop(NamedTuple):
    """What is carried from one step to the next."""

    state: Any
    timestep: TimeStep
    carry: Any
    steps: Array  # uint32 (): steps taken so far
    # (2,): the next step's keys. Derived in the step that uses them, XLA would hash them again in every lane.
    keys: Array


@dataclasses.dataclass(frozen=True)
class Actor:
    """A policy in an environment, with one key for the whole run."""

    env: Env
    policy: Policy | None
    key: Array
    initial_carry: Any
    has_aux: bool

    def start(self, state: Any = None, carry: Any = None) -> Loop:
        key = random.fold_in(self.key, 0)
        if state is None:
            state, timestep = self.env.reset(key)
        else:
            state, timestep = self.env.reset_where(key, state, jnp.zeros(self.env.batch_shape, bool))
        steps = jnp.uint32(0)
        carry = self._like_lanes(self.initial_carry if carry is None else carry, timestep.done)
        return Loop(state, timestep, carry, steps, self._keys(steps))

    def step(self, loop: Loop) -> tuple[Loop, Any, Any]:
        """The loop one step on, the action taken, and the policy's extras."""
        policy_key, step_key = loop.keys
        action, carry, extras = self._act(self._for_this_device(policy_key), loop.timestep.obs, loop.carry)
        state, timestep = self.env.step(step_key, loop.state, action)
        carry = _trees.select(timestep.done, *self._like_lanes((self.initial_carry, carry), timestep.done))
        return Loop(state, timestep, carry, loop.steps + 1, self._keys(loop.steps + 1)), action, extras

    def _keys(self, steps: Array) -> Array:
        return jax.vmap(random.fold_in, (None, 0))(self.key, 2 * steps + np.array([1, 2], np.uint32))

    def _for_this_device(self, policy_key: Array) -> Array:
        axis_name = getattr(batch_of(self.env), "axis_name", None)
        if self.policy is not None and (_axes.size(axis_name) or 1) > 1:
            # With one key, the policy would draw the same noise for the lanes of every device.
            return random.fold_in(policy_key, _axes.index(axis_name))
        return policy_key

    def _like_lanes(self, carry: Any, done: Array) -> Any:
        """`carry` typed as spread over devices as the lanes are, which it will be after a step."""
        return _axes.vary(_sharding.like(carry, done), done)

    def _act(self, key: Array, obs: Any, carry: Any) -> tuple[Any, Any, Any]:
        if self.policy is None:
            return random_action(self.env, key, obs), None, None
        parts = ["action", *["carry"] * (carry is not None), *["extras"] * self.has_aux]
        memory = {} if carry is None else {"carry": carry}
        result = call_policy(self.policy, "the", key=key, obs=obs, **memory)
        returned = dict(zip(parts, _unpack(result, parts), strict=True))
        try:
            action = self.env.action_space._conform(returned["action"], "the policy's action")
        except (TypeError, ValueError) as error:
            hint = "A policy acts on the whole batch; to return more than actions, pass carry or has_aux."
            raise type(error)(f"{error}. {hint}") from None
        next_carry = _trees.strengthen(returned.get("carry"), "carry")
        if fault := _trees.difference(next_carry, carry, "carry"):
            raise TypeError(f"the policy must return a carry like the one it is given, but {fault}")
        return action, next_carry, _trees.strengthen(returned.get("extras"), "extras")


def random_action(env: Env, key: Array, obs: Any) -> Any:
    """A uniform action, among the legal ones if the observation, or a team's, has an `action_mask`."""
    return _legal_sample(env.action_space, key, obs)


def _legal_sample(space: Space, key: Array, obs: Any) -> Any:
    if _is_masked(space, obs):
        return space.sample(key, obs["action_mask"])  # type: ignore[call-arg]
    if (
        isinstance(space, Dict)
        and isinstance(obs, dict)
        and any(_is_masked(part, obs.get(team)) for team, part in space.items())
    ):
        teams = zip(space.items(), random.split(key, len(space)), strict=True)
        return {team: _legal_sample(part, key, obs.get(team)) for (team, part), key in teams}
    return space.sample(key)


def _is_masked(space: Space, obs: Any) -> bool:
    return isinstance(obs, dict) and "action_mask" in obs and isinstance(space, (Discrete, MultiDiscrete))


def as_carry(carry: Any, env: Env, name: str) -> Any:
    carry = _trees.strengthen(carry, name)
    _trees.check_leading_axes(carry, env.batch_shape, name, "Each lane has a carry of its own.")
    return carry


def check_policy(policy: Any, carry: Any, has_aux: bool, usage: str) -> None:
    if policy is None and (carry is not None or has_aux):
        raise ValueError("carry and has_aux need a policy; the random policy (None) has neither")
    if policy is not None and not callable(policy):
        raise TypeError(f"{usage} takes a callable or None as its policy, got {describe(policy)}")


def run(
    program: Callable[..., Any], env: Env, policy: Policy | None, *arrays: Any, **options: Hashable
) -> Any:
    """`program(env, policy, *arrays, **options)`, compiled once for all values of the arrays in all three."""
    leaves, structure = jax.tree.flatten(policy)
    weights = [leaf if _is_traced(leaf) else None for leaf in leaves]
    rest = _Unchecked((structure, [None if _is_traced(leaf) else leaf for leaf in leaves]))
    raises = is_checked(env)

    def identify() -> Hashable | None:
        captured = fingerprint((rest.value, jax.tree.structure(env)))
        return None if captured is None else (program, *options.items(), captured)

    with _programs_lock:
        compiled = _programs.pop(identify(), None) or _compile(program, raises, options)
    result = compiled(rest, weights, env, *arrays)
    # Taken again, since tracing can change what a policy holds: a cache, or a count of its calls.
    if (identity := identify()) is not None:
        with _programs_lock:
            _programs[identity] = compiled
            while len(_programs) > _MAX_PROGRAMS:
                _programs.popitem(last=False)
    if raises:
        error, result = result
        checkify.check_error(error)
    return result


@dataclasses.dataclass(frozen=True)
class _Unchecked:
    """A static argument that `jit` takes as unchanged: its fingerprint has chosen the program already."""

    value: Any = dataclasses.field(compare=False)


def _compile(program: Callable[..., Any], raises: bool, options: dict[str, Hashable]) -> Callable[..., Any]:
    def traced(rest: _Unchecked, weights: list[Any], env: Env, *arrays: Any) -> Any:
        structure, others = rest.value
        leaves = [other if weight is None else weight for weight, other in zip(weights, others, strict=True)]
        call = functools.partial(program, env, jax.tree.unflatten(structure, leaves), *arrays, **options)
        return checkify.checkify(call)() if raises else call()

    traced.__name__ = program.__name__
    return jax.jit(traced, static_argnums=0)


def _is_traced(leaf: Any) -> bool:
    # Python ints and bools in a policy are mostly sizes and switches, which Python code must be able to read.
    if isinstance(leaf, (np.ndarray, np.generic)):
        return is_real(leaf.dtype)
    return isinstance(leaf, (jax.Array, float))


def _unpack(result: Any, parts: list[str]) -> tuple[Any, ...]:
    if len(parts) == 1:
        return (result,)
    if isinstance(result, tuple) and len(parts) == 3 and len(result) == 2 and isinstance(result[0], tuple):
        result = (*result[0], result[1])  # ((action, carry), extras), as has_aux has it in JAX
    if not isinstance(result, tuple) or len(result) != len(parts):
        raise TypeError(f"the policy must return ({', '.join(parts)}), got {describe(result)}")
    return result
