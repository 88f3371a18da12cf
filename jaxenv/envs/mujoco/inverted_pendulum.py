"""Balance a pole on a cart, with a force of any strength.

Observation: The cart's position and the pole's angle, then their velocities.
Actions: The push on the cart.
Reward: 1 for each step that does not end the episode.
End: The pole leans more than 0.2 radians.
Picture: From the side. The cart is red.
Reference: Gymnasium's InvertedPendulum-v5.
Differences: Only those of the family. `info["reward_survive"]` is a float.
"""

from typing import ClassVar

import jax.numpy as jnp
from jax import Array

from jaxenv.envs.mujoco._tasks import Task
from jaxenv.physics.mjx._physics import MujocoState


class InvertedPendulum(Task):
    """Earns 1 a step while the pole stays within 0.2 radians of upright."""

    xml_file = "inverted_pendulum.xml"
    frame_skip = 2

    _needs: ClassVar[dict[str, int]] = {"nq": 2}

    def reward(self, before: MujocoState, action: Array, after: MujocoState) -> dict[str, Array]:
        return {"reward_survive": jnp.float32(~self.terminated(after))}

    def terminated(self, state: MujocoState) -> Array:
        return jnp.abs(state.qpos[1]) > 0.2
