"""Clear errors for settings that cannot work."""

import dataclasses
import difflib
import math
import numbers
import reprlib
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
from flax.core import FrozenDict

import jaxenv
from jaxenv import wrappers

from ._teams import teams_of

# The ranges are by name, so a setting that a copy of an algorithm adds may have any value.
_COUNTS = {"total_steps", "num_envs", "num_steps", "num_epochs", "num_minibatches"}
_COUNTS |= {"buffer_size", "batch_size", "gradient_steps", "n_step"}
_COUNTS |= {"num_simulations", "num_considered_actions", "max_moves", "channels"}
_SHARES = {"gamma", "gae_lambda", "q_lambda", "epsilon_start", "epsilon_end", "exploration_share", "tau"}
_SHARES |= {"shaping_share", "value_lambda", "epsilon"}
_POSITIVE = {"initial_std", "initial_temperature"}
_NOT_NEGATIVE = {"learning_rate", "max_grad_norm", "clip_range", "value_weight", "entropy_weight"}
_NOT_NEGATIVE |= {"learning_starts", "num_blocks"}
# Other learners may have settings of these names that mean something else.
_OF_SELF_PLAY = {"num_simulations", "num_considered_actions", "max_moves", "channels", "num_blocks"}
_OF_SELF_PLAY |= {"value_lambda", "epsilon"}
# The settings that mean nothing beside a user's own optimiser or network.
_REPLACED_BY = {
    "optimizer": ("learning_rate", "anneal_learning_rate", "max_grad_norm"),
    "network": ("hidden_sizes", "one_hot_cells", "num_blocks", "channels"),
}
# What other libraries call the settings, where spelling does not lead to ours.
_OTHER_NAMES = {
    "lr": "learning_rate",
    "anneal_lr": "anneal_learning_rate",
    "discount": "gamma",
    "ent_coef": "entropy_weight",
    "vf_coef": "value_weight",
    "clip_coef": "clip_range",
    "clip_eps": "clip_range",
    "log_std_init": "initial_std",
    "net_arch": "hidden_sizes",
    "polyak": "tau",
    "alpha": "initial_temperature",
}


def names(kind: Any) -> list[str]:
    return [field.name for field in dataclasses.fields(kind) if field.name not in ("env", "_kind")]


def replace(learner: Any, **settings: Any) -> Any:
    """A copy with other settings."""
    kept = {name: getattr(learner, name) for name in _REPLACED_BY if hasattr(learner, name)}
    check_names(type(learner), kept | settings, settings.get("env", learner.env))
    changed = dataclasses.replace(learner, **settings)
    if "per_lane" in settings:
        admit_per_lane(changed)
    return changed


def admit_per_lane(learner: Any) -> None:
    """Checks `per_lane` while its values can be read, and turns lists and static seeds into arrays."""
    if learner.per_lane is None:
        return
    if learner.plays_itself:
        raise TypeError(f"{type(learner).__name__} searches one game in all lanes, so it takes no per_lane")
    batch = jaxenv.make_vec(learner.env, learner.num_envs, per_lane=learner.per_lane)
    object.__setattr__(learner, "per_lane", getattr(batch, "per_lane", None))


def check_fields(kind: Any) -> None:
    for field in dataclasses.fields(kind):
        if isinstance(field.default, (bool, str)) and field.metadata.get("pytree_node", True):
            raise TypeError(
                f"{kind.__name__}.{field.name} cannot be traced. Use parts.static({field.default!r})."
            )


def check_names(kind: type, settings: Mapping[str, Any], env: Any) -> None:
    """The dataclass's own `__init__` would name no nearest setting, and take one that does nothing."""
    known = names(kind)
    for name in settings:
        if name not in (*known, "env"):
            raise TypeError(
                f"{kind.__name__} has no setting {name!r}.{_hint(name, known, env)} Its settings are: "
                f"{', '.join(known)}."
            )
    for own, replaced in _REPLACED_BY.items():
        if settings.get(own) is not None and (idle := [name for name in replaced if name in settings]):
            raise TypeError(f"{kind.__name__}.{idle[0]} does nothing beside your own {own}. Set it in there.")


def without_replaced(preset: dict[str, Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    idle = [
        name for own, replaced in _REPLACED_BY.items() if settings.get(own) is not None for name in replaced
    ]
    return {name: value for name, value in preset.items() if name not in idle}


def _hint(name: str, known: list[str], env: Any) -> str:
    parameters = dataclasses.fields(env.unwrapped) if isinstance(env, jaxenv.Env) else ()
    if name in ("max_episode_steps", *(field.name for field in parameters)):
        return f" It is the environment's: pass jaxenv.make(id, {name}=...) as the environment."
    if name.startswith(("eval_", "callback", "progress")):
        return " Evaluations, a callback and a progress bar are options of train."
    if name == "seed":
        return " Chance comes from the key that train and init take."
    nearest = difflib.get_close_matches(_OTHER_NAMES.get(name, name), known, 1)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""


def check(learner: Any) -> None:
    """Checks the settings that are plain Python values. JAX also builds learners of tracers and stand-ins."""
    name = type(learner).__name__
    if isinstance(learner.env, str):
        raise TypeError(f"{name} takes an environment. For an id, use {name}.tuned({learner.env!r}).")
    if isinstance(learner.env, type) and issubclass(learner.env, jaxenv.Env):
        raise TypeError(f"{name} takes an environment, got a class. Write {learner.env.__name__}().")
    if not isinstance(learner.env, jaxenv.Env | None) or isinstance(learner.env, wrappers.StreamWrapper):
        raise TypeError(
            f"{name} takes an unbatched environment, as jaxenv.make gives, in any episode wrappers, got "
            f"{reprlib.repr(learner.env)}. It makes the batch itself, of num_envs lanes."
        )
    for field in dataclasses.fields(learner):
        if learner.plays_itself or field.name not in _OF_SELF_PLAY:
            object.__setattr__(learner, field.name, _checked(name, field, getattr(learner, field.name)))
    if learner.env is not None and learner.env.batch_shape:
        _adopt_lanes(learner)
    _check_sizes(learner)


def check_for_training(learner: Any) -> None:
    """Checks what a learner may hold on its way into a `vmap`, but cannot train with."""
    for field in dataclasses.fields(learner):
        value = getattr(learner, field.name)
        if field.type is float and (value is None or np.ndim(value) > 0):
            raise _not_one_number(f"{type(learner).__name__}.{field.name}", value)
    layer = learner.env
    while isinstance(layer, wrappers.EpisodeWrapper) and getattr(learner, "network", True) is None:
        if isinstance(layer, wrappers.GlobalStateObservation):
            raise TypeError(
                f"{type(learner).__name__}'s policy would see what GlobalStateObservation adds. Leave that "
                "out: MAPPO shows the global state to its critic alone."
            )
        layer = layer.env
    teams_of(learner).map(learner._check)


def _check_sizes(learner: Any) -> None:
    steps = learner.num_envs * learner.num_steps
    update = f"num_envs * num_steps ({steps:,}), the steps of one update"
    if not 1 <= learner.num_updates < 2**31:
        raise ValueError(
            f"total_steps ({learner.total_steps:,}) must be at least {update}, and under 2**31 times that"
        )
    if steps % getattr(learner, "num_minibatches", 1):
        raise ValueError(f"num_minibatches ({learner.num_minibatches:,}) must divide {update}")
    least = learner.num_envs * max(learner.num_steps, getattr(learner, "n_step", 1))
    if hasattr(learner, "buffer_size") and not least <= learner.buffer_size < 2**31:
        raise ValueError(
            f"buffer_size ({learner.buffer_size:,}) must be under 2**31 and at least {least:,}, so that each "
            "lane has room for num_steps and for n_step"
        )
    if getattr(learner, "learning_starts", 0) > (learner.num_updates - 1) * steps:
        raise ValueError(
            f"learning_starts ({learner.learning_starts:,}) leaves no update of total_steps "
            f"({learner.total_steps:,}) to learn in. Lower it."
        )


def _adopt_lanes(learner: Any) -> None:
    """A host-side environment is a batch already."""
    (lanes,), name = learner.env.batch_shape, type(learner).__name__
    if learner.num_envs not in (lanes, type(learner).num_envs):
        raise ValueError(f"{name}.num_envs is {learner.num_envs:,}, but {learner.env} has {lanes:,} lanes")
    object.__setattr__(learner, "num_envs", lanes)


def _checked(learner: str, field: dataclasses.Field[Any], value: Any) -> Any:
    """`value` as the learner keeps it."""
    name = f"{learner}.{field.name}"
    if field.name == "hidden_sizes":
        if not isinstance(value, (tuple, list)) or not value or not all(map(_is_count, value)):
            raise ValueError(f"{name} must be one or more positive ints, such as (64, 64), got {value!r}")
        return tuple(value)
    if field.name == "one_hot_cells" and value is not None:
        if not isinstance(value, (tuple, list)) or len(value) != 2 or not all(map(_is_count, value)):
            raise ValueError(f"{name} must be None or two positive ints, (cells, channels), got {value!r}")
        return tuple(value)
    if field.name == "network" and value is not None:
        return _as_network(name, value)
    if field.name == "optimizer" and value is not None and not _has(value, "init", "update"):
        raise TypeError(f"{name} must be an optax optimiser, such as optax.adam(3e-4), got {value!r}")
    if field.type is int and isinstance(value, float) and value.is_integer():  # such as 1e6
        value = int(value)
    if field.name in _COUNTS and not _is_count(value):
        raise ValueError(f"{name} must be a positive int, got {value!r}")
    if field.name in ("learning_starts", "num_blocks") and not isinstance(value, numbers.Integral):
        raise ValueError(f"{name} must be an int, got {value!r}")
    if field.type is bool and not isinstance(value, bool):
        raise TypeError(f"{name} must be True or False, got {value!r}")
    if field.type is float and (isinstance(value, (str, list, tuple)) or callable(value)):
        raise _not_one_number(name, value)
    if isinstance(value, numbers.Real):
        _check_range(name, field.name, value)
    return value


def _check_range(name: str, setting: str, value: Any) -> None:
    if setting in _POSITIVE and not 0 < value < math.inf:
        raise ValueError(f"{name} must be above 0 and finite, got {value}")
    if setting in _SHARES and not 0 <= value <= 1:
        raise ValueError(f"{name} must be from 0 to 1, got {value}")
    if setting in _NOT_NEGATIVE and not value >= 0:
        raise ValueError(f"{name} must be at least 0, got {value}")


def _as_network(name: str, value: Any) -> Hashable:
    if isinstance(value, Mapping):
        return FrozenDict({team: _as_network(name, module) for team, module in value.items()})
    if isinstance(value, (tuple, list)) and not _has(value, "init", "apply"):
        return tuple(_as_network(name, module) for module in value)
    if isinstance(value, type):
        raise TypeError(f"{name} takes a module, got a class. Write {value.__name__}(...).")
    if not _has(value, "init", "apply"):
        raise TypeError(
            f"{name} must be a flax.linen module, or have its init and apply, got {reprlib.repr(value)}. For "
            "an NNX module, pass flax.nnx.bridge.to_linen(YourModule, ...)."
        )
    try:
        hash(value)
    except TypeError as error:
        raise TypeError(f"{name} decides the compiled program, so it must be hashable: {error}") from None
    return value


def _has(value: Any, *methods: str) -> bool:
    return all(callable(getattr(value, method, None)) for method in methods)


def _not_one_number(name: str, value: Any) -> TypeError:
    advice = "For a schedule, pass optimizer=." if callable(value) else "To try several, use jax.vmap."
    return TypeError(f"{name} must be one number, got {value!r}. {advice}")


def _is_count(value: Any) -> bool:
    return isinstance(value, numbers.Integral) and not isinstance(value, bool) and int(value) > 0
