"""Wrappers, in the order they go on: episode wrappers, `AutoReset`, `Batch`, then normalisers."""

from jaxenv.wrappers._action._action_bounds import ClipAction, RescaleAction
from jaxenv.wrappers._action._repeat_action import RepeatAction
from jaxenv.wrappers._action._sticky_action import StickyAction
from jaxenv.wrappers._auto_reset import AutoReset
from jaxenv.wrappers._base import EpisodeWrapper, StreamWrapper
from jaxenv.wrappers._batch import Batch
from jaxenv.wrappers._checked import Checked
from jaxenv.wrappers._domain_randomization import DomainRandomization
from jaxenv.wrappers._episode_stats import EpisodeStats
from jaxenv.wrappers._hold_task import HoldTask
from jaxenv.wrappers._normalize import NormalizeObservation, NormalizeReward
from jaxenv.wrappers._observation._flatten import FlattenObservation
from jaxenv.wrappers._observation._frame_stack import FrameStackObservation
from jaxenv.wrappers._observation._global_state import GlobalStateObservation
from jaxenv.wrappers._observation._one_hot import OneHotObservation
from jaxenv.wrappers._observation._pixels import AddRenderObservation
from jaxenv.wrappers._observation._previous_action import PreviousActionObservation
from jaxenv.wrappers._observation._time_aware import TimeAwareObservation
from jaxenv.wrappers._opponent import AgainstOpponent
from jaxenv.wrappers._rewards import ClipReward, ScaleReward
from jaxenv.wrappers._time_limit import TimeLimit
from jaxenv.wrappers._transforms import TransformAction, TransformObservation, TransformReward
from jaxenv.wrappers._trials import Trials

# The classes have Gymnasium's names. These are the names in common use elsewhere.
ActionRepeat = RepeatAction
FrameStack = FrameStackObservation
PixelObservation = AddRenderObservation
StickyActions = StickyAction

__all__ = [
    "ActionRepeat",
    "AddRenderObservation",
    "AgainstOpponent",
    "AutoReset",
    "Batch",
    "Checked",
    "ClipAction",
    "ClipReward",
    "DomainRandomization",
    "EpisodeStats",
    "EpisodeWrapper",
    "FlattenObservation",
    "FrameStack",
    "FrameStackObservation",
    "GlobalStateObservation",
    "HoldTask",
    "NormalizeObservation",
    "NormalizeReward",
    "OneHotObservation",
    "PixelObservation",
    "PreviousActionObservation",
    "RepeatAction",
    "RescaleAction",
    "ScaleReward",
    "StickyAction",
    "StickyActions",
    "StreamWrapper",
    "TimeAwareObservation",
    "TimeLimit",
    "TransformAction",
    "TransformObservation",
    "TransformReward",
    "Trials",
]
