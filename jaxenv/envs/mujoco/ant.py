"""Walk along x on four legs, in three dimensions.

Observation: The torso's height and quaternion, and each leg's hip and ankle angles; the 14 velocities; then
    the torque and force of contacts on each of the 13 bodies, clipped to `contact_force_range`.
Actions: The torques at the hip and ankle of legs 4, 1, 2 and 3.
Reward: The velocity of `main_body` along x, less the squared action and the squared clipped contact forces,
    each with its weight; and `healthy_reward` if healthy.
End: The torso's height leaves `healthy_z_range`.
Picture: From above and to the side, following the ant. The torso is red.
Reference: Gymnasium's Ant-v5.
Differences: Only those of the family.
"""

from dataclasses import KW_ONLY

import jax.numpy as jnp
from jax import Array

from jaxenv import param, static
from jaxenv.envs.mujoco._tasks import Range, Survivor, start_with_normal_velocities
from jaxenv.physics.mjx._physics import MujocoState


class Ant(Survivor):
    """Earns its velocity along x and 1 a step, less costs for its torques and contacts, while healthy."""

    xml_file = "ant.xml"
    frame_skip = 5
    reset_noise_scale = 0.1
    ctrl_cost_weight = 0.5

    _: KW_ONLY
    contact_cost_weight: float = param(5e-4)  # the cost of the squared, clipped contact forces
    main_body: int | str = static(1)  # the number or name of the body whose velocity earns
    healthy_z_range: Range = (0.2, 1.0)  # the torso's healthy heights
    contact_force_range: Range = (-1.0, 1.0)  # what contact forces are clipped to
    include_cfrc_ext_in_observation: bool = static(True)  # whether it observes the contact forces

    derived = ("xpos", "cfrc_ext")
    _axes = "xy"

    def __post_init__(self) -> None:
        self._body(self.main_body)

    def initial(self, key: Array) -> MujocoState:
        return start_with_normal_velocities(self, key)

    def reward(self, before: MujocoState, action: Array, after: MujocoState) -> dict[str, Array]:
        cost = self.contact_cost_weight * jnp.sum(self._contact_forces(after) ** 2)
        return super().reward(before, action, after) | {"reward_contact": -cost}

    def observe(self, state: MujocoState) -> Array:
        if not self.include_cfrc_ext_in_observation:
            return super().observe(state)
        return jnp.concatenate([super().observe(state), self._contact_forces(state)[1:].ravel()])

    def _contact_forces(self, state: MujocoState) -> Array:
        return jnp.clip(state.derived["cfrc_ext"], *self.contact_force_range)

    def _is_healthy(self, state: MujocoState) -> Array:
        return (self.healthy_z_range[0] <= state.qpos[2]) & (state.qpos[2] <= self.healthy_z_range[1])

    def _place(self, state: MujocoState) -> Array:
        return state.derived["xpos"][self._body(self.main_body), :2]
