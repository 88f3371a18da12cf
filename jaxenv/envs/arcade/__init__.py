"""Arcade games on a grid, for one player.

An observation is a dict of `observation`, of shape (row, column, channel) with row 0 at the top, and
`action_mask`.
"""

IDS = {"Snake-v1": "snake:Snake"}
TRAITS = {"without_floats": list(IDS)}
GPU_BUDGET = {"step": (17, 0), "render": (4, 0), "update": (240, 0)}
