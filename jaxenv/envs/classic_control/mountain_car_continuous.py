"""Rock a weak car out of a valley with a throttle, using little of it.

Observation: Position and velocity.
Actions: The throttle. As in Gymnasium, one out of range drives like the nearest valid one, but is charged in
    full.
Reward: 100 at the goal, less a tenth of the squared throttle on every step.
End: The car is at `goal_position` or beyond, with at least `goal_velocity`.
Picture: The flag is at `goal_position`.
Reference: Gymnasium's MountainCarContinuous-v0.
Differences: None.
"""

from dataclasses import KW_ONLY

import jax.numpy as jnp
from jax import Array

from jaxenv import Outcome, param, spaces
from jaxenv.envs.classic_control._valley import MountainCarState, Valley
from jaxenv.validate import require_ascending

__all__ = ["MountainCarContinuous", "MountainCarState"]


class MountainCarContinuous(Valley):
    """The goal earns 100; a step costs a tenth of the squared action. Observes position and velocity."""

    _: KW_ONLY
    goal_position: float = param(0.45)  # of the flag
    power: float = param(0.0015, at_least=0)  # the change of velocity in a step at a throttle of 1
    min_action: float = param(-1.0)  # the lowest throttle
    max_action: float = param(1.0)  # the highest throttle

    max_episode_steps = 999
    clips_actions = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require_ascending(self, "min_action", "max_action")

    @property
    def action_space(self) -> spaces.Box:
        return spaces.Box(self.min_action, self.max_action, (1,))

    def transition(
        self, key: Array, state: MountainCarState, action: Array
    ) -> tuple[MountainCarState, Outcome]:
        state = self._drive(state, self.action_space._clip(action)[0] * self.power)
        arrived = self._at_goal(state)
        return state, Outcome(jnp.where(arrived, 100, 0) - 0.1 * action[0] ** 2, arrived)
