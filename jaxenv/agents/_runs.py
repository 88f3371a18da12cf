"""The checkpoint of `jaxenv train`: a learner, its state and its metrics."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import NamedSharding

import jaxenv

from . import _model_file, _settings
from ._learner import Learner
from .alphazero import AlphaZero
from .dqn import DQN
from .mappo import MAPPO
from .ppo import PPO
from .pqn import PQN
from .sac import SAC

CHECKPOINT = "checkpoint.npz"
LEARNERS: dict[str, type[Learner[Any]]] = {
    "ppo": PPO,
    "pqn": PQN,
    "sac": SAC,
    "dqn": DQN,
    "mappo": MAPPO,
    "alphazero": AlphaZero,
}
_KIND, _VERSION = "jaxenv training run", 3
NOT_STORED = "sharding", "network", "optimizer", "per_lane"
# What a run means by storing no value for a setting: the releases that wrote it had no other.
_LEFT_OUT = {
    "ppo": {"flatten_observations": False, "initial_std": 1.0, "one_hot_cells": None, "shaping_share": 0.0},
    "pqn": {"flatten_observations": False},
}


class Run(NamedTuple):
    """A run of several seeds has an axis for them in front of every array."""

    agent: Learner[Any]
    state: Any
    metrics: dict[str, np.ndarray]  # one entry for each update so far


def load_run(
    path: str | os.PathLike[str], sharding: NamedSharding | None = None, *, env: jaxenv.Env | None = None
) -> Run:
    """The `agent`, `state` and `metrics` that `jaxenv train` saved.

    Args:
        path: The folder or the checkpoint.
        sharding: The devices to spread the lanes over.
        env: The environment, as it was trained in. A run of your own `module:name` needs it, since opening a
            run never imports what the file names.
    """
    path = checkpoint_in(path)
    recipe = read_recipe(path)
    if env is None and recipe["is_users"]:
        raise ValueError(
            f"{path} was trained in {recipe['id']!r}, which is not imported unless you name it. Pass that "
            f"environment as env=, with the parameters {recipe['params']}."
        )
    if env is None:
        env = jaxenv.make(recipe["id"], **recipe["params"] | _model_file.find(recipe.get("model")))
    placement: dict[str, Any] = {} if sharding is None else {"sharding": sharding}
    agent = LEARNERS[recipe["agent"]](env, **recipe["settings"], **placement)
    state = (
        jax.eval_shape(lambda: first_state(agent, recipe)) if sharding is None else first_state(agent, recipe)
    )
    like = {"state": state, "metrics": blank_metrics(agent, state, recipe["updates"])}
    return Run(agent, **jaxenv.load(path, like))  # which fills in what version 1 lacks


def first_state(agent: Learner[Any], recipe: dict[str, Any]) -> Any:
    if recipe["seeds"] == 1:
        return agent.init(jax.random.key(recipe["seed"]))
    seeds = np.arange(recipe["seed"], recipe["seed"] + recipe["seeds"], dtype=np.int32)
    return jax.vmap(agent.init)(jax.vmap(jax.random.key)(seeds))


def update_of(agent: Learner[Any], state: Any) -> Callable[[Any], Any]:
    return jax.vmap(agent.update) if state.updates.shape else agent.update


def updates_in(state: Any) -> int:
    return int(np.max(jax.device_get(state.updates)))


def save_run(path: Path, run: Run, recipe: dict[str, Any]) -> None:
    """`recipe` names the environment and the agent. All settings are stored, since defaults may change."""
    facts = {"kind": _KIND, "version": _VERSION, "updates": updates_in(run.state)}
    metadata = recipe | facts | {"settings": settings_of(run.agent)}
    jaxenv.save(path, {"state": run.state, "metrics": run.metrics}, metadata=metadata)


def read_recipe(path: Path) -> dict[str, Any]:
    recipe = jaxenv.load_metadata(path)
    if recipe.get("kind") != _KIND:
        raise ValueError(f"{path} is no checkpoint of `jaxenv train`. jaxenv.load reads other saved files.")
    if recipe.get("version") not in range(1, _VERSION + 1):
        raise ValueError(
            f"{path} is a training run of version {recipe.get('version')}, and this jaxenv reads up to "
            f"version {_VERSION}. Upgrade jaxenv."
        )
    settings = _LEFT_OUT.get(recipe["agent"], {}) | recipe["settings"]
    return {"seeds": 1, "is_users": False} | recipe | {"settings": settings}  # new in version 3


def checkpoint_in(path: str | os.PathLike[str]) -> Path:
    if not Path(path, CHECKPOINT).exists() and any(Path(path).glob(f"*/{CHECKPOINT}")):
        raise FileNotFoundError(
            f"{path} is no run, but a folder of runs. Name those inside: {Path(path, '*')}"
        )
    path = Path(path, CHECKPOINT) if Path(path).is_dir() else Path(path)
    if not path.exists():
        raise FileNotFoundError(f"there is no checkpoint at {path}. `jaxenv train ID` writes one in runs/.")
    return path


def settings_of(agent: Learner[Any]) -> dict[str, Any]:
    values = {name: getattr(agent, name) for name in _settings.names(agent) if name not in NOT_STORED}
    return {name: list(value) if isinstance(value, tuple) else value for name, value in values.items()}


def blank_metrics(agent: Learner[Any], state: Any, updates: int) -> dict[str, np.ndarray]:
    shapes = jax.eval_shape(update_of(agent, state), state)[1]
    return {name: np.zeros((*shape.shape, updates), shape.dtype) for name, shape in shapes.items()}
