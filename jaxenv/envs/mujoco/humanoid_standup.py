"""Get up from lying on the back, in three dimensions.

Observation: As Humanoid's.
Actions: As Humanoid's.
Reward: The torso's height divided by MuJoCo's time step of 0.003 s, less the squared action and the squared
    contact forces, each with its weight; and 1. The contacts' cost is kept in `impact_cost_range`.
End: Only at the time limit.
Picture: From above and to the side, following the figure. The torso and head are red.
Reference: Gymnasium's HumanoidStandup-v5, with MuJoCo's Newton solver.
Differences: As Humanoid's. `uph_cost_weight` weighs the height, as Gymnasium's manual says, though its code
    ignores that keyword. `info` also has the reward's 1, as `reward_survive`.
"""

import math
from dataclasses import KW_ONLY

import jax.numpy as jnp
from jax import Array

from jaxenv import param
from jaxenv.envs.mujoco._tasks import Figure, Range, contact_cost
from jaxenv.physics.mjx._physics import MujocoState


class HumanoidStandup(Figure):
    """Earns the height of its torso and 1 a step, less costs for its torques and contacts."""

    xml_file = "humanoidstandup.xml"

    _: KW_ONLY
    uph_cost_weight: float = param(1.0)  # the weight of the reward for height
    impact_cost_weight: float = param(5e-7)  # the cost of the squared contact forces
    impact_cost_range: Range = (-math.inf, 10.0)  # what that cost is clipped to

    def reward(self, before: MujocoState, action: Array, after: MujocoState) -> dict[str, Array]:
        return {
            "reward_linup": self.uph_cost_weight * after.qpos[2] / float(self.model.opt.timestep),
            "reward_quadctrl": -self.ctrl_cost_weight * jnp.sum(action**2),
            "reward_impact": -contact_cost(after, self.impact_cost_weight, self.impact_cost_range),
            "reward_survive": jnp.float32(1),
        }

    def info(self, state: MujocoState) -> dict[str, Array]:
        return super().info(state) | {"z_distance_from_origin": state.qpos[2] - float(self.model.qpos0[2])}
