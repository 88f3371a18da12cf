"""Checks of parameters, and of a state that a user gives to `reset_to`. They run on the host."""

import contextlib
import itertools
from collections.abc import Callable, Collection
from typing import Any

import jax
import numpy as np

from jaxenv._util import _trees


def validate_lanes(validate: Callable[[Any], Any], state: Any, template: Any, usage: str, mask: Any) -> None:
    """Calls `validate` on each lane of `state`, cast like `template`. A traced state is passed over.

    So are the lanes that `mask` leaves out, unless it is None. A field has the batch axes or none.
    """
    if not _trees.is_concrete(state):
        return
    wanted, structure = jax.tree.flatten(template)
    given = _trees.leaves_with_names(state, f"{usage}: state")
    leaves = [exactly_as(like.dtype, *named) for named, like in zip(given, wanted, strict=True)]
    batch_axes = [leaf.shape[: leaf.ndim - like.ndim] for leaf, like in zip(leaves, wanted, strict=True)]
    chosen = np.asarray(mask) if mask is not None and _trees.is_concrete(mask) else None
    with jax.core.eval_context(), contextlib.suppress(jax.errors.JAXTypeError):  # a traced parameter
        for lane in np.ndindex(max(batch_axes, key=len, default=())):
            if lane and chosen is not None and not chosen[lane]:
                continue
            own = [leaf[lane[: len(axes)]] for leaf, axes in zip(leaves, batch_axes, strict=True)]
            try:
                if (verdict := validate(jax.tree.unflatten(structure, own))) is not None:
                    require(verdict, "validate_state returned False")
            except ValueError as error:
                where = f" in lane {lane[0] if len(lane) == 1 else lane}" if lane else ""
                raise ValueError(f"{usage} got an impossible state{where}: {error}") from None


def exactly_as(dtype: Any, name: str, given: Any) -> Any:
    if _trees.is_typed_key(given):
        return given
    with np.errstate(over="ignore"):
        cast = (given := np.asarray(given)).astype(dtype)
    if cast.dtype.kind in "biu" and (changed := given[cast != given]).size:
        raise ValueError(f"{name} is {cast.dtype}, which cannot hold {changed[0]}")
    return cast


def require(holds: Any, rule: str) -> None:
    """Raises, with `rule` as the message, unless all of `holds` is true."""
    if isinstance(holds, str):
        raise TypeError("require(holds, rule) takes the condition first")
    if not np.all(holds):
        raise ValueError(rule)


def require_within(state: Any, **ranges: tuple[Any, Any]) -> None:
    """Raises unless each named field lies in its range, ends included."""
    for field, (low, high) in ranges.items():
        require_between(f"state.{field}", getattr(state, field), low, high)


def require_between(name: str, values: Any, low: Any, high: Any) -> None:
    """Raises unless all `values` lie from `low` to `high`, ends included. The ends may be arrays too."""
    values, low, high = np.broadcast_arrays(values, low, high)
    if (is_outside := ~((low <= values) & (values <= high))).any():
        value, low, high = (each[is_outside][0] for each in (values, low, high))
        bounds = f"at most {high!s}" if low == -np.inf else f"from {low!s} to {high!s}"
        bounds = f"at least {low!s}" if high == np.inf else bounds
        raise ValueError(f"{name} must be {bounds}, got {value!s}")


def require_among(state: Any, **choices: Collection[int]) -> None:
    """Raises unless each named field is one of its choices."""
    for field, allowed in choices.items():
        if (value := int(getattr(state, field))) not in allowed:
            raise ValueError(f"state.{field} must be one of {', '.join(map(str, allowed))}, got {value}")


def require_finite(state: Any) -> None:
    """Raises if any field holds a NaN or an infinity."""
    for name, leaf in _trees.leaves_with_names(state, "state"):
        require(np.isfinite(leaf), f"{name} must be finite")


def require_zeros_from(state: Any, count: str, *fields: str) -> None:
    """Raises unless the padding of `fields`, whose length is the field `count`, is zeros."""
    for field in fields:
        padding = getattr(state, field)[getattr(state, count) :]
        require(padding == 0, f"state.{field} must be zeros from state.{count} on")


def require_ascending(env: Any, *names: str) -> None:
    """Raises if one of the named parameters exceeds a later one. Traced parameters are left out."""
    known = [(name, getattr(env, name)) for name in names if _trees.is_concrete(getattr(env, name))]
    for (lower, low), (upper, high) in itertools.pairwise(known):
        if low > high:
            raise ValueError(f"{type(env).__name__}.{lower} ({low!s}) must not exceed {upper} ({high!s})")
