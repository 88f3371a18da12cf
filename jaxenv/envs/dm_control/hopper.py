"""Get up and stand on one leg, or hop forwards on it.

Observation: `position`: the torso's height and angle, and the four joints' angles. `velocity`: along x, and
    of those six. `touch`: log(1 + force) at the toe and the heel.
Actions: The torques at the waist, hip, knee and ankle.
Reward: 0 unless the torso is 0.6 above the foot. Then, to stand, 1 less up to a fifth for the action; or to
    hop, the centre of mass's velocity along x as a share of `move_speed`, clipped to between 0 and 1.
End: Only at the time limit.
Picture: From the side, following the hopper. The torso is red.
Reference: dm_control's hopper.
Differences: Only those of the family.
"""

from dataclasses import KW_ONLY
from typing import Any

import jax.numpy as jnp
from jax import Array

from jaxenv import param
from jaxenv.envs.dm_control._rewards import progress, small_control
from jaxenv.envs.dm_control._task import Task
from jaxenv.envs.mujoco import MujocoState


class Hopper(Task):
    """Earns up to 1 a step while it stands, for a small effort or for its velocity along x."""

    xml_file = "dm_control:hopper.xml"
    frame_skip = 4

    _: KW_ONLY
    move_speed: float = param(0.0, at_least=0)  # the m/s that earn the whole reward; 0 to stand

    derived = ("xipos", "subtree_linvel", "touch")
    sparse_reset = "rare"

    def initial(self, key: Array) -> MujocoState:
        state = super().initial(key)
        # The foot may start in a contact, which the first observation feels.
        felt = self.advance(state, jnp.zeros(self.model.nu, jnp.float32), 1)[0].derived["touch"]
        return state._replace(derived=state.derived | {"touch": felt})

    def reward(self, before: MujocoState, action: Array, after: MujocoState) -> Array:
        height = self._of_body(after, "xipos", "torso")[2] - self._of_body(after, "xipos", "foot")[2]
        hopping = progress(self._of_body(after, "subtree_linvel", "torso")[0], self.move_speed)
        return (height >= 0.6) * jnp.where(self.move_speed > 0, hopping, small_control(action))

    def observe(self, state: MujocoState) -> Any:
        return {
            "position": state.qpos[1:],
            "velocity": state.qvel,
            "touch": jnp.log1p(state.derived["touch"]),
        }
