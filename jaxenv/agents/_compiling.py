"""Running a learner's pure functions as compiled programs, on one device or many."""

import functools
from collections.abc import Callable, Hashable
from typing import Any

import jax
from jax.sharding import AxisType, NamedSharding

import jaxenv


def run(method: Callable[..., Any], learner: Any, argument: Any) -> Any:
    """`method(learner, argument)`, compiled once for all values of the arrays in both."""
    return _compiled(method, jaxenv.fingerprint(learner.env), learner, argument)


@functools.partial(jaxenv.checked_jit, static_argnums=(0, 1))
def _compiled(method: Callable[..., Any], _: Hashable, learner: Any, argument: Any) -> Any:
    if not isinstance(learner.sharding, NamedSharding) or not learner.sharding.mesh.explicit_axes:
        return method(learner, argument)
    # With explicit axes, every gather and carry in the learner would have to say how it is sharded.
    everywhere = learner.sharding.update(spec=jax.P())
    return jax.sharding.auto_axes(method, out_sharding=everywhere)(learner, argument)


def automatic(sharding: Any) -> Any:
    """`sharding` on a mesh whose compiler places the arrays, and sums the gradients, by itself."""
    if not isinstance(sharding, NamedSharding):
        return sharding
    kinds = (AxisType.Auto,) * len(sharding.mesh.axis_names)
    return sharding.update(mesh=sharding.mesh.update(axis_types=kinds))


def placed(state: Any, lanes: NamedSharding | None) -> Any:
    """`state` with the same places after every update, so that one program serves them all."""
    if lanes is None:
        return state
    place, everywhere = jax.lax.with_sharding_constraint, lanes.update(spec=jax.P())
    obs, memory = place((state.obs, state.memory), lanes)
    shared = place(state._replace(env_state=None, obs=None, memory=None), everywhere)
    return shared._replace(env_state=state.env_state, obs=obs, memory=memory)
