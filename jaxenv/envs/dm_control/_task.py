"""What the suite's tasks share."""

from collections.abc import Callable
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import random
from jaxenv.envs.mujoco import MujocoEnv, MujocoState
from jaxenv.ops import in_any_lane

_FREE, _HINGE = 0, 3  # MuJoCo's mjtJoint


class Task(MujocoEnv):
    """By default, an episode starts at rest in a random pose."""

    # No parameters here, since each task has its own way to start.
    keyframe: ClassVar[None]  # type: ignore[misc]
    reset_noise_scale: ClassVar[float]  # type: ignore[misc]

    derives_at_end = True

    def initial(self, key: Array) -> MujocoState:
        return self._motionless(self._random_pose(key))

    def _motionless(self, qpos: Array) -> MujocoState:
        return self.state_at(qpos, np.zeros(self.model.nv))

    def _random_pose(self, key: Array) -> Array:
        """Each limited joint anywhere in its range, and each other hinge or free joint turned at random."""
        model = self.model
        low, high = model.qpos0.copy(), model.qpos0.copy()
        for joint, place in enumerate(model.jnt_qposadr):
            if model.jnt_limited[joint]:
                low[place], high[place] = model.jnt_range[joint]
            elif model.jnt_type[joint] == _HINGE:
                low[place], high[place] = -np.pi, np.pi
        # The original draws a quaternion's four numbers from 0 to 1, which favours some turns.
        quaternions = [slice(place + 3, place + 7) for place in model.jnt_qposadr[model.jnt_type == _FREE]]
        for part in quaternions:
            low[part], high[part] = 0, 1
        qpos = random.uniform(key, low.shape, minval=np.float32(low), maxval=np.float32(high))
        for part in quaternions:
            qpos = qpos.at[part].set(qpos[part] / jnp.linalg.norm(qpos[part]))
        return qpos

    def _free_of_contact(self, key: Array, draw: Callable[[Array], Array]) -> Array:
        """The first pose drawn in which nothing collides.

        As the original's finger, it gives up after 1,000, which only a changed model could need.
        """

        def again(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
            attempt, qpos, collides = carry
            qpos = jnp.where(collides, draw(random.fold_in(key, attempt)), qpos)
            return attempt + 1, qpos, self.collides(qpos)

        # Made from a draw, the carry varies over devices as the key does.
        qpos = draw(key)
        start = jnp.int32(0), qpos, ~jnp.isnan(qpos[0])
        return jax.lax.while_loop(lambda carry: in_any_lane(carry[2]) & (carry[0] < 1000), again, start)[1]

    def _of_body(self, state: MujocoState, field: str, name: str) -> Array:
        return state.derived[field][self.model.body(name).id]

    def _site(self, state: MujocoState, name: str) -> Array:
        return state.derived["site_xpos"][self.model.site(name).id]


def with_target(state: MujocoState, target: Any) -> MujocoState:
    target = jnp.asarray(target, jnp.float32)
    if target.shape != (2,):
        raise ValueError(f"target must have shape (2,), got {target.shape}. Use vmap for many.")
    return state._replace(derived=state.derived | {"target": target})
