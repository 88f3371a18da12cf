"""Half a second of battle. Arrays end in an axis of lanes."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv.envs._lanewise import places, take
from jaxenv.envs.smax._units import SIDE, STOP, SMAXState, stats_of
from jaxenv.ops import computed_once, short_lookup

TICKS, TICK = 8, 1 / 16  # in a step, and the seconds of each
_PAIRS_IN_CACHE, _FEWEST_LANES, _FEW_UNITS = 2**18, 32, 24


class _Units(NamedTuple):
    x: Array
    y: Array
    health: Array
    cooldown: Array


class _Orders(NamedTuple):
    """What holds for a whole step."""

    step_x: Array
    step_y: Array
    victim: Array
    reach: Array  # 0 for a unit that does not attack
    damage: Array
    reload: Array
    radius: Array


def heading(action: Array) -> tuple[Array, Array]:
    """The x and y of an action's move: north, east, south, west or none."""
    x = (action == 1).astype(jnp.float32) - (action == 3)
    y = (action == 0).astype(jnp.float32) - (action == 2)
    return x, y


def victims(action: Array, allies: int) -> Array:
    """The unit that each attacks, or itself. Enemies number the allies backwards, as they observe them."""
    unit, choice = places(len(action), action.ndim - 1), action - STOP - 1
    return jnp.where(choice < 0, unit, jnp.where(unit < allies, allies + choice, allies - 1 - choice))


def fought(state: SMAXState, action: Array, delay: Array, allies: int, walls_kill: bool) -> SMAXState:
    """All move and fire at once, tick by tick. `delay` is added to the cooldown of a unit that fires.

    Every cooldown outlasts the rest of a step, so one delay for each unit is enough.
    """
    stats, victim = stats_of(state.kind), victims(action, allies)
    reach = jnp.where(action > STOP, stats.reach, 0)
    step_x, step_y = (part * stats.speed * TICK for part in heading(action))
    orders = _Orders(step_x, step_y, victim, reach, stats.damage, stats.cooldown + delay, stats.radius)

    def ticks(start: _Units, orders: _Orders) -> _Units:
        return jax.lax.fori_loop(0, TICKS, lambda _, now: _tick(now, orders, walls_kill), start)

    start = _Units(state.position[:, 0], state.position[:, 1], state.health, state.cooldown)
    x, y, health, cooldown = _in_blocks(ticks, start, orders)
    return state._replace(position=jnp.stack([x, y], 1), health=health, cooldown=cooldown, action=action)


def _tick(now: _Units, orders: _Orders, walls_kill: bool) -> _Units:
    (x, y, health, cooldown), is_alive = now, now.health > 0
    aim_x = _of(orders.victim, jnp.where(is_alive, x, np.float32(-SIDE * SIDE)))  # the dead are out of reach
    in_reach = distance(x - aim_x, y - _of(orders.victim, y)) < orders.reach
    damage = computed_once(jnp.where(is_alive & in_reach & (cooldown <= 0), orders.damage, 0))
    wounds = _sum_by_row(
        lambda victim, blow: jnp.where(victim == places(len(x)), blow, 0), orders.victim, damage
    )
    x = jnp.where(is_alive, jnp.clip(x + orders.step_x, 0, SIDE), x)
    y = jnp.where(is_alive, jnp.clip(y + orders.step_y, 0, SIDE), y)
    touches_wall = walls_kill & ((jnp.minimum(x, y) <= 0) | (jnp.maximum(x, y) >= SIDE))
    health = jnp.where(touches_wall, 0, jnp.maximum(health - wounds, 0))
    cooldown = jnp.where(damage > 0, orders.reload, cooldown - TICK)
    return _Units(*pushed_apart(x, y, orders.radius, health > 0), health, cooldown)


def pushed_apart(x: Array, y: Array, radius: Array, is_alive: Array) -> tuple[Array, Array]:
    """Each of two living units that overlap gives way by half."""
    radius = jnp.where(is_alive, radius, np.float32(-SIDE))
    ratio = (radius + radius[:, None]) / (distance(x - x[:, None], y - y[:, None]) + 1e-6)

    def pushed(at: Array) -> Array:
        return at + _sum_by_row(lambda other, ratio: (at - other) * jnp.maximum(ratio - 1, 0), at, ratio) / 2

    return pushed(x), pushed(y)


def _of(unit: Array, values: Array) -> Array:
    """Selections are vectorised, and a gather is not."""
    return short_lookup(jnp.unstack(values), unit) if len(values) <= _FEW_UNITS else take(values, unit)


def _sum_by_row(term: Callable[..., Array], *arrays: Array) -> Array:
    """The sum of `term` of each row. Made as one array, the terms would all be written to memory."""
    return functools.reduce(jax.lax.add, map(jax.jit(term), *map(jnp.unstack, arrays)))


def _in_blocks(function: Callable[..., _Units], *arguments: Any) -> _Units:
    """On a CPU, a few lanes at a time, so that all their pairs of units stay in the cache."""
    units, lanes = arguments[0].x.shape
    size = math.gcd(lanes, 2 ** int(math.log2(_PAIRS_IN_CACHE / units**2)))
    if not _FEWEST_LANES <= size < lanes:
        return function(*arguments)

    def by_block(*arguments: Any) -> _Units:
        blocks = jax.tree.map(lambda x: x.reshape(units, -1, size).swapaxes(0, 1), arguments)
        return jax.tree.map(
            lambda x: x.swapaxes(0, 1).reshape(units, lanes), jax.lax.map(lambda x: function(*x), blocks)
        )

    return jax.lax.platform_dependent(*arguments, cpu=by_block, default=function)


def distance(dx: Array, dy: Array) -> Array:
    return jnp.sqrt(dx * dx + dy * dy)
