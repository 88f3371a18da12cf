"""Compiling a function so that it raises what a `Checked` wrapper finds."""

import functools
from collections.abc import Callable
from typing import Any

import jax
from jax.experimental import checkify

from jaxenv.wrappers import Checked


def checked_jit(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """`jax.jit(function, **options)`, which raises what a `Checked` wrapper among its arguments finds.

    Without one, it is the plain `jit`. With one, no argument is donated, so that all outlive an error.
    """
    plain, raising = jit(function, False, **options), jit(function, True, **options)

    @functools.wraps(function)
    def call(*arguments: Any, **named: Any) -> Any:
        nodes = jax.tree.leaves((arguments, named), is_leaf=_is_checked)
        return (raising if any(map(_is_checked, nodes)) else plain)(*arguments, **named)

    return call


def jit(function: Callable[..., Any], raises: bool, **options: Any) -> Callable[..., Any]:
    """Ask for `raises` only with checks: `checkify` refuses a `while_loop` that differs by lane."""
    if not raises:
        return jax.jit(function, **options)

    @functools.wraps(function)
    def with_error(*arguments: Any, **named: Any) -> Any:
        return checkify.checkify(functools.partial(function, *arguments, **named))()

    compiled = jax.jit(
        with_error, **{name: x for name, x in options.items() if not name.startswith("donate")}
    )

    def raising(*arguments: Any, **named: Any) -> Any:
        error, result = compiled(*arguments, **named)
        checkify.check_error(error)
        return result

    return raising


def _is_checked(node: Any) -> bool:
    return isinstance(node, Checked)
