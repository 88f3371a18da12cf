"""Balance two poles, one on top of the other, on a cart.

Observation: The cart's position; the sines, then the cosines, of the two hinges' angles; the three
    velocities; and the force of the rail's end on the cart. The last four are clipped to ±10.
Actions: The push on the cart.
Reward: `healthy_reward` unless the step ends the episode, less 0.01 x² + (z - 2)² for the tip's place and
    0.001 and 0.005 times the squares of the hinges' velocities.
End: The tip sinks to a height of 1.
Picture: From the side. The cart is red.
Reference: Gymnasium's InvertedDoublePendulum-v5.
Differences: The rail's force is 0 in an episode's first observation. In Gymnasium it is too, unless
    `reset_noise_scale` is so large that the cart starts at the rail's end.
"""

from dataclasses import KW_ONLY
from typing import ClassVar

import jax.numpy as jnp
from jax import Array

from jaxenv import param
from jaxenv.envs.mujoco._tasks import Task, start_with_normal_velocities
from jaxenv.physics.mjx._physics import MujocoState


class InvertedDoublePendulum(Task):
    """Earns about 9.35 a step while the upper pole's tip stays high, central and still."""

    xml_file = "inverted_double_pendulum.xml"
    frame_skip = 5
    reset_noise_scale = 0.1

    _: KW_ONLY
    healthy_reward: float = param(10.0)  # the reward for a step that does not end the episode

    derived = ("site_xpos", "qfrc_constraint")
    _needs: ClassVar[dict[str, int]] = {"nv": 3, "nsite": 1}

    def initial(self, key: Array) -> MujocoState:
        return start_with_normal_velocities(self, key)

    def reward(self, before: MujocoState, action: Array, after: MujocoState) -> dict[str, Array]:
        x, _, z = after.derived["site_xpos"][0]
        return {
            "reward_survive": self.healthy_reward * ~self.terminated(after),
            "distance_penalty": -(0.01 * x**2 + (z - 2) ** 2),
            "velocity_penalty": -(1e-3 * after.qvel[1] ** 2 + 5e-3 * after.qvel[2] ** 2),
        }

    def terminated(self, state: MujocoState) -> Array:
        return state.derived["site_xpos"][0, 2] <= 1

    def observe(self, state: MujocoState) -> Array:
        cart, angles = state.qpos[:1], state.qpos[1:]
        clipped = jnp.clip(jnp.concatenate([state.qvel, state.derived["qfrc_constraint"][:1]]), -10, 10)
        return jnp.concatenate([cart, jnp.sin(angles), jnp.cos(angles), clipped])
