"""Level-based foraging (Albrecht and Ramamoorthy, 2013; Papoudakis et al., 2021): lift food together.

Ids follow the original's pattern, and only the most used are listed here. `Foraging-SxS-Np-Ff-v3` has a field
of S by S, N players and F foods. `-2s` after `Foraging` sets the sight to 2. Before the version may come, in
this order, `-coop` (each food needs the whole team), `-ind` (each has level 1) and `-pen` (a failed lift
costs 0.1).

[The multi-agent benchmarks](../families/multi-agent.md) has the global state and the tests.
"""

import re
from typing import Any

PATTERN = "Foraging[-2s]-SxS-Np-Ff[-coop][-ind][-pen]-v3"


def parse(name: str) -> tuple[str, dict[str, Any]] | None:
    """The id and the parameters that a `name`, in lower case and without a version, stands for."""
    if not (
        found := re.fullmatch(r"foraging(?:-(\d+)s)?-(\d+)x(\d+)-(\d+)p-(\d+)f(-coop)?(-ind)?(-pen)?", name)
    ):
        return None
    sight, rows, columns, players, foods, coop, ind, pen = found.groups()
    return f"{name.capitalize()}-v3", {
        "players": int(players),
        "field_size": (int(rows), int(columns)),
        "max_num_food": int(foods),
        "sight": sight and int(sight),
        "force_coop": bool(coop),
        "max_food_level": ind and 1,
        "penalty": 0.1 if pen else 0.0,
    }


_LISTED = "8x8-2p-2f-coop", "2s-8x8-2p-2f-coop", "10x10-3p-3f", "2s-10x10-3p-3f", "15x15-3p-5f", "15x15-4p-3f"
PRESETS = dict(filter(None, (parse(f"foraging-{name}") for name in _LISTED)))
IDS = dict.fromkeys(PRESETS, "foraging:Foraging")
TRAITS = {"without_floats": list(IDS)}
GPU_BUDGET = {"step": (82, 0), "render": (2, 0), "update": (400, 0)}
