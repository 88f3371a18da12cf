"""Overcooked V2 (Gessler et al., 2025): cooks share a small kitchen, and serve the soup that is ordered.

[The multi-agent benchmarks](../families/multi-agent.md) has kitchens of your own, and the tests.
"""

from jaxenv.envs.overcooked._layouts import LAYOUTS

PRESETS = {f"overcooked/{name}-v2": {"layout": name} for name in LAYOUTS}
IDS = dict.fromkeys(PRESETS, "overcooked:Overcooked")
TRAITS = {"without_floats": list(IDS)}
GPU_BUDGET = {"step": (58, 0), "render": (2, 0), "update": (340, 0)}
