"""Balance a pole on a cart, or first swing it up from below.

Observation: `position`: the cart's, then the cosine and sine of the pole's angle from upright. `velocity`:
    the cart's and the pole's.
Actions: The push on the cart.
Reward: The product of four terms, for an upright pole, a cart near the middle, a slow pole and a small
    action. If `sparse`, 1 with the cart within 0.25 of the middle and the cosine at least 0.995, or else 0.
End: Only at the time limit.
Picture: From the side. The cart is red.
Reference: dm_control's cartpole.
Differences: Only those of the family.
"""

from dataclasses import KW_ONLY
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import fastmath, random
from jaxenv.envs.dm_control._rewards import gaussian, small_control
from jaxenv.envs.dm_control._task import Task
from jaxenv.envs.mujoco import MujocoState


class Cartpole(Task):
    """Earns up to 1 a step for a pole that stands still above the middle of the rail."""

    xml_file = "dm_control:cartpole.xml"

    _: KW_ONLY
    swing_up: bool = False  # whether the pole starts hanging down
    sparse: bool = False  # whether only a balanced pole earns

    def initial(self, key: Array) -> MujocoState:
        normal_key, uniform_key = random.split(key)
        noise = 0.01 * random.normal(normal_key, (4,))
        hanging = noise[:2] + np.array([0, np.pi], np.float32)
        standing = random.uniform(uniform_key, (2,), minval=-1) * np.array([0.1, 0.034], np.float32)
        return self.state_at(jnp.where(self.swing_up, hanging, standing), noise[2:])

    def reward(self, before: MujocoState, action: Array, after: MujocoState) -> Array:
        off_centre, cosine = jnp.abs(after.qpos[0]), fastmath.cos(after.qpos[1])
        upright = (1 + cosine) / 2
        centred = (1 + gaussian(off_centre, 2)) / 2
        slow = (1 + gaussian(jnp.abs(after.qvel[1]), 5)) / 2
        is_balanced = (off_centre <= 0.25) & (cosine >= 0.995)
        return jnp.where(self.sparse, is_balanced, upright * centred * slow * small_control(action))

    def observe(self, state: MujocoState) -> Any:
        sine, cosine = fastmath.sincos(state.qpos[1])
        return {"position": jnp.stack([state.qpos[0], cosine, sine]), "velocity": state.qvel}
