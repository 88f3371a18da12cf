"""The checkpoint of `jaxenv train`: a learner, its state and its metrics."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import NamedSharding

import jaxenv

from . import _model_file, _settings
from ._learner import Learner
from .dqn import DQN
from .ppo import PPO
from .pqn import PQN
from .sac import SAC

CHECKPOINT = "checkpoint.npz"
LEARNERS: dict[str, type[Learner]] = {"ppo": PPO, "pqn": PQN}
_KIND, _VERSION = "jaxenv training run", 2
# What a run means by storing no value for a setting: the releases that wrote it had no other.
_LEFT_OUT = {
    "ppo": {"flatten_observations": False, "initial_std": 1.0},
    "pqn": {"flatten_observations": False},
}


class Run(NamedTuple):
    agent: Learner
    state: Any
    metrics: dict[str, np.ndarray]  # one entry for each update so far


def load_run(path: str | os.PathLike[str], sharding: NamedSharding | None = None) -> Run:
    """What `jaxenv train` saved, from its folder or its checkpoint, on the devices of `sharding` if given."""
    path = checkpoint_in(path)
    recipe = read_recipe(path)
    env = jaxenv.make(recipe["id"], **recipe["params"] | _model_file.find(recipe.get("model")))
    agent = LEARNERS[recipe["agent"]](env, **recipe["settings"], sharding=sharding)
    key = jax.random.key(0)
    state = jax.eval_shape(agent.init, key) if sharding is None else agent.init(key)
    like = {"state": state, "metrics": blank_metrics(agent, state, recipe["updates"])}
    return Run(agent, **jaxenv.load(path, like))  # which fills in what version 1 lacks


def save_run(path: Path, run: Run, recipe: dict[str, Any]) -> None:
    """`recipe` names the environment and the agent. All settings are stored, since defaults may change."""
    facts = {"kind": _KIND, "version": _VERSION, "updates": int(run.state.updates)}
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
    return recipe | {"settings": _LEFT_OUT[recipe["agent"]] | recipe["settings"]}


def checkpoint_in(path: str | os.PathLike[str]) -> Path:
    path = Path(path, CHECKPOINT) if Path(path).is_dir() else Path(path)
    if not path.exists():
        raise FileNotFoundError(f"there is no checkpoint at {path}. `jaxenv train ID` writes one in runs/.")
    return path


def settings_of(agent: Learner) -> dict[str, Any]:
    values = {name: getattr(agent, name) for name in _settings.names(agent) if name != "sharding"}
    return values | {"hidden_sizes": list(agent.hidden_sizes)}


def blank_metrics(agent: Learner, state: Any, updates: int) -> dict[str, np.ndarray]:
    shapes = jax.eval_shape(agent.update, state)[1]
    return {name: np.zeros(updates, shape.dtype) for name, shape in shapes.items()}
