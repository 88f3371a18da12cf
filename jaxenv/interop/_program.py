"""A compiled function of an environment, for callers on the host."""

import functools
from collections.abc import Callable
from typing import Any

import jax
from jax.experimental import checkify

from jaxenv import _trees
from jaxenv.env import Env
from jaxenv.interop import _seeded_lanes as shared


class Program:
    """`function(env, ...)`, compiled once for all alike environments. It raises what `Checked` finds.

    `lanes` is how many a call computes, for a function that is called on every step. `options` are `jit`'s.
    """

    def __init__(self, function: Callable[..., Any], env: Env, lanes: int = 0, **options: Any) -> None:
        shared.refuse_fork()
        self._arguments = function, env, lanes, options
        self._params, layout = shared._taken_apart(env)
        size = lanes and lanes * _trees.size_in_bytes(shared._first_lane.eval_shape(layout, self._params))
        is_small, is_checked = 0 < size < shared._WORTH_THREADS, shared._is_checked(env)
        self._compiled = _compiled(function, layout, is_small, is_checked, *options.items())

    def __call__(self, *arguments: Any) -> Any:
        shared.refuse_fork()
        return self._compiled(self._params, *arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        *arguments, options = self._arguments
        return functools.partial(Program, **options), tuple(arguments)


@functools.lru_cache(64)
def _compiled(
    function: Callable[..., Any], layout: Any, is_small: bool, is_checked: bool, *pairs: Any
) -> Any:
    options: dict[str, Any] = dict(pairs, compiler_options=shared._WHOLE_LOOPS if is_small else None)

    def call(params: Any, *arguments: Any) -> Any:
        bound = functools.partial(function, layout.env(params), *arguments)
        return checkify.checkify(bound)() if is_checked else bound()

    if not is_checked:
        return jax.jit(call, **options)
    options.pop("donate_argnums", None)  # the lanes must outlive an error
    with_error = jax.jit(call, **options)

    def raising(*arguments: Any) -> Any:
        error, result = with_error(*arguments)
        checkify.check_error(error)
        return result

    return raising
