"""What an update reports of its episodes, and of those that broke."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

import jaxenv
from jaxenv import faults

from ._weights import flat

Metrics = dict[str, Array]


def episode_metrics(steps: jaxenv.Trajectory, params: Any, updates: Array) -> tuple[Metrics, faults.First]:
    """The metrics and the first fault of the update after `updates` others, which has led to `params`."""
    num_steps, num_envs = steps.done.shape
    codes, first = steps.info["step_fault"], faults.first(steps.info["step_fault"])
    are_finite = jnp.isfinite(flat(params)).all()
    # A fault in the steps comes before the weights that were learned from them.
    is_weights = (first.fault == 0) & ~are_finite
    first = faults.First(
        jnp.where(is_weights, faults.Fault.WEIGHTS.value, first.fault),
        jnp.where(is_weights, 0, first.lane),
        jnp.where(is_weights, num_steps - 1, first.step) + updates * num_steps,
    )
    diverged = (codes == faults.Fault.DIVERGED.value).sum(dtype=jnp.int32)
    counts = {
        "steps": jnp.float32(updates + 1) * float(num_envs * num_steps),  # an int32 could overflow
        "faults": (codes != 0).sum(dtype=jnp.int32) - diverged + jnp.int32(~are_finite),
        "diverged": diverged,
    }
    episodes, means = _means(steps)
    return counts | {"episodes": episodes} | faults.marked(means, first.fault), first


def mean_over_agents(returns: Any, batch_shape: tuple[int, ...]) -> Array:
    return jnp.concatenate([x.reshape(*batch_shape, -1) for x in jax.tree.leaves(returns)], -1).mean(-1)


def _means(steps: jaxenv.Trajectory) -> tuple[Array, Metrics]:
    """The number of whole episodes that ended, and their means."""
    returns = steps.info["episode_return"]
    groups = {"episode_return": returns}
    if isinstance(returns, dict):
        groups |= {f"episode_return/{team}": part for team, part in returns.items()}
    totals = {name: mean_over_agents(group, steps.done.shape) for name, group in groups.items()}
    totals["episode_length"] = jnp.float32(steps.info["episode_length"])
    is_whole = steps.done & ~jnp.isnan(totals["episode_return"])
    episodes = is_whole.sum(dtype=jnp.int32)
    return episodes, {name: jnp.where(is_whole, total, 0).sum() / episodes for name, total in totals.items()}
