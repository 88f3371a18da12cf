"""JAX's strict promotion and `jax_debug_nans` apply to a user's code, and find nothing in ours.

Our calls run with JAX's defaults, and give the user's settings back to the user's functions that they call.
"""

import contextvars
import functools
import inspect
import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar, cast

import jax
import jax.numpy as jnp
import numpy as np

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Class = TypeVar("_Class", bound=type)
_CONFIG: Any = jax.config

# The fields in which NaN is a documented marker: of a broken episode, an unfinished one, or none at all.
_MARKERS = re.compile(r"episode_return|episode_length|task_reward|\.returns")


class _Settings(NamedTuple):
    dtype_promotion: Any
    rank_promotion: Any
    debug_nans: bool


_DEFAULTS = _Settings("standard", "allow", False)
# The user's settings, while one of our calls has set them aside.
_set_aside: contextvars.ContextVar[_Settings | None] = contextvars.ContextVar("set_aside", default=None)


def lenient(function: _Function) -> _Function:
    """For a public function, and for a rule that JAX calls after that has returned, as in `custom_vmap`.

    With `jax_debug_nans`, a NaN in its result is still an error, unless it is in a marker's field.
    """
    return _through(_call_leniently, function, True)


def marking(function: _Function) -> _Function:
    """`lenient`, for a function whose NaN markers have no such fields, or that reports NaN as a fault."""
    return _through(_call_leniently, function, False)


def users_code(function: _Function) -> _Function:
    """For a function of the user's that we call."""
    return _through(_call_strictly, function)


def lenient_methods(cls: _Class) -> _Class:
    """`lenient` on the constructor, public methods and properties of one of our own classes."""
    if not is_ours(cls):
        return cls
    for name, member in list(vars(cls).items()):
        if name.startswith("_") and name not in ("__init__", "__call__"):
            continue
        if isinstance(member, property) and member.fget is not None:
            setattr(cls, name, member.getter(lenient(member.fget)))
        elif isinstance(member, (classmethod, staticmethod)):
            setattr(cls, name, type(member)(lenient(member.__func__)))
        elif callable(member) and hasattr(member, "__get__") and not isinstance(member, type):
            setattr(cls, name, lenient(member))
    return cls


def users_methods(cls: type, names: Iterable[str]) -> None:
    """`users_code` on those of the methods that a user's class defines."""
    for name in () if is_ours(cls) else names:
        if inspect.isfunction(method := vars(cls).get(name)):
            setattr(cls, name, users_code(method))


def is_ours(cls: type) -> bool:
    return cls.__module__.startswith("jaxenv.")


def _through(caller: Callable[..., Any], function: _Function, *options: Any) -> _Function:
    # cloudpickle copies a user's class with the globals that its methods read, so this reads none.
    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        return caller(function, args, kwargs, *options)

    return cast(_Function, call)


def _call_leniently(function: Callable[..., Any], args: Any, kwargs: Any, checks_result: bool) -> Any:
    # Reading the settings takes a tenth as long as entering them.
    now = _CONFIG.jax_numpy_dtype_promotion, _CONFIG.jax_numpy_rank_promotion, _CONFIG.jax_debug_nans
    if now == _DEFAULTS:
        return function(*args, **kwargs)
    users = _Settings(*now)
    result = _call_with(_DEFAULTS, users, functools.partial(function, *args, **kwargs))
    if not (users.debug_nans and checks_result):
        return result
    _refuse_unmarked_nan(result, getattr(function, "__name__", "jaxenv"))
    return _with_markers_in_place(result)


def _call_strictly(function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    if (users := _set_aside.get()) is None:
        return function(*args, **kwargs)
    return _call_with(users, None, functools.partial(function, *args, **kwargs))


def _call_with(settings: _Settings, set_aside: _Settings | None, call: Callable[[], Any]) -> Any:
    token = _set_aside.set(set_aside)
    try:
        with (
            jax.numpy_dtype_promotion(settings.dtype_promotion),
            jax.numpy_rank_promotion(settings.rank_promotion),
            jax.debug_nans(settings.debug_nans),
        ):
            return call()
    finally:
        _set_aside.reset(token)


def _refuse_unmarked_nan(result: Any, name: str) -> None:
    for path, leaf in jax.tree.leaves_with_path(result):
        is_known = isinstance(leaf, jax.Array) and not isinstance(leaf, jax.core.Tracer)
        if not is_known or not jnp.issubdtype(leaf.dtype, jnp.inexact):
            continue
        where = jax.tree_util.keystr(path)
        if not _MARKERS.search(where) and any(np.isnan(part.data).any() for part in leaf.addressable_shards):
            raise FloatingPointError(
                f"jax_debug_nans found NaN in {name}(...){where}. With jax.disable_jit() too, it points at "
                "the operation, if that is in your own code."
            )


def _with_markers_in_place(result: Any) -> Any:
    """`vmap` ends by moving its axis to the front, and would meet the markers then. These moves do it now."""

    def is_traced_marker(path: Any, leaf: Any) -> bool:
        return isinstance(leaf, jax.core.Tracer) and bool(_MARKERS.search(jax.tree_util.keystr(path)))

    def moved(path: Any, leaf: Any) -> Any:
        return jnp.squeeze(leaf[None], 0) if is_traced_marker(path, leaf) else leaf

    if not any(is_traced_marker(*pair) for pair in jax.tree.leaves_with_path(result)):
        return result
    with jax.debug_nans(False):
        return jax.tree.map_with_path(moved, result)
