"""Wrappers, in the order they go on: episode wrappers, then `AutoReset`, then `Batch`."""

from jaxenv.wrappers._auto_reset import AutoReset
from jaxenv.wrappers._base import EpisodeWrapper, StreamWrapper
from jaxenv.wrappers._batch import Batch
from jaxenv.wrappers._checked import Checked
from jaxenv.wrappers._episode_stats import EpisodeStats
from jaxenv.wrappers._time_limit import TimeLimit

__all__ = ["AutoReset", "Batch", "Checked", "EpisodeStats", "EpisodeWrapper", "StreamWrapper", "TimeLimit"]
