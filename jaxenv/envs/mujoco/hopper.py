"""Hop forwards on one leg without falling.

Observation: The torso's height and angle, and the angles of hip, knee and ankle. Then the velocities along x
    and of those five, clipped to ±10.
Actions: The torques at the hip, knee and ankle.
Reward: The velocity along x, less the squared action, each with its weight; and `healthy_reward` if healthy.
End: The torso's height or angle leaves its healthy range, or an angle or velocity `healthy_state_range`.
Picture: From the side, following the hopper. The torso is red.
Reference: Gymnasium's Hopper-v5.
Differences: Only those of the family.
"""

import math
from dataclasses import KW_ONLY

import jax.numpy as jnp
from jax import Array

from jaxenv.envs.mujoco._tasks import Range, Upright, inside
from jaxenv.physics.mjx._physics import MujocoState


class Hopper(Upright):
    """Earns its velocity along x and 1 a step, less a small cost for its torques, until it falls."""

    xml_file = "hopper.xml"
    healthy_z_range = (0.7, math.inf)
    healthy_angle_range = (-0.2, 0.2)

    _: KW_ONLY
    healthy_state_range: Range = (-100.0, 100.0)  # the healthy values of every angle and velocity

    def _is_healthy(self, state: MujocoState) -> Array:
        others = jnp.concatenate([state.qpos[2:], state.qvel])
        return super()._is_healthy(state) & inside(others, self.healthy_state_range)
