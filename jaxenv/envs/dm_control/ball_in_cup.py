"""Swing a ball on a string into the cup that it hangs from.

Observation: `position`: the x and z of the cup, then of the ball, each from where the model has it.
    `velocity`: the same four.
Actions: The pushes on the cup along x and z.
Reward: 1 with the ball in the cup, and otherwise 0.
End: Only at the time limit.
Picture: From the side, following the cup.
Reference: dm_control's ball_in_cup.
Differences: Only those of the family.
"""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import random
from jaxenv.envs.dm_control._task import Task
from jaxenv.envs.mujoco import MujocoState


class BallInCup(Task):
    """Earns 1 a step while the ball is in the cup."""

    xml_file = "dm_control:ball_in_cup.xml"
    frame_skip = 10
    ls_iterations = 8

    derived = ("site_xpos",)
    sparse_reset = "rare"

    def initial(self, key: Array) -> MujocoState:
        def draw(key: Array) -> Array:
            x, z = random.uniform(key, (2,))
            return jnp.stack([0, 0, 0.4 * x - 0.2, 0.2 + 0.3 * z])

        return self._motionless(self._free_of_contact(key, draw))

    def reward(self, before: MujocoState, action: Array, after: MujocoState) -> Array:
        room = np.float32(self.model.site("target").size - self.model.geom("ball").size[0])
        is_within = jnp.abs(self._site(after, "target") - self._site(after, "ball")) < room
        return is_within[0] & is_within[2]

    def observe(self, state: MujocoState) -> Any:
        return {"position": state.qpos, "velocity": state.qvel}

    def marks(self, state: MujocoState) -> list[Any]:
        return [(self._site(state, "cup"), self._site(state, "ball"), 0.003)]
