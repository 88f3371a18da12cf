"""Finding the faults of one step. Only values that take effect count: not padding, nor a dead agent's."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv._util import _trees
from jaxenv.core._faults import Fault
from jaxenv.core.timestep import TimeStep
from jaxenv.spaces import Dict, Space, Tuple
from jaxenv.spaces._padded import PaddedSpace

ALIVE, STEP_FAULT = "alive", "step_fault"  # entries of `info`
# Stands for a fault that cannot arise, so that a step with none to look for adds nothing to the program.
NONE: Any = np.int8(0)
_SHORT = 8  # entries of a vector that are looked at one by one


def where(found: Any, fault: Fault) -> Any:
    return NONE if found is False else jnp.where(found, np.int8(fault), NONE)


def unless(is_excused: Any, fault: Any) -> Any:
    return fault if is_excused is False or fault is NONE else jnp.where(is_excused, NONE, fault)


def worst(*faults: Any) -> Any:
    possible = [fault for fault in faults if fault is not NONE]
    return functools.reduce(jnp.maximum, possible) if possible else NONE


def raises(fault: Array) -> Array:
    return (fault != NONE) & (fault != np.int8(Fault.DIVERGED))


def living_in(timestep: TimeStep) -> Any:
    """The agents that act next. After a step that ended its episode, `info` is of no use: they all do."""
    alive = timestep.info.get(ALIVE)
    if alive is None or jax.tree.map(np.shape, alive) != jax.tree.map(np.shape, timestep.reward):
        return None
    return _trees.select(timestep.done, jax.tree.map(jnp.ones_like, alive), alive)


def of_action(space: Space, action: Any, alive: Any = None, batch_axes: int = 0) -> Any:
    given = space._canonical(space._conform(action, "action"))

    def is_out(value: Array, clipped: Array) -> Array | None:
        return None if _is_float(value) else value != clipped

    out_of_range = anywhere(jax.tree.map(is_out, given, space._clip(given)), alive, batch_axes)
    return worst(
        where(out_of_range, Fault.ACTION_OUT_OF_RANGE),
        where(has_nan(given, alive, batch_axes), Fault.NAN_ACTION),
    )


def of_observation(space: Callable[[], Space], obs: Any, alive: Any = None, batch_axes: int = 0) -> Any:
    if not any(map(_is_float, jax.tree.leaves(obs))):
        return NONE
    is_plain = jax.tree_util.all_leaves([obs])  # an array has no padding, and a space can be slow to make
    obs = space()._canonical(obs) if not is_plain and has_capacity(space()) else obs
    return where(has_nan(obs, alive, batch_axes), Fault.NAN_OBSERVATION)


def has_capacity(space: Space) -> bool:
    if isinstance(space, (Dict, Tuple)):
        return any(map(has_capacity, space._parts.values()))
    return isinstance(space, PaddedSpace)


def has_nan(tree: Any, alive: Any = None, batch_axes: int = 0) -> Any:
    def flags(leaf: Array) -> Array | None:
        if not _is_float(leaf):
            return None
        is_short = alive is None and leaf.ndim == batch_axes + 1 and 0 < leaf.shape[-1] <= _SHORT
        return _short_has_nan(leaf) if is_short else jnp.isnan(leaf)

    return anywhere(jax.tree.map(flags, tree), alive, batch_axes)


@jax.jit
def _short_has_nan(vector: Array) -> Array:
    # By entry, XLA sees through to the scalars that were stacked. Else a GPU spends a kernel on copying each.
    by_entry = any_of([jnp.isnan(entry) for entry in jnp.unstack(vector, axis=-1)])
    return jax.lax.platform_dependent(cpu=lambda: jnp.isnan(vector).any(-1), default=lambda: by_entry)


def anywhere(flags: Any, alive: Any, batch_axes: int) -> Any:
    """For each lane, whether any flag is set, other than a dead agent's. False if there are no flags."""
    if isinstance(alive, Mapping) and isinstance(flags, Mapping):
        return any_of([anywhere(part, alive.get(team), batch_axes) for team, part in flags.items()])

    def in_lane(leaf: Array) -> Array:
        if isinstance(alive, jax.Array | np.ndarray) and leaf.shape[: alive.ndim] == alive.shape:
            leaf = _trees.select(alive != 0, leaf, False)
        return leaf.any(tuple(range(batch_axes, leaf.ndim))) if leaf.ndim > batch_axes else leaf

    return any_of([in_lane(leaf) for leaf in jax.tree.leaves(flags)])


def keeps_return(state: Any) -> bool:
    return _has_return(state) or (hasattr(state, "inner") and keeps_return(state.inner))


def spoiled(state: Any, fault: Any) -> Any:
    """`state`, with NaN for the running return of each lane that has a fault."""
    if fault is NONE or not keeps_return(state):
        return state
    if _has_return(state):
        state = state._replace(episode_return=nan_where(fault, state.episode_return))
    return state._replace(inner=spoiled(state.inner, fault)) if hasattr(state, "inner") else state


def _has_return(state: Any) -> bool:
    return type(state).__name__ in ("EpisodeStatsState", "HostState")


@jax.jit
def nan_where(fault: Array, values: Any) -> Any:
    return _trees.select(fault != 0, jax.tree.map(lambda x: jnp.full_like(x, np.nan), values), values)


def overflows(space: Space, value: Any) -> Any:
    return any_of([usage.most > usage.capacity for usage in space._usage(value, "")])


def any_of(flags: list[Any]) -> Any:
    possible = [flag for flag in flags if flag is not False]
    return functools.reduce(jnp.logical_or, possible) if possible else False


def _is_float(value: Any) -> bool:
    return jnp.issubdtype(getattr(value, "dtype", type(value)), jnp.inexact)
