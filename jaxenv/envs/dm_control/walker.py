"""Get a figure with two legs up from a fall, and stand, walk or run, in the plane.

Observation: `orientations`: the cosine and sine of each of the seven bodies' angles. `height`: the torso's.
    `velocity`: along z and x, then of the torso's angle and the six joints.
Actions: The torques at the right hip, knee and ankle, then at the left ones.
Reward: Three quarters for a torso 1.2 high, and a quarter for an upright one. To move, five sixths of that
    depend on the centre of mass's velocity along x, as a share of `move_speed`.
End: Only at the time limit.
Picture: From the side, following the walker. The torso is red.
Reference: dm_control's walker.
Differences: Only those of the family.
"""

from dataclasses import KW_ONLY
from typing import Any

import jax.numpy as jnp
from jax import Array

from jaxenv import param
from jaxenv.envs.dm_control._rewards import gaussian, progress
from jaxenv.envs.dm_control._task import Task
from jaxenv.envs.mujoco import MujocoState

_STAND_HEIGHT = 1.2


class Walker(Task):
    """Earns up to 1 a step for standing tall, and for its velocity along x."""

    xml_file = "dm_control:walker.xml"
    frame_skip = 10

    _: KW_ONLY
    move_speed: float = param(0.0, at_least=0)  # the m/s that earn the whole reward; 0 to stand

    derived = ("xpos", "xmat", "subtree_linvel")
    sparse_reset = "cpu"

    def reward(self, before: MujocoState, action: Array, after: MujocoState) -> Array:
        standing = gaussian(_STAND_HEIGHT - self._of_body(after, "xpos", "torso")[2], _STAND_HEIGHT / 2)
        upright = (1 + self._of_body(after, "xmat", "torso")[2, 2]) / 2
        moving = (1 + 5 * progress(self._of_body(after, "subtree_linvel", "torso")[0], self.move_speed)) / 6
        return (3 * standing + upright) / 4 * jnp.where(self.move_speed > 0, moving, 1)

    def observe(self, state: MujocoState) -> Any:
        return {
            "orientations": state.derived["xmat"][1:, 0, ::2].ravel(),
            "height": self._of_body(state, "xpos", "torso")[2],
            "velocity": state.qvel,
        }
