"""Calling a policy step after step inside one compiled program: what `rollout` and `evaluate` share."""

import dataclasses
import functools
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.experimental import checkify
from jax.tree_util import Partial

from jaxenv import random
from jaxenv._util import _axes, _sharding, _tracing, _trees
from jaxenv._util._messages import call_policy, describe
from jaxenv.core import _auditing, _choices
from jaxenv.core._auditing import STEP_FAULT
from jaxenv.core._masks import sample_legal
from jaxenv.core.env import Env
from jaxenv.core.timestep import TimeStep
from jaxenv.faults import Fault
from jaxenv.run import _compiling, _fingerprint
from jaxenv.spaces import Space
from jaxenv.spaces._base import is_real
from jaxenv.wrappers import AutoReset, Batch
from jaxenv.wrappers._batch import batch_of
from jaxenv.wrappers._checked import is_checked
from jaxenv.wrappers._per_lane import PerLaneBatch

Policy = Callable[..., Any]

_MAX_PROGRAMS = 32
_PLAIN_STREAMS = AutoReset, Batch, PerLaneBatch  # these leave observations as the audit saw them


class Loop(NamedTuple):
    """What is carried from one step to the next."""

    state: Any
    timestep: TimeStep
    carry: Any
    steps: Array  # uint32 (): steps taken so far
    # (2,): the next step's keys. Derived in the step that uses them, XLA would hash them again in every lane.
    keys: Array

    @property
    def fault(self) -> Array:
        """Each lane's, in the last step."""
        return self.timestep.info.get(STEP_FAULT, jnp.zeros_like(self.timestep.terminated, jnp.int8))


@dataclasses.dataclass(frozen=True)
class Actor:
    """A policy in an environment, with one key for the whole run."""

    env: Env
    act: Callable[..., Any] | None  # from `_as_act`; None for random actions
    key: Array
    initial_carry: Any

    def start(self, state: Any = None, carry: Any = None, tasks: Any = None) -> Loop:
        key = random.fold_in(self.key, 0)
        if tasks is not None:
            state, timestep = self.env.reset_to(key, tasks)
        elif state is None:
            state, timestep = self.env.reset(key)
        else:
            state, timestep = self.env.reset_where(key, state, jnp.zeros(self.env.batch_shape, bool))
        steps = jnp.uint32(0)
        carry = self._like_lanes(self.initial_carry if carry is None else carry, timestep.done)
        return Loop(state, timestep, carry, steps, self._keys(steps))

    def step(self, loop: Loop) -> tuple[Loop, Any, Any]:
        """The loop one step on, the action taken, and the policy's extras."""
        policy_key, step_key = loop.keys
        action, (carry, extras), fault = self._act(self._for_this_device(policy_key), loop)
        state, timestep = self.env.step(step_key, _auditing.spoiled(loop.state, fault), action)
        if STEP_FAULT in timestep.info:  # a user's stream wrapper may have dropped it
            fault = _auditing.worst(fault, timestep.info[STEP_FAULT])
            timestep = timestep._replace(info=timestep.info | {STEP_FAULT: fault})
        carry = _trees.select(timestep.done, *self._like_lanes((self.initial_carry, carry), timestep.done))
        return Loop(state, timestep, carry, loop.steps + 1, self._keys(loop.steps + 1)), action, extras

    def _keys(self, steps: Array) -> Array:
        return jax.vmap(random.fold_in, (None, 0))(self.key, 2 * steps + np.array([1, 2], np.uint32))

    def _for_this_device(self, policy_key: Array) -> Array:
        axis_name = getattr(batch_of(self.env), "axis_name", None)
        if self.act is not None and (_axes.size(axis_name) or 1) > 1:
            # With one key, the policy would draw the same noise for the lanes of every device.
            return random.fold_in(policy_key, _axes.index(axis_name))
        return policy_key

    def _like_lanes(self, carry: Any, done: Array) -> Any:
        """`carry` typed as spread over devices as the lanes are, which it will be after a step."""
        return _axes.vary(_sharding.like(carry, done), done)

    def _act(self, key: Array, loop: Loop) -> tuple[Any, tuple[Any, Any], Any]:
        """The action, the next carry with the extras, and the faults that the environment cannot see."""
        env, obs, axes = self.env, loop.timestep.obs, len(self.env.batch_shape)
        if self.act is None:
            return random_action(env, key, obs), (None, None), _auditing.NONE
        act = functools.partial(self.act, env.action_space)
        action, rest, doubts = _choices.with_doubts(act, key, obs, loop.carry)
        alive = _auditing.living_in(loop.timestep)
        fault = _auditing.where(_auditing.anywhere(doubts, alive, axes), Fault.NAN_ACTION)
        if any(layer._is_stream and type(layer) not in _PLAIN_STREAMS for layer in env._layers()):
            seen = _auditing.of_observation(lambda: env.observation_space, obs, alive, axes)
            fault = _auditing.worst(fault, seen)
        return action, rest, fault


def random_action(env: Env, key: Array, obs: Any) -> Any:
    return sample_legal(env.action_space, key, obs)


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
    program: Callable[..., Any],
    env: Env,
    policy: Policy | None,
    carry: Any,
    key: Array,
    *arrays: Any,
    has_aux: bool,
    **options: Hashable,
) -> Any:
    """`program(actor, *arrays, **options)`, compiled once for all values of the arrays that it reads."""
    leaves, structure = jax.tree.flatten(env)
    act: Any = None if policy is None else _as_act(policy, has_aux)
    identity = program, is_checked(env), *options.items()
    if _tracing.is_staging():  # the program around this one is what gets compiled
        compiled, known = _compiled.__wrapped__(*identity), None
    else:
        is_transformed = not _trees.is_concrete(leaves, act, carry, key, arrays)
        if act is not None:
            act = _traced(act, env, key, carry, is_transformed)
        known = _fingerprint.of_env(env, is_transformed or not _trees.is_concrete(act))
        compiled = _compiled(*identity, known=(known, act and act.args[0].program.key))
    return compiled(_tracing.Keyed(None, structure), leaves, act, key, carry, *arrays)


@functools.lru_cache(_MAX_PROGRAMS)
def _compiled(program: Callable[..., Any], raises: bool, *options: Any, known: Hashable = None) -> Any:
    """A `jit` for the environments and policies that are `known` to compute the same."""

    def traced(structure: _tracing.Keyed, leaves: Any, act: Any, key: Array, carry: Any, *arrays: Any) -> Any:
        actor = Actor(structure.value.unflatten(leaves), act, key, carry)
        return program(actor, *arrays, **dict(options))

    traced.__name__ = program.__name__
    return _compiling.jit(traced, raises, static_argnums=0)


def _as_act(policy: Policy, has_aux: bool) -> Partial:
    """`act(space, key, obs, carry) -> (action, (carry, extras))`, whose leaves are the policy's weights."""
    leaves, structure = jax.tree.flatten(policy)

    def act(weights: list[Any], space: Space, key: Array, obs: Any, carry: Any) -> tuple[Any, Any]:
        given = [leaf if weight is None else weight for weight, leaf in zip(weights, leaves, strict=True)]
        return _act(jax.tree.unflatten(structure, given), has_aux, space, key, obs, carry)

    return Partial(act, [leaf if _is_traced(leaf) else None for leaf in leaves])


def _traced(act: Partial, env: Env, key: Array, carry: Any, is_transformed: bool) -> Partial:
    """`act` as it is now, with the arrays that it closes over among its leaves."""
    # Only a built-in environment's types can be remembered.
    types = jax.jit(_inputs if _tracing.is_sealed(env) else lambda *given: _inputs(*given))
    inputs, space = types.eval_shape(env, key, carry), env.action_space
    traced = _tracing.Traced.of(
        lambda act, *inputs: act(space, *inputs), act, *inputs, may_differentiate=is_transformed
    )
    return Partial(_replay, traced, act.args)


def _replay(traced: _tracing.Traced, weights: Any, _: Space, *inputs: Any) -> Any:
    return traced(weights, *inputs)


def _inputs(env: Env, key: Array, carry: Any) -> tuple[Array, Any, Any]:
    """The arguments of a policy."""
    loop = checkify.checkify(Actor(env, None, key, carry).start)()[1]
    return loop.keys[0], loop.timestep.obs, loop.carry


def _act(policy: Policy, has_aux: bool, space: Space, key: Array, obs: Any, carry: Any) -> tuple[Any, Any]:
    parts = ["action", *["carry"] * (carry is not None), *["extras"] * has_aux]
    memory = {} if carry is None else {"carry": carry}
    result = call_policy(policy, "the", key=key, obs=obs, **memory)
    returned = dict(zip(parts, _unpack(result, parts), strict=True))
    try:
        action = space._conform(returned["action"], "the policy's action")
    except (TypeError, ValueError) as error:
        hint = "A policy acts on the whole batch; to return more than actions, pass carry or has_aux."
        raise type(error)(f"{error}. {hint}") from None
    next_carry = _trees.strengthen(returned.get("carry"), "carry")
    if fault := _trees.difference(next_carry, carry, "carry"):
        raise TypeError(f"the policy must return a carry like the one it is given, but {fault}")
    return action, (next_carry, _trees.strengthen(returned.get("extras"), "extras"))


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
