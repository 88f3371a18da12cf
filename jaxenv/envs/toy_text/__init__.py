"""Gymnasium's small tabular tasks. Each gives its exact tables, by `env.unwrapped.tables()`.

An out-of-range action is a [fault](../guide/faults.md). Pictures have a look and size of their own.
"""

IDS = {
    "FrozenLake-v1": "frozen_lake:FrozenLake",
    "FrozenLake8x8-v1": "frozen_lake:FrozenLake8x8",
    "Blackjack-v1": "blackjack:Blackjack",
    "CliffWalking-v1": "cliff_walking:CliffWalking",
    "CliffWalkingSlippery-v1": "cliff_walking:CliffWalkingSlippery",
    "Taxi-v4": "taxi:Taxi",
}
TRAITS = {"typical": ["Taxi-v4"], "without_floats": list(IDS)}
GPU_BUDGET = {"step": (10, 0), "render": (9, 0), "update": (210, 0)}
