"""The tasks that `evaluate` is given, as one for each lane."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxenv._util import _memory, _trees
from jaxenv._util._messages import as_count
from jaxenv.core import _fitting
from jaxenv.core.env import Env, _is_host_side
from jaxenv.core.task import FittedTask, Task
from jaxenv.wrappers._per_lane import with_room_for
from jaxenv.wrappers._time_limit import with_time_limit

_USAGE = "evaluate(starts=)"


def prepared(env: Env, starts: Any, num_episodes: int) -> tuple[Env, FittedTask, int]:
    """`env` with room for the tasks' parameters, each task `num_episodes` times, and the number of tasks."""
    if _is_host_side(env):
        raise TypeError(f"{env} keeps its true state on the host, so evaluate cannot give it starts")
    starts = _stacked(starts) if isinstance(starts, list) else starts
    task = starts if isinstance(starts, Task) else Task(start=starts)
    env = with_time_limit(env)
    task = task._replace(params=_fitting.as_traced(env, task.params, f"{_USAGE}: task.params"))
    count = _count(env, task)
    drawn = env._lane_params()
    if shared := {name: value for name, value in (task.params or {}).items() if name not in drawn}:
        env = with_room_for(env, shared, (count,), f"{_USAGE}: task.params")
    fitted = _fitting.fitted_task(env, task, (count,), _USAGE)
    lanes = as_count("the number of starts times num_episodes", count * num_episodes)
    size = num_episodes * _trees.size_in_bytes(fitted)
    _memory.require(size, f"A batch of {lanes:,} lanes", "Evaluate fewer starts at a time.")
    return env, jax.tree.map(lambda leaf: jnp.repeat(leaf, num_episodes, axis=0), fitted), count


def carry_for_each(carry: Any, count: int, num_episodes: int) -> Any:
    """The carry of one task's episodes, for those of every task."""
    carry = _trees.strengthen(carry, "carry")
    _trees.check_leading_axes(carry, (num_episodes,), "carry", "Each start's episodes begin with that carry.")
    return jax.tree.map(lambda leaf: jnp.tile(leaf, (count,) + (1,) * (leaf.ndim - 1)), carry)


def _stacked(starts: list[Any]) -> Any:
    if any(isinstance(each, str) for each in starts):
        raise TypeError(f"{_USAGE} takes tasks or states, not text. A maze's from_text makes them of maps.")
    if not starts or not all(_trees.same_structure(starts[0], each) for each in starts):
        raise ValueError(f"{_USAGE} takes a list of one or more tasks or states, all with the same parts")
    return jax.tree.map(lambda *each: _trees.numpy_for(each).stack(each), *starts)


def _count(env: Env, task: Task) -> int:
    shapes = [np.shape(leaf) for leaf in jax.tree.leaves(task.params)]
    if task.start is not None:
        _fitting.require_innermost(task.start, template := _fitting.start_template(env), _USAGE)
        pairs = zip(*map(jax.tree.leaves, (task.start, template)), strict=True)
        shapes = [np.shape(leaf) for leaf, like in pairs if np.ndim(leaf) > like.ndim] + shapes
    if (count := next((shape[0] for shape in shapes if shape), 0)) == 0:
        raise ValueError(f"{_USAGE} takes tasks or states along a leading axis. For one, pass starts=[task].")
    return count
