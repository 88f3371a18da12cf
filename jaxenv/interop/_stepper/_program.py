"""A compiled function of an environment, for callers on the host."""

import functools
import itertools
import os
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array

from jaxenv._util import _signatures, _tracing, _trees
from jaxenv._util._strictness import marking
from jaxenv.core.env import Env
from jaxenv.core.timestep import TimeStep
from jaxenv.run import _compiling
from jaxenv.wrappers._checked import is_checked

# For a batch below this many bytes, waking XLA's CPU threads takes longer than the work they would share.
_WORTH_THREADS = 2**20
_ON_ONE_THREAD = {
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner",  # which splits each loop
    # Updates the state in place. With a copy of each field, XLA has so many tasks that it hands some out.
    "xla_cpu_copy_insertion_use_region_analysis": True,
}
_OWN_PROCESS = os.getpid()  # this module is imported for an adapter, which starts JAX


class Program:
    """`function(env, ...)`, compiled once for all alike environments. It raises what `Checked` finds.

    `lanes` is how many a call computes, for a function that is called on every step. `options` are `jit`'s.
    """

    def __init__(self, function: Callable[..., Any], env: Env, lanes: int = 0, **options: Any) -> None:
        refuse_fork()
        self._arguments = function, env, lanes, options
        self._params, self._layout = _taken_apart(env)
        self._is_small = lanes > 0 and lanes * _trees.size_in_bytes(self.lane_types()) < _WORTH_THREADS
        self._compiled: Any = None

    @marking
    def lane_types(self) -> tuple[Any, TimeStep]:
        """The shapes and dtypes of one lane's state and timestep."""
        return jax.eval_shape(lambda: _reset(self._arguments[1]))

    @marking
    def __call__(self, *arguments: Any) -> Any:
        refuse_fork()
        if self._compiled is None:
            function, env, _, options = self._arguments
            layout = _tracing.Keyed(self._identity(arguments), self._layout)
            self._compiled = _compiled(function, layout, self._is_small, is_checked(env), *options.items())
        return self._compiled(self._params, *arguments)

    def _identity(self, arguments: tuple[Any, ...]) -> Hashable:
        """The layout, or where a user's code is in it, what this call computes now."""
        function, env, _, options = self._arguments
        if _tracing.is_sealed(env):
            return self._layout
        given = dict(enumerate(arguments, 1))
        dynamic = {at: value for at, value in given.items() if at != options.get("static_argnums")}
        traced, results = _tracing.trace(
            lambda params, dynamic: function(self._layout.env(params), *(given | dynamic).values()),
            self._params,
            dynamic,
        )
        return _signatures.of_value(traced), jax.tree.structure((dynamic, results))

    def __reduce__(self) -> tuple[Any, ...]:
        *arguments, options = self._arguments
        return functools.partial(Program, **options), tuple(arguments)


def refuse_fork() -> None:
    if os.getpid() != _OWN_PROCESS:
        raise RuntimeError(
            "JAX would hang in this process, which was forked after JAX had started. Start workers with "
            "'spawn', as in AsyncVectorEnv(..., context='spawn'), or give one adapter all the lanes with "
            "num_envs, which needs no workers."
        )


class _Layout(NamedTuple):
    """How to put an environment together again."""

    structure: Any
    is_number: tuple[bool, ...]  # for each leaf

    def env(self, params: tuple[Array, list[Any]]) -> Env:
        numbers, others = iter(params[0]), iter(params[1])
        return jax.tree.unflatten(self.structure, [next(numbers if x else others) for x in self.is_number])


def _taken_apart(env: Env) -> tuple[Any, _Layout]:
    """Each argument of a call costs microseconds, and each layer more, so the numbers travel as one array."""
    leaves, structure = jax.tree.flatten(env)
    is_number = tuple(np.shape(leaf) == () and getattr(leaf, "dtype", None) == np.float32 for leaf in leaves)
    numbers = np.array(list(itertools.compress(leaves, is_number)), np.float32)
    others = [leaf for leaf, is_packed in zip(leaves, is_number, strict=True) if not is_packed]
    layout = _Layout(structure, is_number)
    return (jax.device_put(numbers), others), layout


@_tracing.jit
def _reset(env: Env) -> tuple[Any, TimeStep]:
    return env.reset(jax.random.key(0, impl="threefry2x32"))


@functools.lru_cache(128)
def _compiled(
    function: Callable[..., Any], layout: _tracing.Keyed, is_small: bool, raises: bool, *pairs: Any
) -> Any:
    def call(params: Any, *arguments: Any) -> Any:
        return function(layout.value.env(params), *arguments)

    call.__name__, for_xla = function.__name__, _one_thread_options() if is_small else None
    return _compiling.jit(call, raises, compiler_options=for_xla, **dict(pairs))


@functools.cache
def _one_thread_options() -> dict[str, Any] | None:
    """They only save time, so an XLA that has dropped one of them does without."""
    try:
        jax.jit(lambda: None, compiler_options=_ON_ONE_THREAD).lower().compile()
    except jax.errors.JaxRuntimeError:
        return None
    return _ON_ONE_THREAD
