"""Fast, faithful reinforcement-learning environments in pure JAX."""

import importlib
from typing import TYPE_CHECKING, Any

from jaxenv import fastmath, faults, interop, masks, ops, random, registry, render, spaces, validate, wrappers
from jaxenv._util._axes import vary
from jaxenv.comparing.comparison import Comparison, compare
from jaxenv.core._params import param, static
from jaxenv.core.agents import Agents, Team
from jaxenv.core.env import Env, innermost_state
from jaxenv.core.tables import Tables
from jaxenv.core.task import Task
from jaxenv.core.timestep import Outcome, TimeStep
from jaxenv.core.views import MultiViewEnv, View
from jaxenv.interop._gymnasium import _ids as _gymnasium_ids
from jaxenv.registry import lineage, list_envs, make, make_vec, register
from jaxenv.run._compiling import checked_jit
from jaxenv.run._fingerprint import fingerprint
from jaxenv.run._report import Profile
from jaxenv.run.checks import check_env
from jaxenv.run.evaluation import Evaluation, evaluate
from jaxenv.run.matches import Match, match
from jaxenv.run.mcts import MCTS
from jaxenv.run.profiling import profile
from jaxenv.run.progress import ProgressBar
from jaxenv.run.rollout import Rollout, Trajectory, rollout
from jaxenv.saving.checkpoint import load, load_metadata, save
from jaxenv.wrappers._hold_task import task_of

if TYPE_CHECKING:
    from jaxenv import agents as agents

__version__ = "0.1.0"

__all__ = [
    "MCTS",
    "Agents",
    "Comparison",
    "Env",
    "Evaluation",
    "Match",
    "MultiViewEnv",
    "Outcome",
    "Profile",
    "ProgressBar",
    "Rollout",
    "Tables",
    "Task",
    "Team",
    "TimeStep",
    "Trajectory",
    "View",
    "check_env",
    "checked_jit",
    "compare",
    "evaluate",
    "fastmath",
    "faults",
    "fingerprint",
    "innermost_state",
    "interop",
    "lineage",
    "list_envs",
    "load",
    "load_metadata",
    "make",
    "make_vec",
    "masks",
    "match",
    "ops",
    "param",
    "profile",
    "random",
    "register",
    "render",
    "rollout",
    "save",
    "spaces",
    "static",
    "task_of",
    "validate",
    "vary",
    "wrappers",
]

registry.libraries.update(interop._BY_PREFIX)
registry.listeners.append(_gymnasium_ids.publish)
_gymnasium_ids.publish_when_imported(list_envs)


def __getattr__(name: str) -> Any:
    # The learners need flax, which is slow to import.
    if name == "agents":
        return importlib.import_module("jaxenv.agents")
    raise AttributeError(f"module 'jaxenv' has no attribute {name!r}")


def __dir__() -> list[str]:
    # `agents` is not in `__all__`, or `from jaxenv import *` would import flax.
    return [*__all__, "__version__", "agents"]
