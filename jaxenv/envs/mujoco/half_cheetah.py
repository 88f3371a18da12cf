"""Run forwards on a back leg and a front leg.

Observation: The torso's height and angle, and the angles of thigh, shin and foot in the back leg and the
    front. Then the velocities along x and of those eight.
Actions: The torques at the six joints, in the same order.
Reward: The velocity along x, less the squared action, each with its weight.
End: Only at the time limit.
Picture: From the side, following the cheetah. The torso is red.
Reference: Gymnasium's HalfCheetah-v5.
Differences: Only those of the family.
"""

from jax import Array

from jaxenv.envs.mujoco._tasks import Runner, start_with_normal_velocities
from jaxenv.physics.mjx._physics import MujocoState


class HalfCheetah(Runner):
    """Earns its velocity along x, less a cost for its torques."""

    xml_file = "half_cheetah.xml"
    frame_skip = 5
    reset_noise_scale = 0.1
    ctrl_cost_weight = 0.1

    def initial(self, key: Array) -> MujocoState:
        return start_with_normal_velocities(self, key)
