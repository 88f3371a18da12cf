"""Walk forwards on two legs without falling.

Observation: The torso's height and angle, and the angles of hip, knee and ankle in the right leg and the
    left. Then the velocities along x and of those eight, clipped to ±10.
Actions: The torques at the six joints, in the same order.
Reward: The velocity along x, less the squared action, each with its weight; and `healthy_reward` if healthy.
End: The torso's height or angle leaves its healthy range.
Picture: From the side, following the walker. The torso is red.
Reference: Gymnasium's Walker2d-v5.
Differences: Only those of the family.
"""

from jaxenv.envs.mujoco._tasks import Upright


class Walker2d(Upright):
    """Earns its velocity along x and 1 a step, less a small cost for its torques, until it falls."""

    xml_file = "walker2d_v5.xml"
