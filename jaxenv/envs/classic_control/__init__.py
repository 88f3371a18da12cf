"""Gymnasium's classic control tasks.

Arithmetic is float32. An out-of-range discrete action is a [fault](../guide/faults.md). Start ranges are
parameters, not options of `reset`. Pictures have Gymnasium's directions, but a look and size of their own,
and show no action. The view zooms out when a long pole or link would leave it.
"""

IDS = {
    "Acrobot-v1": "acrobot:Acrobot",
    "CartPole-v1": "cartpole:CartPole",
    "MountainCar-v0": "mountain_car:MountainCar",
    "MountainCarContinuous-v0": "mountain_car_continuous:MountainCarContinuous",
    "Pendulum-v1": "pendulum:Pendulum",
}
TRAITS = {"typical": ["CartPole-v1"]}
GPU_BUDGET = {"step": (12, 0), "render": (8, 0), "update": (220, 0)}
