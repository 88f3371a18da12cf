"""Run forwards on two legs, in the plane.

Observation: `position`: the torso's height and angle, and the six joints' angles. `velocity`: along x, and of
    those eight.
Actions: The torques at the back thigh, shin and foot, then at the front ones.
Reward: The centre of mass's velocity along x, as a share of `move_speed`, clipped to between 0 and 1.
End: Only at the time limit.
Picture: From the side, following the cheetah. The torso is red.
Reference: dm_control's cheetah.
Differences: Only those of the family.
"""

from dataclasses import KW_ONLY
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import param
from jaxenv.envs.dm_control._rewards import progress
from jaxenv.envs.dm_control._task import Task
from jaxenv.envs.mujoco import MujocoState

_SETTLING_STEPS = 200


class Cheetah(Task):
    """Earns its velocity along x, up to 1 a step. It starts where it has settled after a drop."""

    xml_file = "dm_control:cheetah.xml"

    _: KW_ONLY
    move_speed: float = param(10.0, above=0)  # the m/s that earn the whole reward

    derived = ("subtree_linvel",)
    sparse_reset = "rare"

    def initial(self, key: Array) -> MujocoState:
        model = self.model
        qpos = jnp.where(model.jnt_limited.astype(bool), self._random_pose(key), np.float32(model.qpos0))
        # The original takes its first step with the forces of the model's own pose, which is in free fall.
        scale = 1 if self.gravity_scale is None else self.gravity_scale
        gravity = jnp.asarray(model.opt.gravity, jnp.float32) * scale
        timestep = float(model.opt.timestep)
        qvel = jnp.zeros(model.nv, jnp.float32).at[model.joint("rootz").id].set(gravity[2] * timestep)
        falling = self.state_at(qpos + qvel * timestep, qvel)
        return self.advance(falling, jnp.zeros(model.nu, jnp.float32), _SETTLING_STEPS - 1)[0]

    def reward(self, before: MujocoState, action: Array, after: MujocoState) -> Array:
        return progress(self._of_body(after, "subtree_linvel", "torso")[0], self.move_speed)

    def observe(self, state: MujocoState) -> Any:
        return {"position": state.qpos[1:], "velocity": state.qvel}
