"""Gymnasium's MuJoCo tasks. They need `pip install "jaxenv[mujoco]"`.

The models are read from the installed Gymnasium. Arithmetic is float32. An action is clipped before its cost
is counted, where Gymnasium counts the cost of the action as given. A simulation that blows up is truncated,
with `info["diverged"]`, where MuJoCo warns and goes on from the model's first pose. There are no keywords for
cameras or windows. [MuJoCo tasks](../families/mujoco.md) gives the tolerances, and tells how to use your
own model.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jaxenv.envs.mujoco._base import MujocoEnv
    from jaxenv.physics.mjx._physics import MujocoState

__all__ = ["MujocoEnv", "MujocoState"]

IDS = {
    "InvertedPendulum-v5": "inverted_pendulum:InvertedPendulum",
    "InvertedDoublePendulum-v5": "inverted_double_pendulum:InvertedDoublePendulum",
    "Reacher-v5": "reacher:Reacher",
    "Swimmer-v5": "swimmer:Swimmer",
    "Hopper-v5": "hopper:Hopper",
    "Walker2d-v5": "walker2d:Walker2d",
    "HalfCheetah-v5": "half_cheetah:HalfCheetah",
    "Ant-v5": "ant:Ant",
    "Humanoid-v5": "humanoid:Humanoid",
    "HumanoidStandup-v5": "humanoid_standup:HumanoidStandup",
}
TRAITS = {"slow_to_compile": list(IDS), "only_traced": list(IDS)}
GPU_BUDGET = {"step": (3100, 24), "render": (78, 0), "update": (6500, 48)}
GPU_BUDGET_OF = {"InvertedPendulum-v5": {"step": (160, 10), "update": (500, 19)}}


def __getattr__(name: str) -> Any:
    # `import jaxenv` reads the ids, and must not load the physics for them.
    if name in __all__:
        return getattr(importlib.import_module("jaxenv.envs.mujoco._base"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
