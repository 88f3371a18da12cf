"""Swing a pendulum up and hold it there, with a motor too weak to lift it at once.

Observation: `orientation`: the cosine and sine of the angle from upright. `velocity`: the hinge's.
Actions: The torque at the hinge.
Reward: 1 within 8 degrees of upright, and otherwise 0.
End: Only at the time limit.
Picture: From the side.
Reference: dm_control's pendulum.
Differences: Only those of the family.
"""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import fastmath
from jaxenv.envs.dm_control._task import Task
from jaxenv.envs.mujoco import MujocoState

_LEAST_COSINE = float(np.cos(np.deg2rad(8)))


class Pendulum(Task):
    """Earns 1 a step while the pole is upright."""

    xml_file = "dm_control:pendulum.xml"

    def reward(self, before: MujocoState, action: Array, after: MujocoState) -> Array:
        return fastmath.cos(after.qpos[0]) >= _LEAST_COSINE

    def observe(self, state: MujocoState) -> Any:
        sine, cosine = fastmath.sincos(state.qpos[0])
        return {"orientation": jnp.stack([cosine, sine]), "velocity": state.qvel}
