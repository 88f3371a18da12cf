"""The targets of PPO's critic and of PQN."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

import jaxenv


def lambda_returns(steps: jaxenv.Trajectory, next_values: Array, gamma: Any, trace_decay: Any) -> Array:
    """Returns that lean on `next_values`, those of `final_obs`, and never reach into the next episode."""

    def earlier(later: Array, step: Any) -> tuple[Array, Array]:
        reward, discount, done, next_value = step
        ahead = jnp.where(done, next_value, next_value + trace_decay * (later - next_value))
        return (jnp.float32(reward + gamma * discount * ahead),) * 2

    done = steps.done[..., None] if steps.reward.ndim > steps.done.ndim else steps.done  # an agent axis
    inputs = steps.reward, steps.discount, done, next_values
    return jax.lax.scan(earlier, next_values[-1], inputs, reverse=True)[1]
