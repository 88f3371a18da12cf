"""One step's working copy of a state, whose scalars the rules change in place.

A group of rules that only computes on scalars is a `stage`, which becomes one loop over the lanes. Between
the stages, a step reads and writes the few cells of the map that it needs.
"""

import dataclasses
import functools
import operator
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import ops

from ._state import Creatures, Projectiles


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Rules:
    """The parameters that shape the program."""

    is_classic: bool
    size: int
    despawn_distance: int
    max_attribute: int = 1
    god_mode: bool = False


_IN_CLASSIC: dict[str, Any] = {"kind": 0, "floor": 0, "dexterity": 1, "strength": 1, "is_resting": np.False_}
_IN_CLASSIC |= {"armour": (), "armour_enchantments": ()}


@jax.tree_util.register_pytree_with_keys_class
class Record(SimpleNamespace):
    """Scalars by name. What Classic lacks reads as it is at the start of the full game."""

    def __getattr__(self, name: str) -> Any:
        if name not in _IN_CLASSIC:
            raise AttributeError(name)
        return _IN_CLASSIC[name]

    def tree_flatten_with_keys(self) -> tuple[list[Any], tuple[str, ...]]:
        names = tuple(sorted(vars(self)))
        return [(jax.tree_util.GetAttrKey(name), vars(self)[name]) for name in names], names

    @classmethod
    def tree_unflatten(cls, names: tuple[str, ...], values: Sequence[Any]) -> Self:
        return cls(**dict(zip(names, values, strict=True)))

    def set_if(self, condition: Any, **values: Any) -> None:
        """Changes the named scalars where `condition` holds. Any that this game lacks are passed over."""
        for name in filter(vars(self).__contains__, values):
            vars(self)[name] = jnp.where(condition, plain(values[name]), vars(self)[name])

    def add_if(self, condition: Any, **amounts: Any) -> None:
        self.set_if(condition, **{name: getattr(self, name) + amount for name, amount in amounts.items()})


Turn = Record
_NOT_SCALARS = {"map", "items", "is_lit", "ladders", "floors", "seed", "plants"}


def opened(state: Any) -> Any:
    """A state as a `Record`, with a list for each array and for each class of creature."""
    if isinstance(state, (Creatures, Projectiles)):
        fields = vars(_record_of(state))
        return [Record(**dict(zip(fields, slot, strict=True))) for slot in zip(*fields.values(), strict=True)]
    if isinstance(state, tuple):
        return _record_of(state)
    return list(jnp.unstack(state)) if state.ndim else state


def _record_of(state: Any) -> Record:
    fields = state._asdict().items()
    return Record(**{name: opened(x) for name, x in fields if x is not None and name not in _NOT_SCALARS})


def closed(turn: Any, like: Any) -> Any:
    """The state `like`, with the values of `turn`."""
    if isinstance(like, (Creatures, Projectiles)):
        turn = Record(**{name: [vars(slot)[name] for slot in turn] for name in vars(turn[0])})
    if not hasattr(like, "_fields"):
        return jnp.asarray(turn, like.dtype)
    names = filter(vars(turn).__contains__, like._fields)
    return like._replace(**{name: closed(vars(turn)[name], getattr(like, name)) for name in names})


def stage(*rules: Callable[[Turn], None]) -> Callable[[Turn], Turn]:
    """The `rules` in order, as a function from one turn to the next."""

    @ops.in_one_loop
    def run(turn: Turn) -> Turn:
        for rule in rules:
            rule(turn)
        return turn

    return run


def plain(value: Any) -> Any:
    """A member of an enum as an int, which JAX would take for one of 64 bits."""
    return int(value) if isinstance(value, int) and not isinstance(value, bool) else value


def pick(table: Sequence[Any], index: Any) -> Any:
    """`table[index]`, by selections. Past the end it is the last."""
    if isinstance(index, int):
        return plain(table[index])
    picked = plain(table[-1])
    for place, value in enumerate(table[:-1]):
        if not (ops.is_concrete(value, table[-1]) and value == table[-1]):
            picked = jnp.where(index == place, plain(value), picked)
    return picked


def first_of(flags: Sequence[Any]) -> list[Any]:
    """Flags that are true for the first true one alone."""
    firsts, is_found = [], np.False_
    for flag in flags:
        firsts.append(flag & ~is_found)
        is_found = is_found | flag
    return firsts


def any_of(flags: Sequence[Any]) -> Any:
    return ops.union([np.False_, *flags])


def all_of(flags: Sequence[Any]) -> Any:
    return functools.reduce(operator.and_, flags)


def achieve(turn: Turn, achievement: Any, condition: Array) -> None:
    for index, word in enumerate(turn.achievements):
        if not isinstance(achievement, int):  # XLA makes 0 of a shift by 32 or more
            bit = np.uint32(1) << (achievement - 32 * index).astype(jnp.uint32)
        elif achievement // 32 == index:
            bit = np.uint32(1 << achievement % 32)
        else:
            continue
        turn.achievements[index] = jnp.where(condition, word | bit, word)
