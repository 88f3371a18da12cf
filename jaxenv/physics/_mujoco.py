"""Facts of MuJoCo that both back ends follow."""

from typing import Any

LARGEST = 1e10  # MuJoCo's mjMAXVAL


def major_version(mujoco: Any) -> int:
    return int(mujoco.__version__.partition(".")[0])
