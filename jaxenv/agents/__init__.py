"""Reference learners on flax and optax. They use only jaxenv's public API, so this folder can be copied."""

from ._learner import TrainState
from ._ppo import PPO
from ._pqn import PQN
from ._runs import Run, load_run

__all__ = ["PPO", "PQN", "Run", "TrainState", "load_run"]
