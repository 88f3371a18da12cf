"""Bring the tip of a two-jointed arm to a target.

Observation: `position` and `velocity`: the two joints'. `to_target`: the x and y from the tip to the target.
Actions: The torques at the shoulder and the wrist.
Reward: 1 while the tip touches the target, and otherwise 0.
End: Only at the time limit.
Picture: From above. The target is green.
Reference: dm_control's reacher.
Differences: Only those of the family. The target is `state.derived["target"]`.
"""

from dataclasses import KW_ONLY
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxenv import fastmath, param, random
from jaxenv.envs.dm_control._task import Task, with_target
from jaxenv.envs.mujoco import MujocoState


class Reacher(Task):
    """Earns 1 a step while it touches a target, which is drawn anew for each episode."""

    xml_file = "dm_control:reacher.xml"

    _: KW_ONLY
    target_radius: float = param(0.05, above=0)  # the size of the target

    derived = ("xpos",)

    def edit(self, spec: Any) -> None:
        spec.delete(spec.geom("target"))  # each lane has its own

    def initial(self, key: Array) -> MujocoState:
        pose_key, target_key = random.split(key)
        turns, share = random.uniform(target_key, (2,))
        target = (0.05 + 0.15 * share) * jnp.stack(fastmath.sincos(2 * np.pi * turns))
        return self.state_at(self._random_pose(pose_key), np.zeros(2), target)

    def state_at(self, qpos: ArrayLike, qvel: ArrayLike, target: Any = (0, 0.1)) -> MujocoState:
        """`target` is its x and y."""
        return with_target(super().state_at(qpos, qvel), target)

    def reward(self, before: MujocoState, action: Array, after: MujocoState) -> Array:
        reach = self.target_radius + float(self.model.geom("finger").size[0])
        return jnp.linalg.norm(self._to_target(after)) <= reach

    def observe(self, state: MujocoState) -> Any:
        return {"position": state.qpos, "to_target": self._to_target(state), "velocity": state.qvel}

    def marks(self, state: MujocoState) -> list[Any]:
        target = jnp.pad(state.derived["target"], (0, 1))
        return [(target, target, self.target_radius)]

    def _to_target(self, state: MujocoState) -> Array:
        return state.derived["target"] - self._of_body(state, "xpos", "finger")[:2]
