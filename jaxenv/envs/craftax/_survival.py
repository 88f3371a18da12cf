"""Sleep and rest, hunger, thirst and fatigue, health and mana, and the time of day."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from ._cells import is_among
from ._names import BOSS_FLOOR, Achievement, Action, Block
from ._turn import Turn, achieve


def most_health(player: Any) -> Any:
    return 8 + player.strength


def most_food(player: Any) -> Any:
    """Also the most drink and energy."""
    return 7 + 2 * player.dexterity


def most_mana(player: Any) -> Any:
    return 6 + 3 * player.intelligence


def is_on_boss_floor(player: Any) -> Any:
    return is_among(player.floor, [BOSS_FLOOR])


def daylight(time: Array, day_length: Any) -> Array:
    """From 0 at midnight to 1 at noon."""
    progress = time.astype(jnp.float32) / jnp.float32(day_length) % 1 + 0.3
    return 1 - jnp.abs(jnp.cos(np.float32(np.pi) * progress)) ** 3


def eat(turn: Turn, amount: int, condition: Array) -> None:
    turn.set_if(condition, food=jnp.minimum(turn.food + amount, most_food(turn)), hunger=0)


def sleep(turn: Turn) -> None:
    is_tired = turn.energy < most_food(turn)
    achieve(turn, Achievement.WAKE_UP, turn.is_sleeping & ~is_tired)
    turn.is_sleeping = (turn.is_sleeping | is_among(turn.action, [Action.SLEEP])) & is_tired


def rest(turn: Turn) -> None:
    can_heal = (turn.health < most_health(turn)) & (turn.food > 0) & (turn.drink > 0)
    turn.is_resting = (turn.is_resting | is_among(turn.action, [Action.REST])) & can_heal


def grow_needy(turn: Turn) -> None:
    """On the boss's floor nothing runs out."""
    loss = jnp.int32(~is_on_boss_floor(turn))
    pace = 1 - np.float32(0.125) * jnp.float32(turn.dexterity - 1)
    turn.hunger += jnp.where(turn.is_sleeping, pace / 2, pace)
    turn.set_if(turn.hunger > 25, hunger=0, food=jnp.maximum(turn.food - loss, 0))
    turn.thirst += jnp.where(turn.is_sleeping, pace / 2, pace)
    turn.set_if(turn.thirst > 20, thirst=0, drink=jnp.maximum(turn.drink - loss, 0))
    turn.fatigue = jnp.where(turn.is_sleeping, jnp.minimum(turn.fatigue - 1, 0), turn.fatigue + pace)
    turn.set_if(turn.fatigue > 30, fatigue=0, energy=jnp.maximum(turn.energy - loss, 0))
    turn.set_if(turn.fatigue < -10, fatigue=0, energy=jnp.minimum(turn.energy + 1, most_food(turn)))


def heal_or_waste(turn: Turn) -> None:
    has_all = (turn.food > 0) & (turn.drink > 0) & ((turn.energy > 0) | turn.is_sleeping)
    turn.add_if(has_all, recovery=jnp.where(turn.is_sleeping, 2, 1))
    turn.add_if(~has_all & ~is_on_boss_floor(turn), recovery=jnp.where(turn.is_sleeping, -0.5, -1.0))
    turn.set_if(turn.recovery > 25, recovery=0, health=jnp.minimum(turn.health + 1, most_health(turn)))
    turn.set_if(turn.recovery < -15, recovery=0, health=turn.health - 1)


def regain_mana(turn: Turn) -> None:
    turn.mana_recovery += jnp.where(turn.is_sleeping, 2, 1)
    turn.mana_recovery *= 1 + 0.25 * jnp.float32(turn.intelligence - 1)
    turn.set_if(turn.mana_recovery > 30, mana_recovery=0, mana=turn.mana + 1)


def burn_in_lava(turn: Turn) -> None:
    """Only Classic lets the player step into it."""
    turn.set_if(is_among(turn.underfoot, [Block.LAVA]) | (turn.health < 0), health=0)


def keep_within_bounds(turn: Turn) -> None:
    turn.health = jnp.clip(turn.health, 9 * turn.rules.god_mode, most_health(turn))
    turn.food, turn.drink, turn.energy = (
        jnp.clip(level, 0, most_food(turn)) for level in (turn.food, turn.drink, turn.energy)
    )
    turn.mana = jnp.clip(turn.mana, 0, most_mana(turn))


def level_up(turn: Turn) -> None:
    for name in ("dexterity", "strength", "intelligence"):
        is_chosen = is_among(turn.action, [Action[f"LEVEL_UP_{name.upper()}"]])
        can_rise = (turn.xp > 0) & (getattr(turn, name) < turn.rules.max_attribute)
        turn.add_if(is_chosen & can_rise, xp=-1, **{name: 1})
