"""Gymnasium's LunarLander, on a small solver of its own. Box2D is not needed.

An out-of-range discrete action, or a NaN in a continuous one, is a [fault](../guide/faults.md).
[LunarLander](../families/lunar-lander.md) tells how closely it follows Box2D.
"""

IDS = {
    "LunarLander-v3": "lunar_lander:LunarLander",
    "LunarLanderContinuous-v3": "lunar_lander:LunarLanderContinuous",
}
TRAITS = {"slow_to_compile": list(IDS)}
GPU_BUDGET = {"step": (200, 0), "render": (38, 0), "update": (630, 0)}
