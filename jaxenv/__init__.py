"""Fast, faithful reinforcement-learning environments in pure JAX."""

import importlib
from typing import TYPE_CHECKING, Any

from jaxenv import _gymnasium_ids, fastmath, faults, interop, random, render, spaces, wrappers
from jaxenv._fingerprint import fingerprint
from jaxenv._params import param, static
from jaxenv.checkpoint import load, load_metadata, save
from jaxenv.checks import check_env
from jaxenv.env import Env, innermost_state
from jaxenv.evaluation import Evaluation, evaluate
from jaxenv.progress import ProgressBar
from jaxenv.registry import list_envs, make, make_vec, register
from jaxenv.rollout import Rollout, Trajectory, rollout
from jaxenv.tables import Tables
from jaxenv.timestep import Outcome, TimeStep
from jaxenv.views import MultiViewEnv, View

if TYPE_CHECKING:
    from jaxenv import agents as agents

__version__ = "0.1.0"

__all__ = [
    "Env",
    "Evaluation",
    "MultiViewEnv",
    "Outcome",
    "ProgressBar",
    "Rollout",
    "Tables",
    "TimeStep",
    "Trajectory",
    "View",
    "check_env",
    "evaluate",
    "fastmath",
    "faults",
    "fingerprint",
    "innermost_state",
    "interop",
    "list_envs",
    "load",
    "load_metadata",
    "make",
    "make_vec",
    "param",
    "random",
    "register",
    "render",
    "rollout",
    "save",
    "spaces",
    "static",
    "wrappers",
]

_gymnasium_ids.publish_when_imported(list_envs)


def __getattr__(name: str) -> Any:
    # The learners need flax, which is slow to import.
    if name == "agents":
        return importlib.import_module("jaxenv.agents")
    raise AttributeError(f"module 'jaxenv' has no attribute {name!r}")


def __dir__() -> list[str]:
    # `agents` is not in `__all__`, or `from jaxenv import *` would import flax.
    return [*__all__, "__version__", "agents"]
