"""Seaquest's enemies, as sets.

A set is a uint32 in which bit 0 is the newest enemy, and each arrival moves the others up one bit. Enemies
can share a cell, and their age then decides which is shot, so a map of the screen would not do.

No enemy sees 32 arrivals. It leaves with its tenth stroke. From level 6 on a stroke takes 3 steps, so an
enemy that comes then sees at most 29. An earlier one sees at most 4 before level 6, while they are 15 or more
steps apart, and then leaves within 33 steps. For 26 of those, at most every second step has an arrival, since
a level takes 2 steps and level 19 is 13 away. That makes 24.

A bullet shares its submarine's bit. It is gone before the next is loaded, and before the submarine would be.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv.envs.minatar import _screen
from jaxenv.ops import compiled_apart, computed_once, sliced, union
from jaxenv.ops.sliced import EVERYONE, Numbers
from jaxenv.validate import require

_RELOAD_WAIT = 10
_NOBODY = np.uint32(0)


class Shoal(NamedTuple):
    """Sets, and numbers whose word `k` has bit `k` of each enemy's. Only the first three drop the dead."""

    fish: Array  # uint32 (): the living fish
    subs: Array  # uint32 (): the living submarines
    shooters: Array  # uint32 (): those whose bullet is in the water
    rightward: Array  # uint32 (): those that swim to the right
    x: Numbers  # the column
    y: Numbers  # the row
    bullet_x: Numbers  # the column of its bullet
    swim_timer: Numbers  # steps until it swims
    fire_timer: Numbers  # steps until it fires


def empty() -> Shoal:
    return Shoal._make([*sliced.zeros(4), *map(sliced.zeros, (4, 4, 4, 3, 4))])


def validate(shoal: Shoal) -> None:
    require(shoal.fish & shoal.subs == 0, "no enemy can be both a fish and a submarine")
    for name, numbers, allowed in (("x", shoal.x, range(10)), ("y", shoal.y, range(1, 9))):
        inside = union(sliced.equal(numbers, value) for value in allowed)
        require(
            _living(shoal) & ~inside == 0, f"state.enemies.{name} must be from {allowed[0]} to {allowed[-1]}"
        )


def spawn(shoal: Shoal, is_due: Array, y: Array, rightward: Array, is_sub: Array, wait: Array) -> Shoal:
    """An enemy enters row `y`, unless it would meet one there that swims the other way."""
    in_row = _living(shoal) & sliced.equal(shoal.y, y)
    oncoming = in_row & jnp.where(rightward, ~shoal.rightward, shoal.rightward)
    new = computed_once(jnp.uint32(is_due & (oncoming == 0)))
    shoal = jax.tree.map(lambda word: word << new, shoal)
    return shoal._replace(
        fish=shoal.fish | new & ~is_sub,
        subs=shoal.subs | new & is_sub,
        rightward=shoal.rightward | new & rightward,
        x=sliced.assign(shoal.x, new, jnp.where(rightward, 0, 9)),
        y=sliced.assign(shoal.y, new, y),
        swim_timer=sliced.assign(shoal.swim_timer, new, wait),
        fire_timer=sliced.assign(shoal.fire_timer, new, _RELOAD_WAIT),
    )


def swim(shoal: Shoal, wait: Array) -> Shoal:
    """Those that are due swim a stroke, and then wait."""
    timer, swimmers = _ticked(shoal.swim_timer, wait)
    x = sliced.counted(shoal.x, swimmers, shoal.rightward)
    return without(shoal, _outside(x))._replace(x=x, swim_timer=timer)


def fire(shoal: Shoal, x: Array, y: Array) -> tuple[Shoal, Array]:
    """The shoal after the submarines have fired and their bullets flown, and whether one met the cell."""
    timer, loaded = _ticked(shoal.fire_timer, _RELOAD_WAIT)
    shooters = shoal.shooters | loaded & shoal.subs
    before = sliced.copy(shoal.bullet_x, loaded & shoal.subs, shoal.x)
    after = sliced.counted(before, EVERYONE, shoal.rightward)
    hits = shooters & sliced.equal(shoal.y, y) & (sliced.equal(before, x) | sliced.equal(after, x))
    return shoal._replace(shooters=shooters & ~_outside(after), bullet_x=after, fire_timer=timer), hits != 0


def at(shoal: Shoal, x: Array, y: Array) -> Array:
    """The living enemies in a cell. Column -1 has none."""
    return sliced.equal(shoal.x, x) & sliced.equal(shoal.y, y) & _living(shoal)


def without(shoal: Shoal, dead: Array) -> Shoal:
    return shoal._replace(fish=shoal.fish & ~dead, subs=shoal.subs & ~dead)


def oldest(enemies: Array) -> Array:
    return computed_once(jnp.uint32(2**31) >> jax.lax.clz(enemies))


def layers(shoal: Shoal) -> list[Array]:
    """For each cell, whether it has a fish, a submarine, a trail, and a bullet."""
    codes = _cell_codes(shoal)
    return [codes & 1 << bit != 0 for bit in range(4)]


@compiled_apart  # these are 32-bit operations, which would slow the screen's loop over bytes
def _cell_codes(shoal: Shoal) -> Array:
    in_row, in_column = sliced.equal(shoal.y, _screen.ROW), sliced.equal(shoal.x, _screen.COLUMN)
    trails = sliced.equal(sliced.counted(shoal.x, EVERYONE, ~shoal.rightward), _screen.COLUMN)
    bullets = sliced.equal(shoal.bullet_x, _screen.COLUMN)
    kinds = in_column & shoal.fish, in_column & shoal.subs, trails & _living(shoal), bullets & shoal.shooters
    return _screen.packed([in_row & members != 0 for members in kinds])


def _living(shoal: Shoal) -> Array:
    return shoal.fish | shoal.subs


def _outside(x: Numbers) -> Array:
    return sliced.equal(x, -1) | sliced.equal(x, 10)


def _ticked(timer: Numbers, wait: Array | int) -> tuple[Numbers, Array]:
    """The timers a step later, and those that had run out, which start again from `wait`."""
    due = sliced.equal(timer, 0)
    return sliced.assign(sliced.counted(timer, EVERYONE, _NOBODY), due, wait), due
