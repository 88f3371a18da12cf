"""Rock a weak car out of a valley by driving left (0), coasting (1) or driving right (2).

Follows Gymnasium's MountainCar-v0.
"""

from dataclasses import KW_ONLY

import jax.numpy as jnp
from jax import Array

from jaxenv import Outcome, param, spaces
from jaxenv.envs.classic_control._valley import MountainCarState, Valley

__all__ = ["MountainCar", "MountainCarState"]


class MountainCar(Valley):
    """Each step earns -1 until the car reaches the goal. Observes position and velocity."""

    _: KW_ONLY
    force: float = param(0.001, at_least=0)

    max_episode_steps = 200
    action_space = spaces.Discrete(3)

    def transition(
        self, key: Array, state: MountainCarState, action: Array
    ) -> tuple[MountainCarState, Outcome]:
        state = self._drive(state, jnp.float32(action - 1) * self.force)
        return state, Outcome(-1, self._at_goal(state))
