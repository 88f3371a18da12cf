"""The built-in environments. Their modules are imported on first use, by `make`."""

_BUILT_IN = {
    "Acrobot-v1": "jaxenv.envs.classic_control.acrobot:Acrobot",
    "CartPole-v1": "jaxenv.envs.classic_control.cartpole:CartPole",
    "MountainCar-v0": "jaxenv.envs.classic_control.mountain_car:MountainCar",
    "MountainCarContinuous-v0": "jaxenv.envs.classic_control.mountain_car_continuous:MountainCarContinuous",
    "Pendulum-v1": "jaxenv.envs.classic_control.pendulum:Pendulum",
    "FrozenLake-v1": "jaxenv.envs.toy_text.frozen_lake:FrozenLake",
    "FrozenLake8x8-v1": "jaxenv.envs.toy_text.frozen_lake:FrozenLake8x8",
}
