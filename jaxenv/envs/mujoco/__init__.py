"""Gymnasium's MuJoCo tasks on MJX. They need `pip install "jaxenv[mujoco]"`.

The models are read from the installed Gymnasium. Arithmetic is float32. An action is clipped before its cost
is counted, where Gymnasium counts the cost of the action as given. A simulation that blows up is truncated,
with `info["diverged"]`, where MuJoCo warns and goes on from the model's first pose. There are no keywords for
cameras or windows. [MuJoCo tasks](../families/mujoco.md) gives the tolerances, and tells how to use your
own model.
"""

from jaxenv.envs.mujoco._base import MujocoEnv
from jaxenv.physics.mjx._physics import MujocoState

__all__ = ["MujocoEnv", "MujocoState"]
