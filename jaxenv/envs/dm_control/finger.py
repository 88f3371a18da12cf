"""Spin a hinged body with a finger of two joints, or turn its tip to a target.

Observation: `position`: the finger's two angles, and the x and z of the spinner's tip from its hinge.
    `velocity`: the three joints'. `touch`: log(1 + force) on the two sides of the fingertip. To turn, also
    `target_position`, from the hinge, and `dist_to_target`, from the tip to the target's edge.
Actions: The torques at the finger's two joints.
Reward: 1 while the spinner turns clockwise at 15 radians a second or more; or, to turn, while its tip is in
    the target. Otherwise 0.
End: Only at the time limit.
Picture: From the side. The spinner is yellow; its tip and the target are green.
Reference: dm_control's finger.
Differences: Only those of the family. The target is `state.derived["target"]`.
"""

from dataclasses import KW_ONLY
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxenv import fastmath, param, random, static
from jaxenv.envs.dm_control._task import Task, with_target
from jaxenv.envs.mujoco import MujocoState

_SPIN_VELOCITY = 15.0


class Finger(Task):
    """Earns 1 a step while the spinner spins fast, or while it points at a target drawn for each episode."""

    xml_file = "dm_control:finger.xml"
    frame_skip = 2
    ls_iterations = 8

    _: KW_ONLY
    goal: str = static("spin", choices=("spin", "turn"))  # to spin, the hinge has less damping
    target_radius: float = param(0.07, above=0)  # to turn: how near the target's centre the tip must be

    derived = ("site_xpos", "touch")
    sparse_reset = "rare"

    def edit(self, spec: Any) -> None:
        # Nothing can reach these, and MJX would get their contacts wrong.
        for name in ("ground", "proximal", "proximal_decoration", "spinner_decoration"):
            spec.geom(name).contype = spec.geom(name).conaffinity = 0
        if self.goal == "spin":
            spec.joint("hinge").damping[0] = 0.03

    def initial(self, key: Array) -> MujocoState:
        pose_key, target_key = random.split(key)
        sine, cosine = fastmath.sincos(random.uniform(target_key, minval=-np.pi, maxval=np.pi))
        target = float(self.model.geom("cap1").size.sum()) * jnp.stack([sine, cosine])
        return self.state_at(self._free_of_contact(pose_key, self._random_pose), np.zeros(3), target)

    def state_at(self, qpos: ArrayLike, qvel: ArrayLike, target: Any = (0, 0.13)) -> MujocoState:
        """`target` is its x and z from the hinge."""
        state = super().state_at(qpos, qvel)
        return with_target(state, target) if self.goal == "turn" else state

    def reward(self, before: MujocoState, action: Array, after: MujocoState) -> Array:
        return after.qvel[2] <= -_SPIN_VELOCITY if self.goal == "spin" else self._gap(after) <= 0

    def observe(self, state: MujocoState) -> Any:
        obs = {
            "position": jnp.concatenate([state.qpos[:2], self._tip(state)]),
            "velocity": state.qvel,
            "touch": jnp.log1p(state.derived["touch"]),
        }
        if self.goal == "turn":
            obs |= {"target_position": state.derived["target"], "dist_to_target": self._gap(state)}
        return obs

    def marks(self, state: MujocoState) -> list[Any]:
        if self.goal == "spin":
            return []
        (x, z), tip = state.derived["target"], self._site(state, "tip")
        target = self._hinge + jnp.stack([x, 0, z])
        return [(target, target, self.target_radius), (tip, tip, 0.02)]

    def _tip(self, state: MujocoState) -> Array:
        return (self._site(state, "tip") - self._hinge)[::2]

    def _gap(self, state: MujocoState) -> Array:
        return jnp.linalg.norm(state.derived["target"] - self._tip(state)) - self.target_radius

    @property
    def _hinge(self) -> Any:
        return np.float32(self.model.body("spinner").pos)
