"""Walk along x on two legs, in three dimensions, without falling.

Observation: The torso's height and quaternion, and the 17 joints' angles; the 23 velocities; the inertia of
    each of the 13 bodies (10 numbers), and then their velocities (6), both about the centre of mass; the
    motors' torques on the 17 joints; then the torque and force of contacts on each body (6).
Actions: The torques at the abdomen (3), the right hip (3) and knee, the left hip and knee, the right shoulder
    (2) and elbow, and the left shoulder and elbow.
Reward: The velocity of the centre of mass along x, less the squared action and the squared contact forces,
    each with its weight; and `healthy_reward` if healthy. The contacts' cost is kept in `contact_cost_range`.
End: The torso's height leaves `healthy_z_range`.
Picture: From above and to the side, following the figure. The torso and head are red.
Reference: Gymnasium's Humanoid-v5, with MuJoCo's Newton solver.
Differences: Contacts and limits are solved to their optimum. The model's file asks for at most 50 iterations
    of PGS, which can stop short of it. It does not run on MJX. Otherwise only those of the family.
"""

import math
from dataclasses import KW_ONLY

import jax.numpy as jnp
from jax import Array

from jaxenv import param
from jaxenv.envs.mujoco._tasks import Figure, Range, contact_cost, inside
from jaxenv.physics.mjx._physics import MujocoState


class Humanoid(Figure):
    """Earns its velocity along x and 5 a step, less costs for its torques and contacts, while healthy."""

    xml_file = "humanoid.xml"

    _: KW_ONLY
    forward_reward_weight: float = param(1.25)  # the reward for each m/s along x
    contact_cost_weight: float = param(5e-7)  # the cost of the squared contact forces
    contact_cost_range: Range = (-math.inf, 10.0)  # what that cost is clipped to
    healthy_reward: float = param(5.0)  # the reward for a step that ends healthy
    terminate_when_unhealthy: bool = True  # whether any other step ends the episode
    healthy_z_range: Range = (1.0, 2.0)  # the torso's healthy heights

    derived = (*Figure.derived, "subtree_com")

    def reward(self, before: MujocoState, action: Array, after: MujocoState) -> dict[str, Array]:
        return {
            "reward_survive": self.healthy_reward * inside(after.qpos[2], self.healthy_z_range),
            "reward_forward": self.forward_reward_weight * self._facts(before, after)["x_velocity"],
            "reward_ctrl": -self.ctrl_cost_weight * jnp.sum(action**2),
            "reward_contact": -contact_cost(after, self.contact_cost_weight, self.contact_cost_range),
        }

    def terminated(self, state: MujocoState) -> Array:
        return ~inside(state.qpos[2], self.healthy_z_range) & self.terminate_when_unhealthy

    def info(self, state: MujocoState) -> dict[str, Array]:
        return super().info(state) | {"distance_from_origin": jnp.linalg.norm(state.qpos[:2])}

    def _facts(self, before: MujocoState, after: MujocoState) -> dict[str, Array]:
        x, y, _ = (after.derived["subtree_com"][0] - before.derived["subtree_com"][0]) / self.dt
        return {"x_velocity": x, "y_velocity": y}
