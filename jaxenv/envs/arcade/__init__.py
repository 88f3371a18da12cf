"""Arcade games on a grid, for one player.

An observation is a dict of `observation`, of shape (row, column, channel) with row 0 at the top, and
`action_mask`.
"""

IDS = {"Snake-v1": "snake:Snake"}
TRAITS = {"without_floats": list(IDS)}
