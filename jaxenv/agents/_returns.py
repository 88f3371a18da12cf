"""The targets of PPO's critic and of PQN. Rewards and values may have an agent axis, and be dicts by team."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

import jaxenv
from jaxenv import ops

from ._network import aligned


def next_values(steps: jaxenv.Trajectory, values: Any, value_of: Callable[..., Any], params: Any) -> Any:
    """The value of each step's `final_obs`, its true successor. It means nothing where a step terminated.

    `values` are those of `steps.obs`, and `value_of(params, obs, memory)` is the network. Inside an episode
    the successor is the next step's `obs`, so a CPU runs the network only at time limits and the last step.
    """
    time = np.arange(len(steps.done), dtype=np.int32)[:, None]

    def everywhere(params: Any, successors: Any, *_: Any) -> Any:
        return jax.vmap(value_of, (None, 0, 0))(params, *successors)

    def where_unknown(params: Any, successors: Any, unknown: Array, known: Any) -> Any:
        def fill_one_in_each_lane(now: tuple[Array, Any]) -> tuple[Array, Any]:
            unknown, known = now
            first = unknown.argmax(0)
            found = value_of(params, *jax.tree.map(lambda x: jax.vmap(_at, (1, 0))(x, first), successors))
            fills = unknown & (time == first)
            known = jax.tree.map(lambda new, old: jnp.where(aligned(fills, old), new, old), found, known)
            return unknown & ~fills, known

        start = jaxenv.vary((unknown, known))
        return jax.lax.while_loop(lambda now: ops.in_any_lane(now[0].any()), fill_one_in_each_lane, start)[1]

    # An accelerator would wait for the host in each round of the loop, and `grad` cannot pass through it.
    either = jax.custom_jvp(
        lambda *xs: jax.lax.platform_dependent(*xs, cpu=where_unknown, default=everywhere)
    )
    either.defjvp(lambda inputs, tangents: jax.jvp(everywhere, inputs, tangents))

    unknown = (steps.truncated | (time == len(time) - 1)) & ~steps.terminated
    shifted = jax.tree.map(lambda x: jnp.roll(x, -1, 0), values)
    return either(params, (steps.final_obs, steps.extras["next_memory"]), unknown, shifted)


def lambda_returns(steps: jaxenv.Trajectory, next_values: Any, gamma: Any, trace_decay: Any) -> Any:
    """Returns that lean on `next_values`, those of `final_obs`, and never reach into the next episode."""

    def earlier(later: Array, step: Any) -> tuple[Array, Array]:
        reward, discount, done, next_value = step
        ahead = jnp.where(done, next_value, next_value + trace_decay * (later - next_value))
        return (jnp.float32(reward + gamma * discount * ahead),) * 2

    def of_team(reward: Array, discount: Array, next_values: Array) -> Array:
        inputs = reward, discount, aligned(steps.done, reward), next_values
        return jax.lax.scan(earlier, next_values[-1], inputs, reverse=True)[1]

    return jax.tree.map(of_team, steps.reward, steps.discount, next_values)


def _at(lane: Array, step: Array) -> Array:
    return jax.lax.dynamic_index_in_dim(lane, step, keepdims=False, allow_negative_indices=False)
