"""Swim along x through a thick fluid, with three links and two joints.

Observation: The front link's heading and the two joints' angles, then the velocities along x and y and of
    those three.
Actions: The torques at the two joints.
Reward: The velocity along x, less the squared action, each with its weight.
End: Only at the time limit.
Picture: From above, following the swimmer. The front link is red.
Reference: Gymnasium's Swimmer-v5.
Differences: Only those of the family.
"""

from jaxenv.envs.mujoco._tasks import Runner


class Swimmer(Runner):
    """Earns its velocity along x, less a small cost for its torques."""

    xml_file = "swimmer.xml"
    frame_skip = 4
    reset_noise_scale = 0.1
    ctrl_cost_weight = 1e-4

    _axes = "xy"
