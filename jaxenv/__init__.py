"""Fast, faithful reinforcement-learning environments in pure JAX."""

from jaxenv import fastmath, random, spaces, wrappers
from jaxenv._params import param, static
from jaxenv.checkpoint import load, load_metadata, save
from jaxenv.checks import check_env
from jaxenv.env import Env, innermost_state
from jaxenv.evaluation import Evaluation, evaluate
from jaxenv.progress import ProgressBar
from jaxenv.registry import list_envs, make, make_vec, register
from jaxenv.rollout import Rollout, Trajectory, rollout
from jaxenv.timestep import Outcome, TimeStep

__version__ = "0.1.0"

__all__ = [
    "Env",
    "Evaluation",
    "Outcome",
    "ProgressBar",
    "Rollout",
    "TimeStep",
    "Trajectory",
    "check_env",
    "evaluate",
    "fastmath",
    "innermost_state",
    "list_envs",
    "load",
    "load_metadata",
    "make",
    "make_vec",
    "param",
    "random",
    "register",
    "rollout",
    "save",
    "spaces",
    "static",
    "wrappers",
]
