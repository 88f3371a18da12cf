"""A new episode in the same step as the end of the last."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxenv import _axes, _trees
from jaxenv._threefry import as_key, reset_key
from jaxenv.env import _STEP
from jaxenv.timestep import TimeStep
from jaxenv.wrappers._base import ORDER, StreamWrapper


class AutoReset(StreamWrapper):
    """On a step that ends an episode, `obs` and the state are the next episode's; all else is the old one's.

    It has no state of its own: states are those of the wrapped environment.
    """

    def __post_init__(self) -> None:
        if self.env._is_stream:
            raise TypeError(f"AutoReset cannot go around {type(self.env).__name__}. {ORDER}")

    def step(self, key: Array, state: Any, action: Any) -> tuple[Any, TimeStep]:
        key = as_key(key, _STEP)
        state, timestep = self.env.step(key, state, action)
        # Selecting the state and observing once is cheaper than selecting between two observations.
        state = self.env._restart_where(reset_key(key), state, timestep.done)
        obs = _axes.vary(_trees.strengthen(self.env.observe(state), "obs"), state)

        def successor(before_reset: Array, after: Array) -> Array:
            # Two computations of the same floats may round differently, so they share one where they can.
            is_float = jnp.issubdtype(after.dtype, jnp.floating)
            return jnp.where(timestep.done, before_reset, after) if is_float else before_reset

        return state, timestep._replace(obs=obs, final_obs=jax.tree.map(successor, timestep.final_obs, obs))

    @property
    def _resets_itself(self) -> bool:
        return True
