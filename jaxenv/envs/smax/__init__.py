"""SMAX (Rutherford et al., 2024): two squads of StarCraft's units fight on an open field.

[The multi-agent benchmarks](../families/multi-agent.md) has the maps, self-play and the tests. The maps and
the units' statistics are those of JaxMARL, which takes them from SMAC (Samvelyan et al., 2019) and SMACv2
(Ellis et al., 2023).
"""

import re
from typing import Any

PATTERN = "smax/2s3z-v0 or smax/4m_vs_6zg-v0"


def parse(name: str) -> tuple[str, dict[str, Any]] | None:
    """The id and the parameters that a `name`, in lower case and without a version, stands for."""
    found = re.fullmatch(r"smax/(\d\w+|smacv2_\d+_units)", name)
    return (f"{name}-v0", {"scenario": found[1]}) if found else None


_MAPS = (
    *("2s3z", "3m", "8m", "25m", "3s5z", "5m_vs_6m", "10m_vs_11m", "27m_vs_30m", "3s5z_vs_3s6z"),
    *("3s_vs_5z", "6h_vs_8z", "smacv2_5_units", "smacv2_10_units", "smacv2_20_units"),
)
PRESETS = {f"smax/{name}-v0": {"scenario": name} for name in _MAPS}
IDS = dict.fromkeys(PRESETS, "smax:SMAX")
GPU_BUDGET = {"step": (107, 0), "render": (9, 0), "update": (540, 0)}
