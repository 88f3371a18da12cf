"""Rock a weak car out of a valley.

Observation: Position and velocity.
Actions: Drive left 0, coast 1, drive right 2.
Reward: -1 a step.
End: The car is at `goal_position` or beyond, with at least `goal_velocity`.
Picture: The flag is at `goal_position`.
Reference: Gymnasium's MountainCar-v0.
Differences: None.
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
    force: float = param(0.001, at_least=0)  # the engine's change of velocity in a step

    max_episode_steps = 200
    action_space = spaces.Discrete(3)
    action_names = ("left", "coast", "right")

    def transition(
        self, key: Array, state: MountainCarState, action: Array
    ) -> tuple[MountainCarState, Outcome]:
        state = self._drive(state, jnp.float32(action - 1) * self.force)
        return state, Outcome(-1, self._at_goal(state))
