"""A new episode in the same step as the end of the last."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxenv._util import _axes, _trees
from jaxenv.core._auditing import STEP_FAULT
from jaxenv.core.env import _STEP
from jaxenv.core.timestep import TimeStep
from jaxenv.ops._threefry import as_key, reset_key
from jaxenv.wrappers._base import ORDER, StreamWrapper
from jaxenv.wrappers._keys import salt


class AutoReset(StreamWrapper):
    """On a step that ends an episode, `obs` and the state are the next episode's; all else is the old one's.

    It has no state of its own: states are those of the wrapped environment. It adds the step's
    `jaxenv.faults.Fault` to `info`, as `step_fault`.
    """

    _resets_itself = True

    def __post_init__(self) -> None:
        if self.env._is_stream:
            raise TypeError(f"AutoReset cannot go around {type(self.env).__name__}. {ORDER}")

    def reset(self, key: Array) -> tuple[Any, TimeStep]:
        return _faultless(*self.env.reset(key))

    def reset_where(self, key: Array, state: Any, mask: Any) -> tuple[Any, TimeStep]:
        return _faultless(*self.env.reset_where(key, state, mask))

    def reset_to(self, key: Array, state: Any, **_: Any) -> tuple[Any, TimeStep]:
        return _faultless(*self.env.reset_to(key, state))

    def step(self, key: Array, state: Any, action: Any) -> tuple[Any, TimeStep]:
        key = as_key(key, _STEP)
        state, timestep, fault = self.env._step(key, state, action)
        # Selecting the state and observing once is cheaper than selecting between two observations.
        state = self.env._restart_where(reset_key(key, salt(self)), state, timestep.done)
        obs = _axes.vary(_trees.strengthen(self.env.observe(state), "obs"), state)
        final_obs = final_observation(timestep.done, timestep.final_obs, obs)
        return state, timestep._replace(
            obs=obs, final_obs=final_obs, info=timestep.info | {STEP_FAULT: fault}
        )

    def _wrapped_state(self, state: Any) -> Any:
        return state

    def _check_state(self, state: Any, usage: str) -> None:
        self.env._check_state(state, usage)


def final_observation(done: Array, before_reset: Any, after: Any) -> Any:
    """Two computations of the same floats may round differently, so they share one where they can."""

    def pick(before_reset: Array, after: Array) -> Array:
        is_float = jnp.issubdtype(jnp.result_type(after), jnp.floating)
        return jnp.where(done, before_reset, after) if is_float else before_reset

    return jax.tree.map(pick, before_reset, after)


def _faultless(state: Any, timestep: TimeStep) -> tuple[Any, TimeStep]:
    none = _axes.vary(jnp.int8(0), timestep.terminated)
    return state, timestep._replace(info=timestep.info | {STEP_FAULT: none})
