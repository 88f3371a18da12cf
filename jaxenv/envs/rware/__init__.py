"""The multi-robot warehouse (Papoudakis et al., 2021): robots fetch the shelves that are requested.

Ids follow the original's patterns, and only the most used are listed here:

- `rware-SIZE-Nag-v2`, for N robots. SIZE is `tiny`, `small`, `medium` or `large`. With `-easy` or `-hard`
  before the version, twice or half as many shelves are requested. `-Hh` after SIZE sets the columns' height.
- `rware-ROWSxCOLUMNS-Hh-Nag-Qreq-REWARD-v2`, where REWARD is `indiv`, `global` or `twostage`.
- `-Ns` after `rware` in either sets the sensors' range.

[The multi-agent benchmarks](../families/multi-agent.md) has the global state and the tests.
"""

import re
from typing import Any

PATTERN = "rware-SIZE-Nag[-easy|-hard]-v2, with a SIZE of tiny, small, medium or large"
_SIZES = {"tiny": (1, 3), "small": (2, 3), "medium": (2, 5), "large": (3, 5)}
_REWARDS = {"indiv": "individual", "global": "global", "twostage": "two_stage"}
_BY_SIZE = rf"({'|'.join(_SIZES)})(?:-(\d+)h)?-(\d+)ag(-easy|-hard)?"
_IN_FULL = rf"(\d+)x(\d+)-(\d+)h-(\d+)ag-(\d+)req-({'|'.join(_REWARDS)})"


def parse(name: str) -> tuple[str, dict[str, Any]] | None:
    """The id and the parameters that a `name`, in lower case and without a version, stands for."""
    if not (found := re.fullmatch(r"rware(?:-(\d+)s)?-(.*)", name)):
        return None
    sizes: tuple[Any, ...]
    if by_size := re.fullmatch(_BY_SIZE, found[2]):
        size, height, robots, difficulty = by_size.groups("")
        requests = int(robots) * {"-easy": 4, "": 2, "-hard": 1}[difficulty] // 2
        sizes, reward = (*_SIZES[size], height or 8, robots, requests), "indiv"
    elif in_full := re.fullmatch(_IN_FULL, found[2]):
        sizes, reward = in_full.groups()[:-1], in_full[6]
    else:
        return None
    names = "shelf_rows", "shelf_columns", "column_height", "n_agents", "request_queue_size", "sensor_range"
    params = dict(zip(names, map(int, (*sizes, found[1] or 1)), strict=True))
    return f"{name}-v2", params | {"reward_type": _REWARDS[reward]}


_LISTED = "tiny-4ag", "tiny-2ag", "small-4ag", "medium-6ag", "large-8ag"
PRESETS = dict(filter(None, (parse(f"rware-{name}") for name in _LISTED)))
IDS = dict.fromkeys(PRESETS, "warehouse:Warehouse")
TRAITS = {"without_floats": list(IDS)}
GPU_BUDGET = {"step": (96, 0), "render": (9, 0), "update": (440, 0)}
