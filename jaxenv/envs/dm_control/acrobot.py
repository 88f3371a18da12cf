"""Swing a double pendulum up and hold it there, with a motor only at the elbow.

Observation: `orientations`: the sines, then the cosines, of the two arms' angles from upright. `velocity`:
    the two joints'.
Actions: The torque at the elbow.
Reward: 1 with the tip in the target. Outside it, 0 if `sparse`, or else a bell curve that is 0.1 a metre off.
End: Only at the time limit.
Picture: From the side. The target is green.
Reference: dm_control's acrobot.
Differences: Only those of the family.
"""

from dataclasses import KW_ONLY
from typing import Any

import jax.numpy as jnp
from jax import Array

from jaxenv import fastmath
from jaxenv.envs.dm_control._rewards import gaussian
from jaxenv.envs.dm_control._task import Task
from jaxenv.envs.mujoco import MujocoState


class Acrobot(Task):
    """Earns up to 1 a step for a tip near the target, which is straight above the shoulder."""

    xml_file = "dm_control:acrobot.xml"

    _: KW_ONLY
    sparse: bool = False  # whether only a tip in the target earns

    derived = ("site_xpos",)

    def reward(self, before: MujocoState, action: Array, after: MujocoState) -> Array:
        gap = jnp.linalg.norm(self._site(after, "target") - self._site(after, "tip")) - self._target_radius
        return jnp.where(self.sparse, gap <= 0, gaussian(gap, 1))

    def observe(self, state: MujocoState) -> Any:
        angles = jnp.stack([state.qpos[0], state.qpos[0] + state.qpos[1]])
        return {"orientations": jnp.concatenate(fastmath.sincos(angles)), "velocity": state.qvel}

    def marks(self, state: MujocoState) -> list[Any]:
        target = self._site(state, "target")
        return [(target, target, self._target_radius)]

    @property
    def _target_radius(self) -> float:
        return float(self.model.site("target").size[0])
