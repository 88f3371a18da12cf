"""What can be wrong with the values in one step's result: found under `jit`, and worded on the host."""

from collections.abc import Collection, Iterator
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxenv import spaces
from jaxenv._util import _trees
from jaxenv.core.env import Env
from jaxenv.core.timestep import TimeStep

# Compiled code may fuse and reorder float32 arithmetic.
TOLERANCE = 1e-4

# By the words for each fault, a number that is nonzero where it happens. Two pieces of words go around it.
Findings = dict[tuple[str, ...], Array]


def named(state: Any, timestep: TimeStep) -> Iterator[tuple[str, Any]]:
    yield from _trees.leaves_with_names(state, "state")
    yield from _trees.leaves_with_names(timestep, "timestep")


def at_rest(env: Env, state: Any, timestep: TimeStep, unset: Collection[str] = ()) -> Findings:
    """The faults of any result. The entries of `info` in `unset` need not lie in their spaces."""
    found: Findings = {
        (f"{path} is NaN",): jnp.isnan(leaf).any()
        for path, leaf in named(state, timestep)
        if jnp.issubdtype(leaf.dtype, jnp.inexact)
    }
    for field in ("obs", "final_obs"):
        found.update(_outside(env.observation_space, getattr(timestep, field), f"timestep.{field}"))
    for name, space in env.info_space.items():
        if name not in unset:
            found.update(_outside(space, timestep.info[name], f"timestep.info[{name!r}]"))
    going_on = _trees.select(timestep.done, timestep.obs, timestep.final_obs)
    successors = _trees.leaves_with_names(going_on, "timestep.final_obs")
    for (path, a), b in zip(successors, jax.tree.leaves(timestep.obs), strict=True):
        found[(f"{path} is not obs, though the episode goes on,",)] = ~jnp.allclose(
            a, b, TOLERANCE, TOLERANCE
        )
    return found


def after_step(env: Env, state: Any, timestep: TimeStep) -> Findings:
    return at_rest(env, state, timestep) | dict(
        _outside(env.reward_space, timestep.reward, "timestep.reward")
    )


def first(faults: Findings) -> tuple[str, int] | None:
    """The words and the step of the first fault, from arrays of (lanes, steps)."""
    faults = jax.device_get(faults)
    steps = {words: int(found.any(0).argmax()) for words, found in faults.items() if found.any()}
    if not steps:
        return None
    # The earliest fault is the cause of the later ones, and a NaN the cause of its being out of range.
    words = min(steps, key=lambda words: (steps[words], "NaN" not in words[0], "final_obs" in words[0]))
    return f"{int(faults[words][:, steps[words]].max()):,}".join(words), steps[words]


def _outside(space: spaces.Space, value: Any, name: str) -> Iterator[tuple[tuple[str, ...], Array]]:
    if isinstance(space, (spaces.Dict, spaces.Tuple)):
        for index, part in space._parts.items():
            yield from _outside(part, value[index], f"{name}[{index!r}]")
        return
    fits = jnp.asarray(True)
    for before, most, after, capacity in space._usage(value, name):
        fits &= most <= capacity
        yield (before, after), jnp.where(most > capacity, most, 0)
    yield (f"{name} is outside {space}",), fits & ~space.contains(value)
    leaves = _trees.leaves_with_names(value, name)
    for (path, leaf), canonical in zip(leaves, jax.tree.leaves(space._canonical(value)), strict=True):
        if canonical is not leaf:
            yield (f"{path} has padding that is not zeros",), fits & jnp.any(leaf != canonical)
