"""What a learner's file is built from: the base class, and plain helpers."""

from ._collecting import TrainState, collect, lanes
from ._crowds import mean_of_living
from ._distributions import (
    Categorical,
    Gaussian,
    best_action,
    choices,
    epsilon_at,
    epsilon_greedy,
    legal_only,
    pick,
    policy_size,
    to_bounds,
)
from ._gradients import adam, gradient_step, minibatches, scan_if
from ._layers import MLP, Encoder, action_scores, policy_head
from ._learner import Learner, static
from ._metrics import Metrics, episode_metrics
from ._network import Network
from ._presets import PRESETS
from ._replay import Replay, Transition
from ._returns import lambda_returns, next_values
from ._teams import Teams, teams_of

__all__ = [
    "MLP",
    "PRESETS",
    "Categorical",
    "Encoder",
    "Gaussian",
    "Learner",
    "Metrics",
    "Network",
    "Replay",
    "Teams",
    "TrainState",
    "Transition",
    "action_scores",
    "adam",
    "best_action",
    "choices",
    "collect",
    "episode_metrics",
    "epsilon_at",
    "epsilon_greedy",
    "gradient_step",
    "lambda_returns",
    "lanes",
    "legal_only",
    "mean_of_living",
    "minibatches",
    "next_values",
    "pick",
    "policy_head",
    "policy_size",
    "scan_if",
    "static",
    "teams_of",
    "to_bounds",
]
