"""Push a point to the middle of a square.

Observation: `position` and `velocity`, each along x and y.
Actions: The pushes along x and y.
Reward: 1 in the target, and outside it a bell curve that is 0.1 one radius off; less up to a fifth for the
    action.
End: Only at the time limit.
Picture: From above. The target is gray.
Reference: dm_control's point_mass.
Differences: Only those of the family.
"""

from typing import Any

import jax.numpy as jnp
from jax import Array

from jaxenv.envs.dm_control._rewards import gaussian, small_control
from jaxenv.envs.dm_control._task import Task
from jaxenv.envs.mujoco import MujocoState


class PointMass(Task):
    """Earns up to 1 a step for being at the target with little effort."""

    xml_file = "dm_control:point_mass.xml"

    def reward(self, before: MujocoState, action: Array, after: MujocoState) -> Array:
        radius = float(self.model.geom("target").size[0])
        return gaussian(jnp.linalg.norm(after.qpos) - radius, radius) * small_control(action)

    def observe(self, state: MujocoState) -> Any:
        return {"position": state.qpos, "velocity": state.qvel}
