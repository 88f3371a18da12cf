"""Parameters that are given lane by lane."""

from dataclasses import KW_ONLY
from typing import Any

import jax
import numpy as np
from jax import Array

from jaxenv._util import _trees
from jaxenv._util._messages import as_shape
from jaxenv.core import _fitting
from jaxenv.core._params import is_scalar, static
from jaxenv.core.env import _RESET, _RESET_TO, Env
from jaxenv.core.task import FittedTask
from jaxenv.core.timestep import TimeStep
from jaxenv.ops._threefry import as_key
from jaxenv.wrappers._batch import Batch
from jaxenv.wrappers._lane_params import DomainRandomizationState, LaneParams


class PerLane(LaneParams):
    """Makes room in the state for the parameters `lane_names`. A task sets them, and restarts keep them."""

    lane_names: tuple[str, ...] = static()

    def _draw(self, key: Array) -> dict[str, Any]:
        owners = _fitting.owners_of_params(self.env)
        return _trees.strengthen(
            {name: owners[name]._own_params()[name] for name in self.lane_names}, "params"
        )

    def _next_params(self, key: Array, state: Any) -> dict[str, Any]:
        return self._draw(key) if state is None else state.params

    def _held(self, state: DomainRandomizationState) -> FittedTask:
        return FittedTask(state.params).over(super()._held(state))

    def _why_hidden(self, names: str) -> str:
        return f"each lane has its own {names}, so one value would have no effect. Change per_lane instead."


class PerLaneBatch(Batch):
    """A batch around a `PerLane`, whose lanes start with the values in `per_lane`."""

    _: KW_ONLY
    per_lane: Any

    def reset(self, key: Array) -> tuple[Any, TimeStep]:
        self._require_memory(key := as_key(key, _RESET))
        return self._in_lanes("reset_to", key, FittedTask(self.per_lane))

    def reset_to(self, key: Array, state: Any, **_: Any) -> tuple[Any, TimeStep]:
        task = _fitting.fitted_task(self, state, self.batch_shape, _RESET_TO)
        return super().reset_to(key, task.over(FittedTask(self.per_lane)))

    def _check_arguments(self, arguments: dict[str, Any]) -> None:
        super()._check_arguments(arguments)
        env, shape = arguments["env"], as_shape("num_envs", arguments["num_envs"], least=1)
        values = _fitting.as_traced(env, arguments["per_lane"], "per_lane")
        names = next(layer.lane_names for layer in env._layers() if isinstance(layer, PerLane))
        if sorted(values) != sorted(names):
            raise ValueError(f"per_lane must name {', '.join(names)} here. For others, call make_vec again.")
        _check_lanes(values, shape, "per_lane")
        with jax.ensure_compile_time_eval():
            arguments["per_lane"] = _fitting.fitted_params(env, values, shape, "per_lane")


def with_room_for(env: Env, params: dict[str, Any], shape: tuple[int, ...], where: str) -> Env:
    """`env` in a `PerLane` for `params`, whose arrays start with the axes `shape`."""
    _check_lanes(params, shape, where)
    with jax.ensure_compile_time_eval():
        first = jax.tree.map(lambda leaf: leaf[(0,) * len(shape)], params)
    owners = _fitting.owners_of_params(env)
    for name, value in params.items():
        field = owners[name].__dataclass_fields__.get(name)
        if field and is_scalar(type(owners[name]), field) and getattr(value, "shape", shape) != shape:
            raise ValueError(
                f"{where}[{name!r}] must have shape {shape}, a number for each, got {value.shape}"
            )
    env.with_params(**first)  # for its errors
    # The state is shaped after the environment's own values, of which an optional parameter has none.
    reshaped = {
        name: value
        for name, value in first.items()
        if jax.tree.map(np.shape, value) != jax.tree.map(np.shape, owners[name]._own_params()[name])
    }
    return PerLane(env.with_params(**reshaped), tuple(sorted(params)))


def _check_lanes(params: dict[str, Any], shape: tuple[int, ...], where: str) -> None:
    _trees.check_leading_axes(params, shape, where, "Give one value for each.")
