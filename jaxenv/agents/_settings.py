"""Clear errors for settings that cannot work."""

import dataclasses
import difflib
import math
import numbers
from collections.abc import Iterable
from typing import Any

import numpy as np

import jaxenv
from jaxenv import spaces

_SHARES = {"gamma", "gae_lambda", "q_lambda", "epsilon_start", "epsilon_end", "exploration_share"}


def names(kind: Any) -> list[str]:
    return [field.name for field in dataclasses.fields(kind) if field.name != "env"]


def refuse_unknown(kind: type, settings: Iterable[str]) -> None:
    for name in settings:
        if name not in names(kind):
            hint = "".join(
                f" Did you mean {near!r}?" for near in difflib.get_close_matches(name, names(kind), 1)
            )
            raise TypeError(
                f"{kind.__name__} has no setting {name!r}.{hint} Its settings are: {', '.join(names(kind))}."
            )


def check(learner: Any) -> None:
    """Checks the settings that are plain Python values. JAX also builds learners of tracers and stand-ins."""
    name = type(learner).__name__
    if isinstance(learner.env, str):
        raise TypeError(f"{name} takes an environment. For an id, use {name}.tuned({learner.env!r}).")
    for field in dataclasses.fields(learner):
        value = getattr(learner, field.name)
        if field.type is int and isinstance(value, float) and value.is_integer():  # such as 1e6
            object.__setattr__(learner, field.name, value := int(value))
        _check_value(f"{name}.{field.name}", field, value)
    sizes = learner.hidden_sizes
    if not isinstance(sizes, (tuple, list)) or not sizes or not all(map(_is_count, sizes)):
        raise ValueError(
            f"{name}.hidden_sizes must be one or more positive ints, such as (64, 64), got {sizes!r}"
        )
    object.__setattr__(learner, "hidden_sizes", tuple(sizes))
    if learner.num_steps % learner.num_minibatches:
        raise ValueError(
            f"num_steps ({learner.num_steps}) must be a multiple of num_minibatches "
            f"({learner.num_minibatches}), since a minibatch takes an equal share of every lane's steps"
        )
    if not 1 <= learner.num_updates < 2**31:
        raise ValueError(
            f"total_steps ({learner.total_steps:,}) must be at least num_envs * num_steps "
            f"({learner.num_envs * learner.num_steps:,}), the steps of one update, and under 2**31 times that"
        )


def check_for_training(learner: Any) -> None:
    """Checks what a learner may hold on its way into a `vmap`, but cannot train with."""
    name, env = type(learner).__name__, learner.env
    for field in dataclasses.fields(learner):
        value = getattr(learner, field.name)
        if field.type is float and (value is None or np.ndim(value) > 0):
            raise _not_one_number(f"{name}.{field.name}", value)
    if not isinstance(env, jaxenv.Env) or isinstance(env, jaxenv.wrappers.StreamWrapper):
        raise TypeError(
            f"{name} takes an unbatched environment, as jaxenv.make gives, in any episode wrappers, got a "
            f"{type(env).__name__}. It makes the batch itself, of num_envs lanes."
        )
    if not isinstance(env.reward_space, spaces.Box) or env.reward_space.shape:
        raise TypeError(f"{name} learns from one reward a step, but the reward space is {env.reward_space}")


def _check_value(name: str, field: dataclasses.Field[Any], value: Any) -> None:
    if field.type is int and not _is_count(value):
        raise ValueError(f"{name} must be a positive int, got {value!r}")
    if field.type is bool and not isinstance(value, bool):
        raise TypeError(f"{name} must be True or False, got {value!r}")
    if field.type is float and isinstance(value, (str, list, tuple)):
        raise _not_one_number(name, value)
    if field.type is float and isinstance(value, numbers.Real):
        most = 1 if field.name in _SHARES else math.inf
        if not 0 <= float(value) <= most:
            raise ValueError(f"{name} must be {'from 0 to 1' if most == 1 else 'at least 0'}, got {value}")


def _not_one_number(name: str, value: Any) -> TypeError:
    return TypeError(f"{name} must be one number, got {value!r}. To try several, use jax.vmap.")


def _is_count(value: Any) -> bool:
    return isinstance(value, numbers.Integral) and not isinstance(value, bool) and int(value) > 0
