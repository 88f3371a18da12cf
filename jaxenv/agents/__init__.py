"""Reference learners on flax and optax. Each is one file, which can be copied and changed."""

from . import alphazero, dqn, mappo, parts, ppo, pqn, sac
from ._runs import Run, load_run
from .alphazero import AlphaZero
from .dqn import DQN
from .mappo import MAPPO
from .parts import TrainState
from .ppo import PPO
from .pqn import PQN
from .sac import SAC

__all__ = [
    "DQN",
    "MAPPO",
    "PPO",
    "PQN",
    "SAC",
    "AlphaZero",
    "Run",
    "TrainState",
    "alphazero",
    "dqn",
    "load_run",
    "mappo",
    "parts",
    "ppo",
    "pqn",
    "sac",
]
