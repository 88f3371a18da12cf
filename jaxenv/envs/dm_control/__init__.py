"""The DeepMind Control Suite (Tassa et al., 2018). It needs `pip install "jaxenv[dm-control]"`.

The models are read from the installed dm-control. An observation is a dict with the original's keys. Each
action lies from -1 to 1, each reward from 0 to 1, and an episode is truncated after 1,000 steps. Arithmetic
is float32. A simulation that blows up is truncated, with `info["diverged"]`, where the original raises.
[DM Control](../families/dm-control.md) gives the tolerances, and how to install on Python 3.13.
"""

from typing import Any

_TASKS: dict[str, tuple[str, dict[str, Any]]] = {
    "acrobot-swingup": ("acrobot:Acrobot", {}),
    "acrobot-swingup_sparse": ("acrobot:Acrobot", {"sparse": True}),
    "ball_in_cup-catch": ("ball_in_cup:BallInCup", {}),
    "cartpole-balance": ("cartpole:Cartpole", {}),
    "cartpole-balance_sparse": ("cartpole:Cartpole", {"sparse": True}),
    "cartpole-swingup": ("cartpole:Cartpole", {"swing_up": True}),
    "cartpole-swingup_sparse": ("cartpole:Cartpole", {"swing_up": True, "sparse": True}),
    "cheetah-run": ("cheetah:Cheetah", {}),
    "finger-spin": ("finger:Finger", {}),
    "finger-turn_easy": ("finger:Finger", {"goal": "turn"}),
    "finger-turn_hard": ("finger:Finger", {"goal": "turn", "target_radius": 0.03}),
    "hopper-stand": ("hopper:Hopper", {}),
    "hopper-hop": ("hopper:Hopper", {"move_speed": 2.0}),
    "humanoid-stand": ("humanoid:Humanoid", {}),
    "humanoid-walk": ("humanoid:Humanoid", {"move_speed": 1.0}),
    "humanoid-run": ("humanoid:Humanoid", {"move_speed": 10.0}),
    "pendulum-swingup": ("pendulum:Pendulum", {}),
    "point_mass-easy": ("point_mass:PointMass", {}),
    "reacher-easy": ("reacher:Reacher", {}),
    "reacher-hard": ("reacher:Reacher", {"target_radius": 0.015}),
    "walker-stand": ("walker:Walker", {}),
    "walker-walk": ("walker:Walker", {"move_speed": 1.0}),
    "walker-run": ("walker:Walker", {"move_speed": 8.0}),
}
IDS = {f"dm_control/{name}-v0": path for name, (path, _) in _TASKS.items()}
PRESETS = {f"dm_control/{name}-v0": params for name, (_, params) in _TASKS.items()}
TRAITS = {
    "typical": ["dm_control/reacher-easy-v0"],
    "slow_to_compile": list(IDS),
    "only_traced": list(IDS),
    "on_mjx": [id for id in IDS if "finger" in id or "ball_in_cup" in id],
}
GPU_BUDGET = {"step": (2850, 12), "render": (34, 0), "update": (5400, 24)}
GPU_BUDGET_OF = {"dm_control/reacher-easy-v0": {"step": (48, 1), "render": (16, 0), "update": (320, 2)}}
