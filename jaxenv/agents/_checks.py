"""Clear errors for a key, a state or an observation that does not fit a learner."""

import functools
from collections.abc import Callable, Hashable
from typing import Any

import jax
import numpy as np
from jax.experimental import checkify

import jaxenv
from jaxenv import spaces

from ._settings import check_for_training


def check_key(key: Any, usage: str) -> None:
    try:
        jax.eval_shape(lambda: jaxenv.random.split(key))
    except (TypeError, ValueError) as error:
        # What is wrong is told of the user's call, not of ours.
        raise type(error)(f"{usage} takes {str(error).partition(' takes ')[2] or 'a key'}") from None


def check_state(learner: Any, state: Any, part: Callable[[Any], Any]) -> None:
    """Raises unless `part` of `state` is as in the states that `learner` makes."""
    name, expected = type(learner).__name__, _shapes_of_a_state(learner)
    if type(state) is not type(expected):
        raise TypeError(
            f"expected a {type(expected).__name__}, got {_type_of(state)}. train returns "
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
    alone = learner if learner.sharding is None else learner.replace(sharding=None)
    return _start.eval_shape(jaxenv.fingerprint(learner.env), alone)


@functools.partial(jax.jit, static_argnums=0)
def _start(_: Hashable, learner: Any) -> Any:
    return checkify.checkify(learner._init)(jax.random.key(0))[1]
