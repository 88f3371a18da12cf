"""Running a learner's pure functions as compiled programs, on one device or many."""

import functools
from collections.abc import Callable, Hashable
from typing import Any

import jax
from jax.sharding import AxisType, NamedSharding

import jaxenv


def run(function: Callable[..., Any], learner: Any, *arguments: Any, options: tuple[Any, ...] = ()) -> Any:
    """`function(*options, learner, *arguments)`, compiled once for all values of the arrays in them."""
    envs = [each for each in (learner.env, *arguments) if isinstance(each, jaxenv.Env)]
    return _compiled(function, options, tuple(map(jaxenv.fingerprint, envs)), learner, *arguments)


@functools.partial(jaxenv.checked_jit, static_argnums=(0, 1, 2))
def _compiled(function: Callable[..., Any], options: Any, _: Hashable, learner: Any, *arguments: Any) -> Any:
    function = functools.partial(function, *options)
    if not isinstance(learner.sharding, NamedSharding) or not learner.sharding.mesh.explicit_axes:
        return function(learner, *arguments)
    # With explicit axes, every gather and carry in the learner would have to say how it is sharded.
    everywhere = learner.sharding.update(spec=jax.P())
    return jax.sharding.auto_axes(function, out_sharding=everywhere)(learner, *arguments)


def automatic(sharding: Any) -> Any:
    """`sharding` on a mesh whose compiler places the arrays, and sums the gradients, by itself."""
    if not isinstance(sharding, NamedSharding):
        return sharding
    kinds = (AxisType.Auto,) * len(sharding.mesh.axis_names)
    return sharding.update(mesh=sharding.mesh.update(axis_types=kinds))


def placed(state: Any, sharding: NamedSharding | None) -> Any:
    """`state` with the same places after every update, so that one program serves them all."""
    if sharding is None:
        return state
    place, lanes = jax.lax.with_sharding_constraint, automatic(sharding)
    by_lane = {name: getattr(state, name) for name in ("obs", "memory") if name in state._fields}
    shared = place(state._replace(env_state=None, **dict.fromkeys(by_lane)), lanes.update(spec=jax.P()))
    return shared._replace(env_state=state.env_state, **place(by_lane, lanes))
