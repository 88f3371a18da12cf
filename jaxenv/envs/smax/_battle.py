"""Half a second of battle. Arrays end in an axis of lanes."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv.envs._lanewise import places, take, total
from jaxenv.envs.smax._units import SIDE, STOP, SMAXState, stats_of

TICKS, TICK = 8, 1 / 16  # in a step, and the seconds of each


def heading(action: Array) -> tuple[Array, Array]:
    """The x and y of an action's move: north, east, south, west or none."""
    return (action == 1).astype(jnp.float32) - (action == 3), (action == 0).astype(jnp.float32) - (
        action == 2
    )


def victims(action: Array, allies: int) -> Array:
    """The unit that each attacks, or itself. Enemies number the allies backwards, as they observe them."""
    unit, choice = places(len(action), action.ndim - 1), action - STOP - 1
    return jnp.where(choice < 0, unit, jnp.where(unit < allies, allies + choice, allies - 1 - choice))


def fought(state: SMAXState, action: Array, delay: Array, allies: int, walls_kill: bool) -> SMAXState:
    """All move and fire at once, tick by tick. `delay` is added to the cooldown of a unit that fires.

    Every cooldown outlasts the rest of a step, so one delay for each unit is enough.
    """
    stats, victim, unit = stats_of(state.kind), victims(action, allies), places(len(action))
    step_x, step_y = (part * stats.speed * TICK for part in heading(action))

    def tick(now: tuple[Array, ...], _: None) -> tuple[tuple[Array, ...], None]:
        x, y, health, cooldown = now
        is_alive = health > 0
        in_reach = distance(x - take(x, victim), y - take(y, victim)) < stats.reach
        fires = is_alive & (victim != unit) & (take(health, victim) > 0) & in_reach & (cooldown <= 0)
        hit = jnp.where(fires, victim, -1)[:, None] == unit
        health = jnp.maximum(health - total(jnp.where(hit, jnp.int32(stats.damage)[:, None], 0)), 0)
        cooldown = jnp.where(fires, stats.cooldown + delay, cooldown - TICK)
        x, y = (jnp.where(is_alive, jnp.clip(at + by, 0, SIDE), at) for at, by in ((x, step_x), (y, step_y)))
        if walls_kill:
            health = jnp.where((jnp.minimum(x, y) <= 0) | (jnp.maximum(x, y) >= SIDE), 0, health)
        return (*pushed_apart(x, y, stats.radius, health > 0), health, cooldown), None

    start: Any = *jnp.unstack(state.position, axis=1), state.health, state.cooldown
    x, y, health, cooldown = jax.lax.scan(tick, start, length=TICKS)[0]
    return state._replace(position=jnp.stack([x, y], 1), health=health, cooldown=cooldown, action=action)


def pushed_apart(x: Array, y: Array, radius: Array, is_alive: Array) -> tuple[Array, Array]:
    """Each of two living units that overlap gives way by half."""
    radius = jnp.where(is_alive, radius, np.float32(-SIDE))
    dx, dy = x - x[:, None], y - y[:, None]
    overlap = jnp.maximum((radius + radius[:, None]) / (distance(dx, dy) + 1e-6) - 1, 0)
    return x + total(dx * overlap) / 2, y + total(dy * overlap) / 2


def distance(dx: Array, dy: Array) -> Array:
    return jnp.sqrt(dx * dx + dy * dy)
