"""The public parts of JAX that have moved since 0.7.2, the version in Colab. Ruff bans them elsewhere."""

import importlib
from collections.abc import Hashable
from typing import Any

import jax
from jax import Array
from jax.extend import core


def _moved(name: str, module: str, former_module: str) -> Any:
    home = importlib.import_module(module)
    return getattr(home if hasattr(home, name) else importlib.import_module(former_module), name)


enable_x64 = _moved("enable_x64", "jax", "jax.experimental")
reshard = _moved("reshard", "jax", "jax.sharding")
get_opaque_trace_state = _moved("get_opaque_trace_state", "jax.extend.core", "jax.core")


def varying_axes(array: Any) -> frozenset[Any]:
    """The axes of a `shard_map` along which `array` is typed as differing between devices."""
    kind: Any = jax.typeof(array)
    return kind.manual_axis_type.varying if hasattr(kind, "manual_axis_type") else kind.vma


def as_varying(array: Array, axes: tuple[Hashable, ...]) -> Array:
    lax: Any = jax.lax
    return lax.pcast(array, axes, to="varying") if hasattr(lax, "pcast") else lax.pvary(array, axes)


def get_mesh() -> Any:
    """The mesh of `jax.set_mesh`, which must be in force."""
    sharding: Any = jax.sharding
    return sharding.get_mesh() if hasattr(sharding, "get_mesh") else jax.device_put(0, jax.P()).sharding.mesh


def device_axes() -> tuple[Hashable, ...]:
    """The axes of the enclosing `pmap`s and `shard_map`s. Before jax 0.8, those of named `vmap`s too."""
    if jax.__version_info__ >= (0, 8):
        return jax.sharding.get_abstract_mesh().manual_axes
    core: Any = jax.core
    return tuple(core.trace_ctx.axis_env.axis_sizes)  # there, `pmap` has no mesh


def bind(equation: Any, values: list[Any]) -> list[Any]:
    """The results of one equation of a jaxpr."""
    bound = equation.primitive.get_bind_params(equation.params)
    functions, params = bound if isinstance(bound, tuple) else ((), bound)
    with equation.ctx.manager:
        results = equation.primitive.bind(*functions, *values, **params)
    return list(results) if equation.primitive.multiple_results else [results]


def without_consts(traced: core.ClosedJaxpr) -> core.Jaxpr:
    """The jaxpr alone. In newer JAX, `traced.jaxpr` is `traced`, and keeps its constants alive."""
    return core.ClosedJaxpr(traced.jaxpr, [None] * len(traced.consts)).jaxpr
