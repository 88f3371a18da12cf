"""Get a humanoid of 21 joints up from a fall, and stand, walk or run in any direction.

Observation: `joint_angles`; `head_height`; `extremities`: the left hand and foot, then the right, in the
    torso's frame; `torso_vertical`: the world's z in that frame; `com_velocity`: the centre of mass's; and
    `velocity`: the torso's six and the joints'.
Actions: The torques at the joints.
Reward: The product of four terms, for a head 1.4 high, an upright torso, a small action, and either keeping
    still or a speed over the ground of `move_speed`.
End: Only at the time limit.
Picture: From above and the side, following the humanoid. The torso is red.
Reference: dm_control's humanoid.
Differences: Only those of the family.
"""

from dataclasses import KW_ONLY
from typing import Any

import jax.numpy as jnp
from jax import Array

from jaxenv import param
from jaxenv.envs.dm_control._rewards import gaussian, progress, small_control
from jaxenv.envs.dm_control._task import Task
from jaxenv.envs.mujoco import MujocoState

_STAND_HEIGHT = 1.4
_EXTREMITIES = ("left_hand", "left_foot", "right_hand", "right_foot")


class Humanoid(Task):
    """Earns up to 1 a step while it stands, for keeping still or for its speed."""

    xml_file = "dm_control:humanoid.xml"
    frame_skip = 5

    _: KW_ONLY
    move_speed: float = param(0.0, at_least=0)  # the m/s that earn the whole reward; 0 to stand

    derived = ("xpos", "xmat", "subtree_linvel")
    sparse_reset = "rare"

    def initial(self, key: Array) -> MujocoState:
        return self._motionless(self._free_of_contact(key, self._random_pose))

    def reward(self, before: MujocoState, action: Array, after: MujocoState) -> Array:
        standing = gaussian(_STAND_HEIGHT - self._of_body(after, "xpos", "head")[2], _STAND_HEIGHT / 4)
        upright = progress(1 + self._of_body(after, "xmat", "torso")[2, 2], 1.9)
        velocity = self._of_body(after, "subtree_linvel", "torso")[:2]
        still = gaussian(jnp.abs(velocity), 2).mean()
        moving = (1 + 5 * progress(jnp.linalg.norm(velocity), self.move_speed)) / 6
        return standing * upright * small_control(action) * jnp.where(self.move_speed > 0, moving, still)

    def observe(self, state: MujocoState) -> Any:
        torso, frame = self._of_body(state, "xpos", "torso"), self._of_body(state, "xmat", "torso")
        limbs = jnp.stack([self._of_body(state, "xpos", name) - torso for name in _EXTREMITIES])
        return {
            "joint_angles": state.qpos[7:],
            "head_height": self._of_body(state, "xpos", "head")[2],
            "extremities": jnp.matmul(limbs, frame, precision="highest").ravel(),
            "torso_vertical": frame[2],
            "com_velocity": self._of_body(state, "subtree_linvel", "torso"),
            "velocity": state.qvel,
        }
