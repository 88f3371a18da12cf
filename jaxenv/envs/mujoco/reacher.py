"""Bring the tip of a two-jointed arm to a target.

Observation: The cosines, then the sines, of the two joints' angles; the target's x and y; the joints'
    velocities; and the x and y from the target to the fingertip.
Actions: The torques at the shoulder and the elbow.
Reward: Minus the distance from fingertip to target, minus the squared action, each with its weight.
End: Only at the time limit.
Picture: From above. The target is yellow.
Reference: Gymnasium's Reacher-v5.
Differences: `reset_noise_scale`, the spread of the joints' first angles, is fixed at 0.1 in Gymnasium.
"""

from dataclasses import KW_ONLY
from typing import ClassVar

import jax.numpy as jnp
from jax import Array

from jaxenv import param, random
from jaxenv.envs.mujoco._tasks import Task
from jaxenv.physics.mjx._physics import MujocoState


class Reacher(Task):
    """Each step costs the distance to a target, which is drawn anew for each episode, and the effort."""

    xml_file = "reacher.xml"
    frame_skip = 2
    reset_noise_scale = 0.1

    _: KW_ONLY
    reward_dist_weight: float = param(1.0)  # the cost of each metre to the target
    reward_control_weight: float = param(1.0)  # the cost of the squared action

    derived = ("xpos",)
    max_episode_steps = 50
    _needs: ClassVar[dict[str, int]] = {"nv": 4}

    def __post_init__(self) -> None:
        for name in ("fingertip", "target"):
            self._body(name)

    def initial(self, key: Array) -> MujocoState:
        angles = self.model.nq - 2
        noise = random.uniform(key, (self.model.nq + self.model.nv - 2,), minval=-1)
        # Uniform over a disc.
        radius, bearing = 0.2 * jnp.sqrt(jnp.abs(noise[angles])), jnp.pi * noise[angles + 1]
        target = radius * jnp.stack([jnp.cos(bearing), jnp.sin(bearing)])
        spread = self.reset_noise_scale  # type: ignore[operator]  # mypy misreads a field's new default
        qpos, qvel, _ = self._start
        arm = qpos[:angles] + spread * noise[:angles]
        return self.state_at(
            jnp.concatenate([arm, target]), qvel + jnp.pad(0.005 * noise[angles + 2 :], (0, 2))
        )

    def reward(self, before: MujocoState, action: Array, after: MujocoState) -> dict[str, Array]:
        return {
            "reward_dist": -self.reward_dist_weight * jnp.linalg.norm(self._miss(after)),
            "reward_ctrl": -self.reward_control_weight * jnp.sum(action**2),
        }

    def observe(self, state: MujocoState) -> Array:
        angles, target = state.qpos[:2], state.qpos[2:]
        return jnp.concatenate(
            [jnp.cos(angles), jnp.sin(angles), target, state.qvel[:2], self._miss(state)[:2]]
        )

    def _miss(self, state: MujocoState) -> Array:
        places = state.derived["xpos"]
        return places[self._body("fingertip")] - places[self._body("target")]
