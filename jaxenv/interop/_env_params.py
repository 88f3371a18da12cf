"""Sources that take a dataclass of `EnvParams` in each call, whose fields become our parameters."""

import dataclasses
from typing import Any, ClassVar, Self

import jax
import numpy as np

from jaxenv._util import _trees
from jaxenv._util._messages import INT32_MAX, as_count, describe
from jaxenv.core._params import static
from jaxenv.core.env import Env
from jaxenv.interop import _foreign
from jaxenv.wrappers._time_limit import with_time_limit


class WithEnvParams(_foreign.Foreign):
    """The field that `_limit_field` names is the default of `max_episode_steps`."""

    params_class: type = static()  # JAX does not tell such classes apart if their fields have the same names
    fixed: tuple[tuple[str, Any], ...] = static()  # the time limit, and the fields that are not traced
    traced: dict[str, Any]

    _limit_field: ClassVar[str]

    @property
    def max_episode_steps(self) -> int | None:
        limit = dict(self.fixed).get(self._limit_field)
        return None if limit is None or limit >= INT32_MAX else int(limit)

    def _params(self, limit: Any = None) -> Any:
        fixed = {
            name: limit if name == self._limit_field and limit is not None else x for name, x in self.fixed
        }
        return self.params_class(**fixed, **self.traced)

    def _check_arguments(self, arguments: dict[str, Any]) -> None:
        for name, value in arguments["fixed"]:
            if not _trees.is_concrete(value):
                raise TypeError(f"{name} is static here, so it cannot be traced. Trace the others by name.")
        limit = dict(arguments["fixed"]).get(self._limit_field)
        if limit is not None and limit < INT32_MAX:
            as_count(self._limit_field, int(limit))

    def _own_params(self) -> dict[str, Any]:
        return dict(self.fixed) | self.traced

    def _is_static(self, name: str) -> bool:
        return name not in self.traced

    def _with_known_params(self, params: dict[str, Any]) -> Self:
        values = self._own_params()
        values |= {name: _like(values[name], name, new) for name, new in params.items()}
        fixed = tuple((name, values.pop(name)) for name, _ in self.fixed)
        return type(self)(self.source, self.params_class, fixed, values)


def imported(
    kind: type[WithEnvParams],
    source: _foreign.Source,
    params: Any,
    limit: int | None,
    options: dict[str, Any],
) -> Env:
    """The environment, with its `EnvParams` taken apart and then changed by `options`."""
    params, traced, fixed = or_default(source, params), {}, []
    for field in dataclasses.fields(params):
        value = getattr(params, field.name)
        if field.name != kind._limit_field and field.metadata.get("pytree_node", True):
            traced[field.name] = value
        else:
            fixed.append((field.name, value))
    return with_time_limit(kind(source, type(params), tuple(fixed), traced).with_params(**options), limit)


def or_default(source: _foreign.Source, params: Any) -> Any:
    with jax.ensure_compile_time_eval():
        params = source.env.default_params if params is None else params
    if not dataclasses.is_dataclass(params) or isinstance(params, type):
        raise TypeError(f"params must be the environment's EnvParams, got {describe(params)}")
    return params


def _like(old: Any, name: str, new: Any) -> Any:
    """A new value for a parameter. An int for a float becomes one, so that nothing is compiled anew."""
    if type(old) is float and type(new) is int:  # BernoulliBandit's time limit must be a float
        return float(new)
    if not isinstance(old, (jax.Array, np.generic)) or isinstance(new, str) or new is None:
        return new
    new = _trees.numpy_for(new).asarray(new)
    if new.ndim != old.ndim:
        raise ValueError(
            f"{name} must be like {describe(old)}, got {describe(new)}. For a value per lane, pass "
            "per_lane= to make_vec, or call with_params inside jax.vmap."
        )
    return new.astype(old.dtype) if old.dtype.kind == "f" else new
