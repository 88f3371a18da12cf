"""Seaquest's enemies, as sets.

A set is a uint32 in which bit 0 is the newest enemy, and each arrival moves the others up one bit. Enemies can
share a cell, and their age then decides which is shot, so a map of the screen would not do.

No enemy lives to see 32 arrivals. It swims 10 strokes. From level 6 on a stroke takes 3 steps, and at most one
enemy comes in a step: 29 after it. One that came earlier sees at most 4 while they are 15 steps apart. At level
6 it has at most 33 steps left, and levels are 2 steps apart at least, so for 26 steps they come at most every
second step: 25 in all. A submarine's bullet is faster than it and leaves before it would have. It flies for
under 10 steps and takes 11 to load, so it can share its submarine's bit.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv._fusion import compiled_apart

_LONGEST_WAIT, _RELOAD_WAIT = 5, 10


class Shoal(NamedTuple):
    """Only `fish`, `subs` and `bullets` forget the dead."""

    fish: Array  # uint32 (): the living fish
    subs: Array  # uint32 (): the living submarines
    rightward: Array  # uint32 (): those that swim to the right
    in_row: Array  # uint32 (10,): those in each row
    in_column: Array  # uint32 (10,): those in each column
    swim_in: Array  # uint32 (6,): those that wait each number of steps before they swim
    fire_in: Array  # uint32 (11,): those that wait each number of steps before they fire
    bullets: Array  # uint32 (10,): those whose bullet is in each column


def empty() -> Shoal:
    shapes = (), (), (), (10,), (10,), (_LONGEST_WAIT + 1,), (_RELOAD_WAIT + 1,), (10,)
    return Shoal(*(jnp.zeros(shape, jnp.uint32) for shape in shapes))


def spawn(shoal: Shoal, is_due: Array, y: Array, rightward: Array, is_sub: Array, wait: Array) -> Shoal:
    """An enemy enters row `y`, unless it would meet one there that swims the other way."""
    oncoming = _living(shoal) & shoal.in_row[y] & jnp.where(rightward, ~shoal.rightward, shoal.rightward)
    new = jnp.uint32(is_due & (oncoming == 0))
    memberships = Shoal(
        ~is_sub,
        is_sub,
        rightward,
        np.arange(10) == y,
        np.arange(10) == jnp.where(rightward, 0, 9),
        np.arange(_LONGEST_WAIT + 1) == wait,
        np.arange(_RELOAD_WAIT + 1) == _RELOAD_WAIT,
        False,
    )
    return jax.tree.map(lambda sets, is_member: sets << new | new * is_member, shoal, memberships)


def swim(shoal: Shoal, wait: Array) -> tuple[Shoal, Array]:
    """The shoal after those that are due have swum a stroke, and those."""
    swimmers = shoal.swim_in[0]
    leaving = swimmers & (shoal.in_column[9] & shoal.rightward | shoal.in_column[0] & ~shoal.rightward)
    return without(shoal, leaving)._replace(
        in_column=shoal.in_column & ~swimmers | _advanced(shoal.in_column & swimmers, shoal.rightward),
        swim_in=_sooner(shoal.swim_in) | jnp.where(np.arange(_LONGEST_WAIT + 1) == wait, swimmers, 0),
    ), swimmers


def fire(shoal: Shoal, x: Array, y: Array) -> tuple[Shoal, Array]:
    """The shoal after the submarines have fired and their bullets flown, and whether one met the cell."""
    before = shoal.bullets | shoal.in_column & shoal.subs & shoal.fire_in[0]
    after = _advanced(before, shoal.rightward)
    is_met = (before | after)[x] & shoal.in_row[y] != 0
    return shoal._replace(bullets=after, fire_in=jnp.roll(shoal.fire_in, -1)), is_met


def at(shoal: Shoal, x: Array, y: Array) -> Array:
    return shoal.in_column[x] & shoal.in_row[y] & _living(shoal)


def without(shoal: Shoal, dead: Array) -> Shoal:
    return shoal._replace(fish=shoal.fish & ~dead, subs=shoal.subs & ~dead)


def oldest(enemies: Array) -> Array:
    return jnp.uint32(2**31) >> jax.lax.clz(enemies)


def newest(enemies: Array) -> Array:
    return enemies & -enemies


def layers(shoal: Shoal) -> list[Array]:
    """For each cell, whether it has a fish, a submarine, a trail, and a bullet."""

    def codes(shoal: Shoal) -> Array:
        trails = _advanced(shoal.in_column & _living(shoal), ~shoal.rightward)
        kinds = shoal.in_column & shoal.fish, shoal.in_column & shoal.subs, trails, shoal.bullets
        return sum(jnp.uint8(shoal.in_row[:, None] & sets != 0) << bit for bit, sets in enumerate(kinds))

    by_cell = compiled_apart(codes, shoal).ravel()
    return [by_cell & 1 << bit != 0 for bit in range(4)]


def _living(shoal: Shoal) -> Array:
    return shoal.fish | shoal.subs


def _advanced(by_column: Array, rightward: Array) -> Array:
    """Each member one column on in its own direction."""
    return jnp.pad(by_column[:-1], (1, 0)) & rightward | _sooner(by_column) & ~rightward


def _sooner(sets: Array) -> Array:
    return jnp.pad(sets[1:], (0, 1))
