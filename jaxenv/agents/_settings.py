"""Clear errors for settings that cannot work."""

import dataclasses
import difflib
import functools
import math
import numbers
import reprlib
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import jax
import numpy as np
from jax.experimental import checkify

import jaxenv
from jaxenv import masks, spaces, wrappers

from ._teams import each

_SHARES = {"gamma", "gae_lambda", "q_lambda", "epsilon_start", "epsilon_end", "exploration_share"}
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
}


def names(kind: Any) -> list[str]:
    return [field.name for field in dataclasses.fields(kind) if field.name not in ("env", "_kind")]


def refuse_unknown(kind: type, settings: Iterable[str], env: Any) -> None:
    known = names(kind)
    for name in settings:
        if name not in known:
            raise TypeError(
                f"{kind.__name__} has no setting {name!r}.{_hint(name, known, env)} Its settings are: "
                f"{', '.join(known)}."
            )


def _hint(name: str, known: list[str], env: Any) -> str:
    parameters = dataclasses.fields(env.unwrapped) if isinstance(env, jaxenv.Env) else ()
    if name in ("max_episode_steps", *(field.name for field in parameters)):
        return f" It is the environment's: pass jaxenv.make(id, {name}=...) as the environment."
    if name == "seed":
        return " Chance comes from the key that train and init take."
    nearest = difflib.get_close_matches(_OTHER_NAMES.get(name, name), known, 1)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""


def check_key(key: Any, usage: str) -> None:
    try:
        jax.eval_shape(lambda: jaxenv.random.split(key))
    except (TypeError, ValueError) as error:
        # What is wrong is told of the user's call, not of ours.
        raise type(error)(f"{usage} takes {str(error).partition(' takes ')[2] or 'a key'}") from None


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
        value = getattr(learner, field.name)
        if field.type is int and isinstance(value, float) and value.is_integer():  # such as 1e6
            object.__setattr__(learner, field.name, value := int(value))
        _check_value(f"{name}.{field.name}", field, value)
    if learner.env is not None and learner.env.batch_shape:
        _adopt_lanes(learner)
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


def _adopt_lanes(learner: Any) -> None:
    """A host-side environment is a batch already."""
    (lanes,), name = learner.env.batch_shape, type(learner).__name__
    if learner.num_envs not in (lanes, type(learner).num_envs):
        raise ValueError(f"{name}.num_envs is {learner.num_envs:,}, but {learner.env} has {lanes:,} lanes")
    object.__setattr__(learner, "num_envs", lanes)


def check_for_training(learner: Any) -> None:
    """Checks what a learner may hold on its way into a `vmap`, but cannot train with."""
    name = type(learner).__name__
    for field in dataclasses.fields(learner):
        value = getattr(learner, field.name)
        if field.type is float and (value is None or np.ndim(value) > 0):
            raise _not_one_number(f"{name}.{field.name}", value)
    for team in each(learner._teams):
        actions, has_mask = team.action_space, masks.mask_of(team.observation_space) is not None
        if has_mask and not isinstance(actions, (spaces.Discrete, spaces.MultiDiscrete)):
            raise TypeError(f"an action_mask goes with Discrete or MultiDiscrete actions, got {actions}")
    learner._network()  # which refuses other kinds of action


def check_state(learner: Any, state: Any, part: Callable[[Any], Any]) -> None:
    """Raises unless `part` of `state` is as in the states that `learner` makes."""
    name, expected = type(learner).__name__, _shapes_of_a_state(learner)
    if type(state) is not type(expected):
        raise TypeError(
            f"expected a TrainState, got {_type_of(state)}. train returns "
            "(state, metrics), and a saved state is loaded with jaxenv.load(path, like=agent.init(key))."
        )
    got, wanted = _shapes(part(state)), _shapes(part(expected))
    if differing := [path for path in (*wanted, *got) if got.get(path) != wanted.get(path)]:
        path = differing[0]
        raise ValueError(
            f"this state is not from a {name} with these settings and spaces: the shape of {path} is "
            f"{got.get(path, 'missing')}, where it should be {wanted.get(path, 'missing')}. The states of "
            "several seeds need jax.vmap."
        )


def check_observation(space: spaces.Space, obs: Any) -> None:
    got, wanted = _shapes(obs), _shapes(jax.eval_shape(space.zeros))
    fits = got.keys() == wanted.keys() and all(
        got[path][len(got[path]) - len(shape) :] == shape for path, shape in wanted.items()
    )
    if not fits:
        raise ValueError(
            f"this policy takes observations of shape {space.shape} after the batch axes, got "
            f"{jax.tree.map(np.shape, obs)}. Run it in agent.env, with its wrappers."
        )


def _type_of(value: Any) -> str:
    # With its module, since a state that was loaded without `like` is of another class called TrainState.
    kind = type(value)
    return f"a value of type {kind.__module__}.{kind.__name__}".replace("builtins.", "")


def _shapes(tree: Any) -> dict[str, tuple[int, ...]]:
    return {jax.tree_util.keystr(path): np.shape(leaf) for path, leaf in jax.tree.leaves_with_path(tree)}


def _shapes_of_a_state(learner: Any) -> Any:
    check_for_training(learner)
    # Without its sharding, so that the shapes are the same in any mesh's context.
    return _start.eval_shape(jaxenv.fingerprint(learner.env), learner.replace(sharding=None))


@functools.partial(jax.jit, static_argnums=0)
def _start(_: Hashable, learner: Any) -> Any:
    return checkify.checkify(learner._init)(jax.random.key(0))[1]


def _check_value(name: str, field: dataclasses.Field[Any], value: Any) -> None:
    if field.type is int and not _is_count(value):
        raise ValueError(f"{name} must be a positive int, got {value!r}")
    if field.type is bool and not isinstance(value, bool):
        raise TypeError(f"{name} must be True or False, got {value!r}")
    if field.type is float and (isinstance(value, (str, list, tuple)) or callable(value)):
        raise _not_one_number(name, value)
    if field.type is float and isinstance(value, numbers.Real):
        if field.name == "initial_std" and not 0 < float(value) < math.inf:
            raise ValueError(f"{name} must be above 0 and finite, got {value}")
        most = 1 if field.name in _SHARES else math.inf
        if not 0 <= float(value) <= most:
            raise ValueError(f"{name} must be {'from 0 to 1' if most == 1 else 'at least 0'}, got {value}")


def _not_one_number(name: str, value: Any) -> TypeError:
    return TypeError(f"{name} must be one number, got {value!r}. To try several, use jax.vmap.")


def _is_count(value: Any) -> bool:
    return isinstance(value, numbers.Integral) and not isinstance(value, bool) and int(value) > 0
