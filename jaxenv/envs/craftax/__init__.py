"""Craftax (Matthews et al., 2024): survive, craft and fight in a new world each episode.

[Craftax](../families/craftax.md) explains the views, `info`, and the original's bugs that are kept. An
out-of-range action is a [fault](../guide/faults.md).
"""

IDS = {"Craftax-Classic-Symbolic-v1": "classic:CraftaxClassic", "Craftax-Symbolic-v1": "full:Craftax"}
TRAITS = {"slow_to_compile": list(IDS)}
GPU_BUDGET = {"step": (250, 0), "render": (16, 0), "update": (720, 0)}
