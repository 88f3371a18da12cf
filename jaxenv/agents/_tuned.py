"""Settings that differ from a learner's defaults, by the environment's class."""

from typing import Any

PPO: dict[str, dict[str, Any]] = {}

PQN: dict[str, dict[str, Any]] = {}
